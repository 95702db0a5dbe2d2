import pytest
from tricky import ALL_CASES, case_faults, large_table_faults


@pytest.mark.parametrize("case", ALL_CASES, ids=lambda case: case["file"])
def test_hand_worked_case(case):
    assert case_faults(case) == []


def test_200_000_rows_by_hand():
    assert large_table_faults() == []
