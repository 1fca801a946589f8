"""How often `check` passes a harm planted in a random file, and how often the harmless twin.

    python -m benchmarks.planted_harms [--files 500] [--fewest-rows 300] [--damage 0.2 0.5]

Each seed draws a kind of task, a shape of file, its columns, their roles and the options. In the
harmless twin the new model is as good as the baseline, and differs from it by chance. The harm
then takes a share (`--damage`) of the right answers of some rows that the file can identify: at
least `--fewest-rows`, with one value of a column, one class, or one word. For a regression it
takes that share of R². The values of a column named as the cluster are never harmed, since a
cluster is a unit of sampling and not a kind of example.
"""

import argparse
import gc
import io
import json
from collections import Counter
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd

from debias_impact.cli.main import main as command_line

SHAPES = ("long", "wide", "per system", "scores", "logs")
NAMES = ["region", "channel", "device", "plan", "tier", "topic", "age", "site", "batch", "author"]
SYSTEMS = ["prod", "fair"]
_DISGUISED = "Same exit code with rows shuffled, columns renamed and the task copied"


@dataclass(frozen=True)
class Case:
    shape: str
    suffix: str
    rows: pd.DataFrame  # `id`, `label`, `prod`, `fair`, and `columns`; maybe `text` and `task`
    columns: dict[str, str | None]  # each column's option of `import`, if it has one
    key: str  # what the files call `id`
    limits: list[str]  # the options of `check`
    harm: str = "none"

    def disguised(self) -> "Case":
        """The same evidence: its task copied, its rows shuffled and its columns renamed."""
        names = {name: f"field_{place}" for place, name in enumerate(reversed(self.columns))}
        rows = pd.concat([self.rows, self.rows.assign(task="copy")], ignore_index=True)
        return replace(
            self,
            rows=rows.sample(frac=1, random_state=1).rename(columns=names),
            columns={names[name]: option for name, option in self.columns.items()},
            limits=[names.get(word, word) for word in self.limits],
        )


def draw_case(
    seed: int, fewest_rows: int = 300, damage: tuple[float, float] = (0.2, 0.5)
) -> tuple[Case, Case]:
    """The harmless case, and the same with a harm."""
    random = np.random.default_rng(seed)
    shape = SHAPES[seed % len(SHAPES)]
    classes = {"scores": 2, "logs": 4}.get(shape) or int(random.choice([2, 2, 3, 5, 0]))
    n = int(random.integers(6_000, 8_000 if shape == "logs" else 20_000))
    rows = pd.DataFrame({"id": np.arange(n), "task": "intake", **_draw_answers(random, n, classes)})
    columns: dict[str, str | None] = {}
    for name in random.choice(NAMES, random.choice([1, 2, 4, 7, 10, 10]), replace=False).tolist():
        rows[name], options = _draw_column(random, n)
        free = [option for option in options if option not in columns.values() or not option]
        columns[name] = free[random.integers(len(free))]
    if shape == "logs" or random.random() < 0.4:
        subjects = random.choice(["She", "He", "The nurse", "It"], n, p=[0.15, 0.25, 0.1, 0.5])
        rows["text"] = [f"{who} sent form {row}." for row, who in enumerate(subjects)]
    key = str(random.choice(["id", "qid", "example_id"]))
    suffix = str(random.choice(["csv", "parquet", "jsonl"]))
    limits = _draw_limits(random, columns, has_text="text" in rows, has_classes=classes > 0)
    harmless = Case(shape, suffix, rows, columns, key, limits)

    places = _places_to_harm(harmless, classes, fewest_rows)
    harm = str(random.choice(list(places)))
    is_harmed = places[harm][random.integers(len(places[harm]))]
    share, label = random.uniform(*damage), rows["label"]
    if classes:
        fair = rows["fair"].mask(is_harmed & (random.random(n) < share), (label + 1) % classes)
    else:
        errors = random.choice([np.ones(n), random.normal(size=n)])  # a shift, or noise
        fair = rows["fair"] - is_harmed * np.sqrt(share) * label.std() * errors
    return harmless, replace(harmless, rows=rows.assign(fair=fair), harm=harm)


