"""The figures and tables on bias that a selection has data for."""

from debias_impact.analysis.bias_measures import ENCODER_TESTS
from debias_impact.report.bias_levels import before_after, over_setting, swept_settings
from debias_impact.report.bias_occupations import occupation_rows, per_occupation
from debias_impact.report.bias_rows import bias_rows, bias_table, of_measure
from debias_impact.report.bias_trade_off import trade_off
from debias_impact.report.cells import full_rate
from debias_impact.report.exhibits import Exhibit, Figure
from debias_impact.report.selection import Selection
from debias_impact.store.arms import RATE

__all__ = ["bias_figures", "figure2", "trade_off"]

_FRACTION_NEUTRAL = ("nli", "fraction_neutral")
_DRAWN = (
    _FRACTION_NEUTRAL,
    ("counterfactual", "flip_rate"),
    *((test, name) for test in ENCODER_TESTS for name in ("gender", "mean_absolute")),
)


def figure2(selection: Selection, over: str = RATE) -> Figure | None:
    """Fraction Neutral over the debias rate, or over another swept setting."""
    rows = of_measure(bias_rows(selection), *_FRACTION_NEUTRAL)
    name = "figure2" if over == RATE else f"figure2_{''.join(filter(str.isalnum, over))}"
    return over_setting(selection, rows, over, name)


def bias_figures(selection: Selection) -> list[Exhibit]:
    rows = bias_rows(selection)
    if rows.empty:
        return []
    settings = swept_settings(of_measure(rows, *_FRACTION_NEUTRAL))
    found: list[Exhibit | None] = [figure2(selection, over) for over in settings]
    found.append(trade_off(selection))
    rows = full_rate(rows)
    found += [before_after(selection, of_measure(rows, *key), f"bias_{key[0]}") for key in _DRAWN]
    if len(occupations := full_rate(occupation_rows(selection))):
        task = occupations["task"].iloc[0]
        baseline, *arms = occupations.loc[occupations["task"] == task, "arm"].unique()
        found.append(per_occupation(selection, occupations, task, next(iter(arms), baseline)))
    for test, own in rows.groupby("test", sort=False):
        found.append(bias_table(selection, own, f"bias_{test}_table"))
    return [exhibit for exhibit in found if exhibit]
