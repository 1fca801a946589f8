"""Time and peak memory of `import`, from start to printed table, on generated predictions.

    python -m benchmarks.importing [--rows 1000000 10000000]

Two runs is the hardest shape, since half the rows then hold a text of their own.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

MILLION = 1_000_000
WORDS = "the of a to and in that was it for on with report city year said new first other"
MARKED = "she he her his mother father nurse engineer teacher"


def write_predictions(path: Path, rows: int, runs: int, swapped: bool) -> None:
    """Texts have 20 words, and about half of them have a word of the lexicon."""
    import duckdb

    words = WORDS.split() * 14 + MARKED.split()
    text = " || ' ' || ".join(f"$words[1 + (hash(e, {n}) % {len(words)})::INT]" for n in range(20))
    query = f"""
        WITH examples AS (
            SELECT e, (hash(e, 'label') % 3)::INT AS class, {text} AS text
            FROM range({rows // runs}) t(e)
        ), answers AS (
            SELECT *, CASE WHEN hash(e, r) % 10 < 8 THEN class ELSE (class + 1) % 3 END AS answer
            FROM examples, range({runs}) t(r)
        )
        SELECT 'example-' || e AS id, ['baseline', 'debiased'][1 + r % 2] AS method, r // 2 AS seed,
            ['no', 'maybe', 'yes'][1 + class] AS label,
            ['no', 'maybe', 'yes'][1 + answer] AS prediction, text
            {", prediction AS swapped_prediction" * swapped}
        FROM answers ORDER BY hash(e, r, 'order')
    """
    options = {".csv": "csv", ".jsonl": "json", ".parquet": "parquet"}[path.suffix]
    duckdb.execute("SET enable_progress_bar = false")
    duckdb.execute(f"COPY ({query}) TO '{path}' (FORMAT {options})", {"words": words})


def measure(suffix: str, rows: int, runs: int, swapped: bool = False) -> str:
    with TemporaryDirectory() as scratch:
        path = Path(scratch, f"predictions.{suffix}")
        # In a process of its own, because a child inherits its parent's peak memory.
        writer = multiprocessing.Process(target=write_predictions, args=(path, rows, runs, swapped))
        writer.start()
        writer.join()
        command = [sys.executable, "-m", "debias_impact", "import", path, "--out", f"{scratch}/out"]
        started = time.perf_counter()
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        if status:
            raise SystemExit(child.stderr.read().decode())
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        name = suffix + ", with swapped_prediction" * swapped
        return (
            f"| {name} | {rows:,} | {runs} | {path.stat().st_size / 1e6:,.0f} | {seconds:.1f} "
            f"| {usage.ru_utime + usage.ru_stime:.1f} | {peak / 1e6:,.0f} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[MILLION, 10 * MILLION])
    first, *larger = parser.parse_args().rows
    print("| File | Rows | Runs | File MB | Seconds | CPU seconds | Peak MB |")
    print("| --- | ---: | ---: | ---: | ---: | ---: | ---: |")
    cases = [("csv", first, 2), ("csv", first, 10), ("csv", first, 2, True)]
    cases += [("jsonl", first, 2), ("parquet", first, 2), *(("csv", rows, 2) for rows in larger)]
    for case in cases:
        print(measure(*case), flush=True)


if __name__ == "__main__":
    main()
