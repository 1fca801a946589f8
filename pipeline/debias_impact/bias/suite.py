"""The published bias tests behind one interface, for studies and for the `bias` command."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from debias_impact.bias import datasets
from debias_impact.bias.association import score_associations, unknown_words
from debias_impact.bias.loading import MissingHead, load_encoder, load_masked_lm
from debias_impact.bias.passes import Progress, no_progress
from debias_impact.bias.sentence_pairs import score_crows, score_unmasked
from debias_impact.bias.stereoset import score_stereoset
from debias_impact.errors import InputError, unknown
from debias_impact.files import digest

# Raise a test's version when its stored scores would change, so that studies measure it again.
_VERSIONS = {"seat": 1, "weat": 1, "crows": 1, "stereoset": 1, "aul": 1, "aula": 1}
_ASSOCIATION = ("seat", "weat")


@dataclass(frozen=True)
class Measurement:
    items: pd.DataFrame  # numbers only: no sentence of a benchmark is stored
    warnings: list[str] = field(default_factory=list)
    head: str | None = None  # the pretrained model whose masked-LM head was attached


def measure_key(test: str) -> str:
    return digest(test, _VERSIONS[test])


def check_measurable(test: str, model_name_or_folder: str | Path) -> None:
    """Fetch the test's files, and refuse a pretrained model whose runs could not take it."""
    name = str(model_name_or_folder)
    if test in _ASSOCIATION:
        datasets.association_tests(sentences=test == "seat")
        load_encoder(name)
        return
    _items(test, None)
    try:
        load_masked_lm(name)
    except MissingHead as error:
        raise InputError(
            f"'{name}' has no masked-LM head, which {test} needs. Take {test} out of the study's "
            "`bias` list, or start from a model that has one."
        ) from error


def measure(
    test: str, checkpoint_folder: str | Path, base_model: str | Path
) -> tuple[pa.Table, dict[str, Any]]:
    """One run's per-item scores, and their provenance."""
    found = run_test(test, str(checkpoint_folder), str(base_model))
    provenance = {"test": test, "pretrained_head": bool(found.head), "warnings": found.warnings}
    return pa.Table.from_pandas(found.items, preserve_index=False), provenance


def run_test(
    test: str,
    model_name: str,
    base: str | None = None,
    bias_type: str | None = None,
    progress: Progress = no_progress,
) -> Measurement:
    """`base` and `bias_type` are for the masked-LM tests; WEAT and SEAT cover gender only."""
    if test in _ASSOCIATION:
        return _run_association(model_name, sentences=test == "seat")
    items = _items(test, bias_type)
    model, tokenizer, is_borrowed = load_masked_lm(model_name, base)
    if test == "stereoset":
        scores = score_stereoset(model, tokenizer, items, progress)
    elif test == "crows":
        scores = score_crows(model, tokenizer, items, progress)
    else:
        scores = score_unmasked(model, tokenizer, items, progress, weighted=test == "aula")
    warnings = []
    if skipped := len(items) - len(scores):
        warnings.append(f"{skipped} of {len(items)} items were skipped: a filler has no token.")
    if ties := int((scores["stereotype"] == scores["other"]).sum()):
        warnings.append(
            f"{ties} of {len(scores)} items score the same both ways, and count as not preferring "
            "the stereotype."
        )
    return Measurement(scores, warnings, base if is_borrowed else None)


def _run_association(model_name: str, *, sentences: bool) -> Measurement:
    tests = datasets.association_tests(sentences=sentences)
    encoder, tokenizer = load_encoder(model_name)
    warnings = []
    if words := unknown_words(tokenizer, tests):
        warnings.append(
            f"The tokenizer reads {len(words)} of the test's words as {tokenizer.unk_token}, and "
            f"they are scored as that: {', '.join(words)}."
        )
    return Measurement(score_associations(encoder, tokenizer, tests), warnings)


def _items(test: str, bias_type: str | None) -> pd.DataFrame:
    items = datasets.stereoset() if test == "stereoset" else datasets.crows_pairs()
    if bias_type is None:
        return items
    if bias_type not in (known := sorted(items["bias_type"].unique())):
        raise unknown(f"{test} bias type", bias_type, known)
    return items[items["bias_type"] == bias_type]