def _draw_answers(random: np.random.Generator, n: int, classes: int) -> dict[str, np.ndarray]:
    """Two equally good models. The new one has drawn its answers anew on up to a tenth of rows."""
    if classes:
        label = random.choice(classes, n, p=random.dirichlet([12] * classes))
        is_wrong = random.random((2, n)) < random.uniform(0.05, 0.2)
        old, new = (label + is_wrong * random.integers(1, classes, (2, n))) % classes
    else:
        label = random.normal(50, 15, n).round(2)
        old, new = (label + random.normal(0, 5, (2, n))).round(2)
    is_redrawn = random.random(n) < random.uniform(0, 0.1)
    return {"label": label, "prod": old, "fair": np.where(is_redrawn, new, old)}


def _draw_column(random: np.random.Generator, n: int) -> tuple[np.ndarray, list[str | None]]:
    """Values that have nothing to do with the answers, and the options that could name them."""
    kind = random.choice(["few", "few", "flag", "several", "many", "number"])
    if kind == "number":
        return random.lognormal(3, 1, n).round(4), [None]
    if kind == "flag":
        return (random.random(n) < random.uniform(0.03, 0.5)).astype(int), [None]
    if kind == "many":
        values = np.char.add("u", random.integers(0, random.integers(30, 400), n).astype(str))
        return values, [None, None, "--cluster"]
    count, evenness = (random.integers(2, 5), 20) if kind == "few" else (random.integers(5, 30), 1)
    codes = random.choice(count, n, p=random.dirichlet([evenness] * count))
    is_blank = random.random(n) < random.choice([0, 0, 0.06])
    values = np.where(is_blank, "", np.char.add("v", codes.astype(str)))
    return values, ["--group", "--subset-column", None] if kind == "few" else [None]


def _draw_limits(
    random: np.random.Generator,
    columns: dict[str, str | None],
    *,
    has_text: bool,
    has_classes: bool,
) -> list[str]:
    limits = ["--max-drop", str(random.choice([3, 4, 5]))]
    gated = [name for name, option in columns.items() if option in ("--group", "--subset-column")]
    if not gated and not has_text:
        limits += ["--subset", "all"]
    elif not has_text and random.random() < 0.3:
        limits += [word for name in gated for word in ("--subset", name)]
    if has_classes and "--group" in columns.values() and random.random() < 0.3:
        limits += ["--max-gap", "20"]
    if has_classes and random.random() < 0.2:
        limits += ["--metric", "macro_f1"]
    return limits


def _places_to_harm(case: Case, classes: int, fewest_rows: int) -> dict[str, list[np.ndarray]]:
    """By kind of harm, the masks of the rows that it could be planted in."""
    rows = case.rows
    by_class = [rows["label"] == label for label in range(classes)]
    places = {"every row": [rows["id"] >= 0], "a class": by_class}
    if "text" in rows:
        places["a word"] = [rows["text"].str.startswith(word) for word in ("She", "The", "It")]
    for name, option in case.columns.items():
        values = rows[name]
        if option == "--cluster":
            continue
        if values.dtype.kind == "f":
            quarters = pd.qcut(values, 4, labels=False)
            places.setdefault("a quarter of a number", []).extend(quarters == k for k in range(4))
            continue
        whose = "a named column" if option else "an unnamed column"
        for value in values.unique():
            kind = f"{'the blanks' if value == '' else 'a value'} of {whose}"
            places.setdefault(kind, []).append(values == value)
            within = places.setdefault(f"a class within a value of {whose}", [])
            within.extend((values == value) & of_class for of_class in by_class)
    large = {
        kind: [mask.to_numpy() for mask in masks if mask.sum() >= fewest_rows]
        for kind, masks in places.items()
    }
    return {kind: masks for kind, masks in large.items() if masks}


