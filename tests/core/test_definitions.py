"""A report on classes shows metrics of all classes and of each, so Methods has to define both."""

from helpers import class_forecasts, summary, table


def test_a_label_with_two_meanings_is_defined_for_each():
    rows = table(summary(class_forecasts(100), sections="methods"), "methods", "Metrics")["rows"]
    defined = {label: " ".join(words) for label, *words in rows}
    assert "mean of (p − y)²" in defined["Brier score"]
    assert "summed over the classes" in defined["Brier score, over all classes"]
    assert "0.693" in defined["Log loss"]
    assert "ln K" in defined["Log loss, over all classes"]
    assert "(TP + TN) / all" in defined["Accuracy"]
    assert "top label is right" in defined["Accuracy, over all classes"]
    assert [label for label in defined if label.startswith("Rows")] == ["Rows"]
