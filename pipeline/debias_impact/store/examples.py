"""The files in a study's examples/: each split's rows, and the subsets that they belong to.

A split has `id`, `label` and `text_hash` (null without text). It has a boolean column
`in:<lexicon>/<match>:<subset>` per subset and *view*, which is a lexicon of group words and a kind
of matching. It has an integer column `code:<name>` per *attribute*, a column of the user's file
whose values repeat. Where text is stored it also has `text`, `text_pair` and any `choice:<number>`,
and their copies with the group words swapped, such as `swapped_text` (null for rows with nothing to
swap).

The folder also holds the sentence pairs of the NLI bias test, which `templates.py` describes.
"""

import hashlib
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from debias_impact.corpus.task import TEXT_COLUMNS, text_and_choice_columns, text_hashes
from debias_impact.store.folder import StudyFolder
from debias_impact.store.outputs import write_table

Membership = Mapping[str, Mapping[str, np.ndarray]]  # view -> subset -> [n] bool


def membership_column(view: str, subset: str) -> str:
    return f"in:{view}:{subset}"


def code_column(attribute: str) -> str:
    return f"code:{attribute}"


def examples_table(
    rows: pd.DataFrame,
    membership: Membership,
    swapped: pd.DataFrame | None,
    *,
    store_text: bool,
    codes: Mapping[str, np.ndarray] | None = None,
) -> pa.Table:
    """One split as the table that is stored.

    `swapped` holds the rows that swapping changed, indexed by their position in `rows`.
    """
    labels = rows["label"].to_numpy()
    columns = {
        "id": pa.array(rows["id"], pa.large_string()),
        "label": labels.astype(np.int16 if labels.dtype.kind in "iu" else np.float32),
        "text_hash": text_hashes(rows) if "text" in rows else pa.nulls(len(rows), pa.uint64()),
    }
    for view, subsets in membership.items():
        columns |= {membership_column(view, name): mask for name, mask in subsets.items()}
    columns |= {code_column(name): values for name, values in (codes or {}).items()}
    for name in text_and_choice_columns(rows) if store_text else ():
        columns[name] = pa.array(rows[name], pa.large_string())
        if swapped is not None:
            columns[f"swapped_{name}"] = pa.array(
                swapped[name].reindex(rows.index), pa.large_string()
            )
    return pa.table(columns)


def examples_file_name(table: pa.Table) -> str:
    """A name from a hash of the content, so that a file never changes and two machines agree."""
    content = hashlib.sha256(repr(table.column_names).encode())
    hashed = TEXT_COLUMNS if "text_hash" in table.column_names else ()
    for column in (table[name] for name in table.column_names if name not in hashed):
        values = column.to_pandas()
        content.update(pd.util.hash_pandas_object(values, index=False, categorize=False).to_numpy())
    return f"{content.hexdigest()[:16]}.parquet"


def write_examples(folder: StudyFolder, tables: Sequence[tuple[str, pa.Table]]) -> None:
    for file_name, table in tables:
        if not folder.examples_path(file_name).exists():
            write_table(folder.examples_path(file_name), table)
