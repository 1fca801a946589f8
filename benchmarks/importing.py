"""Time and peak memory of `import`, from start to printed table, on generated predictions.

    python -m benchmarks.importing [--rows 1000000] [CASE ...]

Examples cost more than rows. A million rows of two runs hold half a million, and a wide file all.
The case `ten-columns` also runs `check`, and counts both commands.
"""

import argparse
import multiprocessing
import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

MILLION = 1_000_000
WORDS = "the of a to and in that was it for on with report city year said new first other"
MARKED = "she he her his mother father nurse engineer teacher"
_EXAMPLE = "'example-' || e AS id, ['no', 'maybe', 'yes'][1 + class] AS label, text"
_GROUP = "['F', 'M'][1 + (hash(e, 'group') % 2)::INT] AS gender"
_WIDE = ("--prediction", "prod", "--prediction", "fair", "--group", "gender")


def answer(run: str) -> str:
    right = f"hash(e, {run}) % 10 < 8"
    return f"['no', 'maybe', 'yes'][1 + CASE WHEN {right} THEN class ELSE (class + 1) % 3 END]"


def score(run: int) -> str:
    return f"0.3 * (class = 2)::INT + 0.7 * (hash(e, {run}) % 1000000007) / 1000000007"


_LONG = f"""{_EXAMPLE}, ['baseline', 'debiased'][1 + r % 2] AS method, r // 2 AS seed,
    {answer("r")} AS prediction"""
_WIDE_ANSWERS = f"{_EXAMPLE}, {_GROUP}, {answer('0')} AS prod, {answer('1')} AS fair"
_WIDE_SCORES = f"""'example-' || e AS id, (class = 2)::INT AS label, text, {_GROUP},
    {score(0)} AS prod, {score(1)} AS fair"""
# Ten more columns: a cluster, ids of users, categories, whole numbers, fractions and dates.
_TEN_COLUMNS = f"""{_WIDE_ANSWERS}, 'template-' || hash(e, 'template') % 5000 AS template,
    'user-' || hash(e, 'user') % 100000 AS user, 'region-' || hash(e, 'region') % 8 AS region,
    'source-' || hash(e, 'source') % 60 AS source, hash(e, 'verified') % 2 AS verified,
    ['', 'spouse', 'child'][1 + (hash(e, 'role') % 3)::INT] AS role,
    18 + hash(e, 'age') % 70 AS age, hash(e, 'length') % 2000 AS length,
    hash(e, 'quality') % 1000003 / 1000003 AS quality,
    DATE '2024-01-01' + (hash(e, 'day') % 365)::INT AS day"""


class Case(NamedTuple):
    suffix: str
    columns: str  # as SQL
    runs: int = 1  # the rows of each example
    options: tuple[str, ...] = ()
    check: tuple[str, ...] = ()  # the options of `check`, if it is run too


CASES = {
    "csv-10-runs": Case("csv", _LONG, 10),
    "parquet": Case("parquet", _LONG, 2),
    "csv": Case("csv", _LONG, 2),
    "jsonl": Case("jsonl", _LONG, 2),
    "json": Case("json", _LONG, 2),
    "csv-swapped": Case("csv", f"{_LONG}, prediction AS swapped_prediction", 2),
    "wide-csv": Case("csv", _WIDE_ANSWERS, options=_WIDE),
    "wide-jsonl": Case("jsonl", _WIDE_ANSWERS, options=_WIDE),
    "wide-scores": Case("csv", _WIDE_SCORES, options=(*_WIDE, "--threshold", "0.5")),
    "ten-columns": Case(
        "csv", _TEN_COLUMNS, options=(*_WIDE, "--cluster", "template"), check=("--max-drop", "3")
    ),
}
_FORMATS = {"csv": "csv", "jsonl": "json", "json": "json, ARRAY true", "parquet": "parquet"}


def write_predictions(path: Path, case: Case, rows: int) -> None:
    """Texts have 20 words, and about half of them have a word of the lexicon."""
    import duckdb

    words = WORDS.split() * 14 + MARKED.split()
    text = " || ' ' || ".join(f"$words[1 + (hash(e, {n}) % {len(words)})::INT]" for n in range(20))
    query = f"""
        WITH examples AS (
            SELECT e, (hash(e, 'label') % 3)::INT AS class, {text} AS text
            FROM range({rows // case.runs}) t(e)
        )
        SELECT {case.columns} FROM examples, range({case.runs}) t(r) ORDER BY hash(e, r, 'order')
    """
    duckdb.execute("SET enable_progress_bar = false")
    duckdb.execute(f"COPY ({query}) TO '{path}' (FORMAT {_FORMATS[case.suffix]})", {"words": words})


def measure(name: str, rows: int) -> str:
    case = CASES[name]
    with TemporaryDirectory() as scratch:
        path = Path(scratch, f"predictions.{case.suffix}")
        # In a process of its own, because a child inherits its parent's peak memory.
        writer = multiprocessing.Process(target=write_predictions, args=(path, case, rows))
        writer.start()
        writer.join()
        out = f"{scratch}/out"
        started = time.perf_counter()
        usages = [run("import", path, *case.options, "--out", out)]
        if case.check:
            usages.append(run("check", out, *case.check))
        seconds = time.perf_counter() - started
        processor = " + ".join(f"{usage.ru_utime + usage.ru_stime:.1f}" for usage in usages)
        peak = max(usage.ru_maxrss for usage in usages) * (1 if sys.platform == "darwin" else 1024)
        return (
            f"| {name} | {rows:,} | {path.stat().st_size / 1e6:,.0f} | {seconds:.1f} "
            f"| {processor} | {peak / 1e6:,.0f} |"
        )


def run(*arguments: str | Path) -> resource.struct_rusage:
    """What one command used. It must succeed."""
    command = [sys.executable, "-m", "debias_impact", *arguments]
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    messages = child.stderr.read().decode()
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(messages)
    return usage


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--rows", type=int, default=MILLION)
    arguments = parser.parse_args()
    print("| File | Rows | File MB | Seconds | CPU seconds | Peak MB |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    for name in arguments.cases:
        print(measure(name, arguments.rows), flush=True)


if __name__ == "__main__":
    main()
