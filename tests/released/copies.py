"""Copies of the released files, which a test may change."""

import lzma
import shutil
from pathlib import Path

RELEASED = Path(__file__).parent
STUDIES = ("trained", "imported")  # of format 1
FORMAT_2_STUDIES = ("trained-2", "imported-2")


def copy_folder(name, to, *, with_database=False):
    """The folder `name` under `to`, beside the inputs that it was made from."""
    folder = shutil.copytree(RELEASED / name, to / name)
    for source in ("small.toml", "predictions.csv", "grouped.csv"):
        shutil.copy(RELEASED / source, to)
    if with_database:
        copy_database(name, folder)
    return folder


def copy_database(name, to):
    to.mkdir(exist_ok=True)
    path = to / "results.duckdb"
    path.write_bytes(lzma.decompress((RELEASED / f"{name}.duckdb.xz").read_bytes()))
    return path
