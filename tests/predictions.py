"""Tables for `import`."""

import pandas as pd

from debias_impact.corpus.account import Account
from debias_impact.corpus.predictions.options import ImportOptions, Source
from debias_impact.corpus.predictions.parts import read_parts
from debias_impact.corpus.predictions.scored_tasks import read_tasks


def predictions(labels, baseline, new, **columns):
    """A baseline's rows, then those of the method `new`. `columns` are per example."""
    examples = {"id": [f"x{number}" for number in range(len(labels))], "label": labels} | columns
    runs = [
        pd.DataFrame(examples | {"method": method, "prediction": answers})
        for method, answers in (("baseline", baseline), ("new", new))
    ]
    return pd.concat(runs, ignore_index=True)


def cell(results, subset="all", metric=None):
    return results.table(metric, subsets=[subset]).iloc[0]


def read(folder, files, store_text=True, **options):
    """The tasks and the account that `import` would store, without the time that storing takes.

    `files` has a table for each `[NAME=]FILE`. One called labels.csv is the labels file.
    """
    sources = []
    for argument, rows in files.items():
        system, _, name = argument.rpartition("=")
        path = folder / name
        if path.suffix == ".jsonl":
            rows.to_json(path, orient="records", lines=True)
        else:
            (rows.to_csv if path.suffix == ".csv" else rows.to_parquet)(path, index=False)
        if name == "labels.csv":
            options["labels_file"] = path
        else:
            sources.append(Source(path, system or None))
    options, account = ImportOptions(**options), Account()
    parts = read_parts(sources, options, account)
    return read_tasks(parts, options, account, store_text=store_text), account


def accuracies(scored):
    """Of each run of a task that `read` gave, the baseline's first."""
    gold = scored.task.splits["eval"]["label"].to_numpy()
    return [100 * (run.original["eval"].predictions == gold).mean() for run in scored.runs.values()]
