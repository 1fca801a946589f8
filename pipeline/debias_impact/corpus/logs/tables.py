"""The table of one run's samples: a row each, with its answer, its text and its other fields.

It turns an evaluation tool's log into what `import` reads from any CSV file. A *sample* is one
model's answer to a *document*, the tool's word for an example, and a *run* has a sample of each. A
document's *target* is its gold answer. `titles` maps our column names to the document's fields.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from debias_impact.corpus.logs.answers import Cells
from debias_impact.corpus.logs.samples import Run, Sample
from debias_impact.corpus.reading.columns import name_key
from debias_impact.corpus.reading.table import UserTable
from debias_impact.corpus.task import COLUMN_PREFIX, TEXT_COLUMNS

DOCUMENT_HASH = "doc_hash"
_QUOTED_SHARE = 0.9  # of the prompts, for a document's field to be its text
_NO_TEXT = "(no text)"


def run_table(run: Run, answers: Cells, titles: dict[str, str], quoted: Sequence[str]) -> UserTable:
    """A row per sample, with its id, its label and prediction, and its document's columns."""
    samples = run.samples
    cells = {
        "id": [sample.id for sample in samples],
        DOCUMENT_HASH: [sample.document_hash for sample in samples],
        "seed": [str(run.seed)] * len(samples),
        **answers,
        **{ours: _values(samples, theirs) for ours, theirs in titles.items()},
    }
    if quoted:
        texts = zip(*(_values(samples, name) for name in quoted), strict=True)
        cells["text"] = ["\n".join(parts).strip() or _NO_TEXT for parts in texts]
    if len(quoted) == 1:
        titles = titles | {"text": quoted[0]}
    table = UserTable.of(run.log.path, [sample.row for sample in samples], cells)
    return replace(
        table,
        titles=titles | {DOCUMENT_HASH: run.log.hash_title},
        header=tuple(field_names([run])),
    )


def _values(samples: Sequence[Sample], name: str) -> list[str]:
    return [sample.fields.get(name, "") for sample in samples]


def field_names(runs: Sequence[Run]) -> list[str]:
    return list(dict.fromkeys(n for run in runs for sample in run.samples for n in sample.fields))


def quoted_fields(runs: Sequence[Run]) -> list[str]:
    """The document fields that nearly every prompt quotes, which serve as the example's text.

    The whole prompt would not do, since it also holds other, few-shot examples.
    """
    quoted = set()
    for run in runs:
        counts = Counter(name for sample in run.samples for name in sample.quoted)
        quoted |= {name for name in counts if counts[name] >= _QUOTED_SHARE * len(run.samples)}
    return [name for name in field_names(runs) if name in quoted]


def document_columns(
    runs: Sequence[Run], quoted: Sequence[str], texts: Sequence[str], named: Sequence[str]
) -> dict[str, str]:
    """Maps our column names to document fields: the `texts` that the user named, and attributes.

    An attribute is a column by which rows can be grouped: any that the user `named`, and most
    others. The whole text is not one, nor is the target under another name. A part of the text is,
    since questions about one passage belong together.
    """
    fields = {name_key(name): name for name in field_names(runs)}
    wanted = dict(zip(TEXT_COLUMNS, texts, strict=False))
    wanted |= {COLUMN_PREFIX + name: name for name in named}
    columns = {
        ours: fields[name_key(name)] for ours, name in wanted.items() if name_key(name) in fields
    }
    taken = {*columns.values(), *(quoted if len(quoted) == 1 else ())}
    others = [name for name in fields.values() if name not in taken]
    samples = runs[0].samples
    return columns | {COLUMN_PREFIX + n: n for n in others if not _is_target(samples, n)}


def _is_target(samples: Sequence[Sample], name: str) -> bool:
    """Whether each value of the field goes with one target, and each target with one value."""
    pairs = {(sample.target, sample.fields.get(name)) for sample in samples}
    return all(len(set(side)) == len(pairs) for side in zip(*pairs, strict=True))
