"""Prints the README's headline numbers from the shipped results, beside the paper's.

Run as `make findings`. It trains nothing and needs no network.
"""

import pandas as pd

from debias_impact import open_results
from debias_impact.report.paper import CHANGES, SUBSETS
from debias_impact.study.file import read_study

METHODS = {"cda r=1": "cda", "dropout": "dropout", "context": "context"}


def papers_value(row, single_tasks):
    """The paper's change or excess change, combined over the same tasks with the same weights."""
    parts = single_tasks.query("arm == @row.arm and subset == @row.subset")
    parts = parts[parts["task"].isin(row.tasks.split(", "))]
    parts = parts[parts["split"] != "validation_matched"]  # the paper has MNLI's mismatched set
    table = pd.DataFrame(CHANGES[METHODS[row.arm]], index=SUBSETS)[parts["task"]]
    values = table.loc[row.subset] - (0 if row.subset == "all" else table.loc["all"])
    weights = parts["n"].to_numpy() if row.task == "pooled" else [1] * len(parts)
    return values @ weights / sum(weights)


def print_beside_paper(rows, single_tasks):
    print(f"{'':30}{'examples':>9}  {'ours [95% interval]':22}{'paper':>6}")
    for row in rows.itertuples():
        change, excess = (row.delta, row.low, row.high), (row.gap, row.gap_low, row.gap_high)
        value, low, high = change if row.subset == "all" else excess
        paper = papers_value(row, single_tasks)
        print(
            f"{row.task:9}{METHODS[row.arm]:9}{row.subset:12}{row.n:9,}  "
            f"{value:+z.2f} [{low:+.2f}, {high:+.2f}]  {paper:+6.2f}  "
            f"{'inside' if low <= paper <= high else 'outside'}"
        )


def print_study(name, combined):
    """`combined` lists the rows across tasks to print: "pooled", "average" or both."""
    results = open_results(name)
    table = results.table().query("arm in @METHODS and subset in @SUBSETS")
    single_tasks = table[~table["task"].isin(["pooled", "average"])]
    pooled = table[table["task"] == "pooled"]
    first = pooled.iloc[0]
    print(f"\n{name}: {len(results.plan.runs)} runs, {first['seeds']} seeds")
    print(f"Trained on at most {read_study(name).study.training.max_train_rows:,} rows per task.")
    print(f"Pooled over {first['tasks']}.")
    print_beside_paper(table[table["task"].isin(combined)], single_tasks)

    sizes = table.groupby(["task", "subset"])["n"].first()
    share = sizes["qqp"] / sizes["pooled"]
    print(f"QQP is {share['all']:.0%} of the pool and {share['female']:.0%} of its female subset.")
    subsets = single_tasks[single_tasks["subset"] != "all"]
    print(
        f"On single dev sets, {(subsets['gap_low'] < -1).sum()} of {len(subsets)} intervals allow "
        "a subset to lose a point more than the whole set."
    )


def main():
    print(
        "Points of accuracy. `all` is the whole set's change. A subset's row is its excess\n"
        "change: its own change minus the whole set's. `pooled` weighs examples equally, and\n"
        "`average` weighs tasks equally. The paper's values are its Table 2 under those weights."
    )
    print_study("bert-base-cda", ["pooled", "average"])
    print_study("bert-base", ["pooled"])


if __name__ == "__main__":
    main()