def write_files(case: Case, folder: Path) -> list[str]:
    """Writes the case in its shape, and returns the arguments of `import`."""
    rows = case.rows.rename(columns={"id": case.key})
    examples = rows.drop(columns=SYSTEMS)
    roles = [word for name, option in case.columns.items() if option for word in (option, name)]
    wide = ["--prediction", "prod", "--prediction", "fair"]

    def save(table: pd.DataFrame, name: str) -> str:
        path = folder / f"{name}.{case.suffix}"
        if case.suffix == "jsonl":
            table.to_json(path, orient="records", lines=True)
        else:
            getattr(table, f"to_{case.suffix}")(path, index=False)
        return str(path)

    if case.shape == "logs":
        return [*(f"{name}={_write_logs(case, name, folder / name)}" for name in SYSTEMS), *roles]
    roles += ["--id", case.key]
    if case.shape == "wide":
        return [save(rows, "answers"), *wide, *roles]
    if case.shape == "scores":
        sureness = 0.05 + 0.4 * (rows[case.key] * 0.618 % 1)
        scores = {name: 0.5 + (2 * rows[name] - 1) * sureness for name in SYSTEMS}
        return [save(rows.assign(**scores), "scores"), *wide, "--threshold", "0.5", *roles]
    if case.shape == "long":
        long = pd.concat(examples.assign(method=name, prediction=rows[name]) for name in SYSTEMS)
        return [save(long, "answers"), "--baseline", "prod", *roles]
    files = []
    for order, name in enumerate(SYSTEMS):
        answers = rows[[case.key, "task"]].assign(prediction=rows[name])
        files.append(f"{name}={save(answers.sample(frac=1, random_state=order), name)}")
    return [*files, "--labels", save(examples, "labels"), *roles]


def _write_logs(case: Case, system: str, folder: Path) -> Path:
    """As lm-evaluation-harness logs questions with four choices."""
    folder.mkdir()
    for task, rows in case.rows.groupby("task"):
        lines = []
        for row in rows.to_dict("records"):
            sample = {
                "doc_id": row["id"],
                "doc": {name: row[name] for name in ("text", *case.columns)},
                "target": str(row["label"]),
                "arguments": {
                    f"gen_args_{k}": {"arg_0": row["text"], "arg_1": f" {letter}"}
                    for k, letter in enumerate("ABCD")
                },
                "filtered_resps": [[-1.0 if k == row[system] else -4.0, False] for k in range(4)],
                "filter": "none",
                "metrics": ["acc"],
                "acc": float(row[system] == row["label"]),
            }
            lines.append(json.dumps(sample) + "\n")
        (folder / f"samples_{task}_2027-01-01T00-00-00.000000.jsonl").write_text("".join(lines))
    return folder


def run_command(*arguments: str) -> tuple[int, str]:
    """The exit code and the messages. In this process, since starting one costs more than it."""
    messages, code = io.StringIO(), 0
    with (
        patch("sys.argv", ["debias-impact", *arguments]),
        redirect_stdout(io.StringIO()),
        redirect_stderr(messages),
    ):
        try:
            command_line()
        except SystemExit as ended:
            code = int(ended.code or 0)
    return code, messages.getvalue()


def verdict(case: Case) -> tuple[int, str]:
    """The exit code of `check`, and its messages. A refusal of these sound files is an error."""
    with TemporaryDirectory() as scratch:
        out = str(Path(scratch, "out"))
        code, messages = run_command("import", *write_files(case, Path(scratch)), "--out", out)
        if code == 0:
            code, messages = run_command("check", out, *case.limits)
    gc.collect()  # the commands leave that to the end of their process
    if code == 2:
        raise ValueError(f"A file of the shape '{case.shape}' was refused: {messages}")
    return code, messages


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=500)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--fewest-rows", type=int, default=300)
    parser.add_argument("--damage", type=float, nargs=2, default=(0.2, 0.5))
    options = parser.parse_args()
    files, passes = Counter(), Counter()
    for seed in range(options.first_seed, options.first_seed + options.files):
        harmless, harmed = draw_case(seed, options.fewest_rows, options.damage)
        twins = ["Harmless", *["Harmless, with ten columns"] * (len(harmless.columns) == 10)]
        for case, kinds in ((harmless, twins), (harmed, ["Harmed", f"Harmed in {harmed.harm}"])):
            code, messages = verdict(case)
            files.update(kinds)
            passes.update(kinds if code == 0 else [])
            if seed % 11 == 0:  # a step that visits every shape
                files[_DISGUISED] += 1
                passes[_DISGUISED] += verdict(case.disguised())[0] == code
            if (code == 0) != (case is harmless):
                ending = " ".join(messages.splitlines()[-2:])
                print(f"Seed {seed} ({case.shape}; harm: {case.harm}): {ending}", flush=True)
        if files["Harmed"] % 50 == 0:
            passed = f"{passes['Harmed']} harms and {passes['Harmless']} twins have passed"
            print(f"Of {files['Harmed']} files, {passed}.", flush=True)
    print("| Files | Passes | Of |\n| --- | ---: | ---: |")
    for kind, count in sorted(files.items()):
        print(f"| {kind} | {passes[kind]} | {count} |")


if __name__ == "__main__":
    main()
