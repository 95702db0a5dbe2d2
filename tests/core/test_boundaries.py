"""Rules of the design that import-linter cannot see, checked on the source."""

import ast
import re

import pytest
from helpers import ROOT

PACKAGE = ROOT / "calib_core"
TREES = {
    path.relative_to(PACKAGE).as_posix(): ast.parse(path.read_text(encoding="utf-8")) for path in PACKAGE.rglob("*.py")
}
HOW_ROWS_COUNT = re.compile(r".*(\.given_weight|\.by_unit|design\.(frequency|ids|sampled|simple|square|unit))")
KINDS = {"Binary", "Scores", "Classes", "ClassSample", "BINARY", "CLASSES", "KINDS"}


def places(is_found, outside=()):
    return [
        f"{name}:{node.lineno}"
        for name, tree in TREES.items()
        if not name.startswith(outside)
        for node in ast.walk(tree)
        if is_found(node)
    ]


def inspects_weights_or_ids(node):
    return isinstance(node, ast.Attribute) and HOW_ROWS_COUNT.fullmatch(ast.unparse(node))


def asks_the_kind(node):
    match node:
        case ast.alias(name=name):
            return name in KINDS
        case ast.Attribute(attr="multiclass"):
            return True
        case ast.Compare():
            return re.search(r"(outcome|scored|sample)\.kind\b", ast.unparse(node))
    return False


def writes_into_a_frozen_object(node):
    """Only `__post_init__` may, as the object is then still being made."""
    match node:
        case ast.ClassDef() if "frozen=True" in " ".join(map(ast.unparse, node.decorator_list)):
            return "@cached_property" in ast.unparse(node)
        case ast.FunctionDef(name=name) if name != "__post_init__":
            return re.search(r"__setattr__|__dict__|\bsetattr\(", ast.unparse(node))
    return False


def test_only_the_design_inspects_weights_and_ids():
    found = places(inspects_weights_or_ids, outside=("design/", "numerics/", "data/"))
    assert found == []


def test_only_outcomes_and_the_registries_ask_which_kind_it_is():
    # Reading decides the kind, and a saved map has to record it.
    before_or_after = ("roles/", "data/", "design/", "production/")
    assert places(asks_the_kind, outside=("outcomes/", "metrics/", "recalibrators/", "help.py", *before_or_after)) == []


def test_nothing_writes_into_a_frozen_object():
    assert places(writes_into_a_frozen_object) == []


@pytest.mark.parametrize(
    ("rule", "source"),
    [
        (inspects_weights_or_ids, "if sample.design.ids is None: pass"),
        (inspects_weights_or_ids, "total = rows.given_weight.sum()"),
        (asks_the_kind, "from calib_core.outcomes import Classes"),
        (asks_the_kind, "if study.outcome.kind == 'scores': pass"),
        (asks_the_kind, "if study.dataset.meaning.multiclass: pass"),
        (writes_into_a_frozen_object, "def keep(row): object.__setattr__(row, 'a', 1)"),
        (writes_into_a_frozen_object, "@dataclass(frozen=True)\nclass A:\n @cached_property\n def b(self): pass"),
    ],
)
def test_each_rule_sees_a_breach(rule, source):
    assert any(map(rule, ast.walk(ast.parse(source))))
