"""Codes that are one number written in two ways, as versions 1.1 and 1.10 are."""

import numpy as np
import pytest
from helpers import notices, summary

from calib_core import InputError, analyze


def with_codes(codes, column="site"):
    random = np.random.default_rng(0)
    p = random.random(60 * len(codes))
    lines = (f"{int(random.random() < value)},{value},{codes[row % len(codes)]}" for row, value in enumerate(p))
    return "\n".join([f"y,p,{column}", *lines]).encode()


def groups_in(report):
    return {entry["group"] for entry in report["estimates"] if entry["group"] and entry["metric"] == "events"}


@pytest.mark.parametrize(
    ("codes", "groups"),
    [
        (["1.1", "1.10", "1.2", ""], {"1.1", "1.10", "1.2", "(missing)"}),
        (["01", "1", "1.0", "02"], {"01", "1", "02"}),
    ],
)
def test_groups_that_differ_only_by_zeros_stay_apart(codes, groups):
    report = summary(with_codes(codes), group="site", sections="subgroups")
    assert groups_in(report) == groups
    assert f"'{codes[0]}' and '{codes[1]}' are taken as different groups" in notices(report)


def test_a_whole_number_with_decimals_is_the_same_group():
    report = summary(with_codes(["3", "3.0", " 3", "4"]), group="site", sections="subgroups")
    assert groups_in(report) == {"3", "4"}
    assert "different groups" not in notices(report)


def test_such_strata_stay_apart():
    report = analyze(with_codes(["1.1", "1.10", "2"], "layer"), stratum="layer", group="none", sections="summary")
    assert "3 strata" in report.to_text()


def test_such_periods_are_refused():
    with pytest.raises(InputError, match=r"'1\.1' and '1\.10' are one number"):
        summary(with_codes(["1.1", "1.2", "1.10"], "wave"), period="wave", sections="monitoring")
