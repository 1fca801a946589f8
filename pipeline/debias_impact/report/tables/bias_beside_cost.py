"""The table of bias beside cost, which sums up a study of prompted models.

Each evaluation set has a section, with a line for the reference (usually the baseline) and for each
method at each of its rates (strengths). The *cost* is the change in task score. Nothing is pooled,
since benchmarks and their splits ask different things. *Clear* means significant after correction
for multiple tests. `selection` is the open study, narrowed to the chosen tasks and methods.
"""

from typing import Any

import pandas as pd

from debias_impact.frames import each_row
from debias_impact.report.exhibits import NEEDS_PAIR, Absent, Table
from debias_impact.report.rows import (
    of_main_measures,
    of_single_tasks,
    row_keys,
    with_keys,
    without_titles,
)
from debias_impact.report.selection import Selection
from debias_impact.report.tables.listings import bias_verdict
from debias_impact.report.text.captions import CLEAR_MEANS, make_caption, name_reference
from debias_impact.report.text.findings import BIAS_REMOVED, CHANGE, CLEAR, kind_of
from debias_impact.report.text.groups import measure_name
from debias_impact.report.text.words import Number, Strong, counted, number
from debias_impact.report.titles import metric_title
from debias_impact.results import ALL, Arm, describe_measure, verdicts

COLUMNS = ["Method", "Score", "Change", "Bias", "Change in bias", "Verdict"]
_PLACE = ["task", "split"]


def bias_beside_cost_table(selection: Selection) -> Table | Absent:
    cells = of_single_tasks(selection.table())
    cells = cells[(cells["subset"] == ALL) & (cells["rate"] != 0)]  # rate 0 is the baseline
    if cells.empty:
        return Absent(NEEDS_PAIR)
    bias = _leading_bias(selection, cells)
    beside = dict(zip(row_keys(bias, [*_PLACE, "arm"]), each_row(bias), strict=True))
    headings, lines = [], []
    swept = set(cells.loc[cells["rate"] < 1, "method"])
    for _, of_split in cells.groupby([*_PLACE, "reference"], sort=False):
        pairs = [
            (cell, beside.get((cell.task, cell.split, cell.arm))) for cell in each_row(of_split)
        ]
        # While runs are missing, arms have different seeds, and so different reference means.
        fullest = max(pairs, key=lambda pair: (pair[1] is not None, pair[0].seeds))
        lines += [
            _reference_line(selection, *fullest),
            *(_line(selection, *pair, fullest[0].seeds, swept) for pair in pairs),
        ]
        headings += [_heading(*fullest)] * (len(pairs) + 1)
    index = pd.MultiIndex.from_arrays([headings], names=["Task"])
    block = pd.DataFrame(lines, index, COLUMNS, dtype=object)
    rows = pd.concat([cells, bias], ignore_index=True) if len(bias) else cells
    key = (
        "Each method's task score, in points out of 100, and its bias, with their changes against "
        f"{name_reference(selection, cells)}. Each heading names the two measures. ±: half the "
        f"width of the 95% confidence interval. Bold: clear ({CLEAR_MEANS})."
    )
    caption = make_caption(selection, key, rows)
    title = "Bias beside cost"
    return Table("bias_beside_cost", title, caption, without_titles(rows), [block], wide=True)


def _leading_bias(selection: Selection, cells: pd.DataFrame) -> pd.DataFrame:
    """For each split in `cells`, the rows of the first main measure of bias that it has."""
    bias = of_main_measures(selection.bias())
    compared = [*_PLACE, "arm", "reference"]
    bias = bias[with_keys(bias, compared, row_keys(cells, compared))]
    measure = [*_PLACE, "test", "name", "attribute_title"]
    return bias[with_keys(bias, measure, row_keys(bias.drop_duplicates(_PLACE), measure))]


def _heading(cell: Any, bias: Any) -> str:
    """Such as "WinoBias type 1, n = 792: accuracy; stereotype gap, where 0 is ideal"."""
    heading = f"{cell.task_title}, n = {cell.n:,}: {metric_title(cell.metric)}"
    if bias is None:
        return heading
    name, measure = measure_name(bias), describe_measure(bias.test, bias.name)
    return f"{heading}; {name[0].lower()}{name[1:]}, where {measure.direction}"


def _reference_line(selection: Selection, cell: Any, bias: Any) -> list[str]:
    level = "" if bias is None else number(bias.baseline, f".{_decimals(bias)}f")
    return [selection.label_title(cell.reference), number(cell.baseline, ".1f"), "", level, "", ""]


def _line(selection: Selection, cell: Any, bias: Any, seeds: int, swept: set[str]) -> list[str]:
    """A method's line. `bias` is None where the split has no measure of bias.

    If the method has other `seeds` than the reference's line, its changes are not from that line.
    A rate of 1 is named only for the methods that are `swept` over lower ones too.
    """
    name = (
        cell.arm_title if cell.method in swept else selection.short_title(Arm.of(cell), quoted=True)
    )
    name += f" ({counted(cell.seeds, 'seed')})" * (cell.seeds != seeds)
    is_cost_clear = kind_of(cell, CHANGE) in CLEAR
    line = [name, number(cell.score, ".1f")]
    line.append(_change(cell, 1, is_bold=is_cost_clear))
    if bias is None:
        return [*line, "", "", cell.verdict]
    kind, decimals = kind_of(bias, BIAS_REMOVED), _decimals(bias)
    line.append(number(bias.score, f".{decimals}f"))
    line.append(_change(bias, decimals, is_bold=kind in CLEAR))
    said = [cell.verdict] if cell.verdict not in (verdicts.UNCLEAR, verdicts.NEGLIGIBLE) else []
    if bias.verdict != verdicts.UNCLEAR:
        said.append(f"bias {bias.verdict}" if pd.isna(bias.score) else bias_verdict(bias))
    return [*line, "; ".join(dict.fromkeys(said)) or verdicts.UNCLEAR]


def _decimals(bias: Any) -> int:
    return describe_measure(bias.test, bias.name).decimals


def _change(row: Any, decimals: int, *, is_bold: bool) -> Number:
    """Such as "−1.4±0.9". Of an interval that is not symmetric, the longer side is given."""
    text = str(number(row.delta, f"+.{decimals}f"))
    if pd.notna(row.low):
        text += f"±{max(row.high - row.delta, row.delta - row.low):.{decimals}f}"
    return Strong(text) if is_bold else Number(text)
