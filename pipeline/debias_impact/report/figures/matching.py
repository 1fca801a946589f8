"""How large the subsets are when the lexicon is matched by whole words, and by substrings."""

from debias_impact.report.exhibits import Absent, Figure, Spec
from debias_impact.report.figures.marks import category, category_axis, mark, panels, quantity
from debias_impact.report.rows import distinct, without_titles
from debias_impact.report.selection import Selection
from debias_impact.report.style import INK, Canvas, label_ems
from debias_impact.report.text.captions import EXACT_COUNTS, make_caption
from debias_impact.report.text.tooltips import tooltip
from debias_impact.report.view_titles import MATCHINGS
from debias_impact.results import ALL, NO_GROUP

_TOOLTIP = tooltip(task_title="Task", matching="Matching", n="Examples", percent="%")


def matching_figure(selection: Selection) -> Figure | Absent:
    lexicon = selection.results.plan.lexicon
    views = {f"{lexicon}/{match}": title for match, title in MATCHINGS.items()}
    sizes = selection.sizes(ALL)
    sizes = sizes[sizes["view"].isin(views)]
    whole = sizes.groupby(["task", "split"])["n"].transform("max")
    sizes = sizes.assign(percent=100 * sizes["n"] / whole, matching=sizes["view"].map(views))
    varies = sizes.groupby(["task", "split", "subset"])["n"].transform("nunique") > 1
    sizes = sizes[sizes["subset"].isin(set(sizes.loc[varies, "subset"]) - {NO_GROUP})]
    if sizes.empty:
        return Absent("subsets that differ between whole words and substrings")
    tasks, subsets = distinct(sizes["task_title"]), distinct(sizes["subset_title"])

    def draw(canvas: Canvas) -> Spec:
        columns = canvas.columns(len(subsets), 12, label_ems(tasks))
        percent = {"scale": {"domain": [0, 100]}, "axis": {"tickCount": 4}}
        place: Spec = {
            "x": quantity("percent", title="% of examples", **percent),
            "y": category_axis("task_title", tasks),
        }
        fill = category("matching", scale={"domain": [*views.values()], "range": [INK, "white"]})
        outline = {"stroke": INK, "strokeWidth": canvas.ems(0.09)}
        layers = [
            mark("line", style={"color": "#c3c8d2"}, detail=category("task_title"), **place),
            mark("point", style=outline, fill=fill, tooltip=_TOOLTIP, **place),
        ]
        size = canvas.plot_width(label_ems(tasks) + 1, columns), canvas.height(1.6) * len(tasks)
        rows = sizes.round(1)
        return panels(layers, rows, "subset_title", subsets, canvas, columns=columns, size=size)

    key = (
        f"The share of examples in each subset when the {lexicon} lexicon is matched by whole "
        "words, and by substrings, which also find a listed word inside a longer one."
    )
    caption, title = make_caption(selection, key, sizes, EXACT_COUNTS), "Whole words and substrings"
    return Figure("matching", title, caption, without_titles(sizes), draw, wide=True)
