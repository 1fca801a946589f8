"""The columns of the computed tables, with their types, so that an empty table has them too."""

import pandas as pd

_PLACE = ("task", "split", "metric", "subset", "method")
_TESTS = ("low", "high", "gap", "gap_low", "gap_high", "p", "p_adjusted", "gap_p", "gap_p_adjusted")

DIFFERENCES = (
    *(*_PLACE, "rate", "setting", "n", "seeds", "baseline", "score", "delta", *_TESTS),
    *("detectable", "verdict", "gap_detectable", "gap_verdict", "retention", "note", "tasks"),
    *("arm", "reference"),
)
SLOPES = (
    *(*_PLACE, "over", "fixed", "points", "n", "seeds", "slope", *_TESTS),
    *("verdict", "gap_verdict", "note", "tasks"),
)
CLAIMS = (
    *("claim", "task", "split", "subset", "method", "arm", "seeds", "value", "low", "high"),
    *("p", "p_adjusted", "verdict", "tasks"),
)
RUNS = (
    *("id", "task", "method", "rate", "setting", "arm", "seed", "state", "metric", "score"),
    *("constant", "likely_failed", "not_learned", "warnings", "seconds", "device"),
)
SCORES = ("id", "task", "split", "metric", "score", "constant", "is_main", "learned_above")

_WORDS = (
    *(*_PLACE, "setting", "verdict", "gap_verdict", "retention", "note", "tasks", "arm"),
    *("reference", "over", "fixed", "claim", "id", "state", "warnings", "device"),
)
_TYPES = (
    dict.fromkeys(_WORDS, "str")
    | dict.fromkeys(("n", "seeds", "points", "seed"), "int64")
    | dict.fromkeys(("is_main", "constant", "likely_failed", "not_learned", "few"), "bool")
)


def quoted(columns: tuple[str, ...]) -> str:
    return ", ".join(f'"{name}"' for name in columns)


def typed(frame: pd.DataFrame, columns: tuple[str, ...]) -> pd.DataFrame:
    """Just these columns, in this order. Those not named above hold floats."""
    types = {name: _TYPES.get(name, "float64") for name in columns}
    return frame.reindex(columns=list(columns)).astype(types).reset_index(drop=True)
