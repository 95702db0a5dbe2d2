import pytest
from tricky import ALL_CASES, case_faults, fold_faults, large_table_faults


@pytest.mark.parametrize("case", ALL_CASES, ids=lambda case: case["file"])
def test_hand_worked_case(case):
    assert case_faults(case) == []


def test_large_counts_get_the_same_folds_as_in_the_browser():
    assert fold_faults() == []


def test_200_000_rows_by_hand():
    assert large_table_faults() == []
