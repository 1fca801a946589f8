"""The nine GLUE tasks, in the layout of the Hugging Face data set nyu-mll/glue.

A split is downloaded into the data folder when it is first read, and its columns get our names:
`id`, `label`, `text` and `text_pair`.
"""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa

from debias_impact.corpus.task import NLI_LABELS, TEXT_COLUMNS, Task
from debias_impact.downloads import download, download_failed
from debias_impact.errors import InputError, unknown
from debias_impact.paths import data_folder

_REPOSITORY = "nyu-mll/glue"


@dataclass(frozen=True)
class GlueTask:
    title: str
    texts: tuple[str, ...]
    labels: tuple[str, ...]
    metrics: tuple[str, ...]
    train_rows: int  # of the whole set, to notice a data folder that has only a sample
    splits: tuple[str, ...] = ("validation",)


_SINGLE, _PAIR = ("sentence",), ("sentence1", "sentence2")
_ENTAILS = ("entailment", "not_entailment")
GLUE = {
    "cola": GlueTask("CoLA", _SINGLE, ("unacceptable", "acceptable"), ("matthews",), 8_551),
    "mnli": GlueTask(
        "MNLI",
        ("premise", "hypothesis"),
        NLI_LABELS,
        ("accuracy",),
        392_702,
        ("validation_matched", "validation_mismatched"),
    ),
    "mrpc": GlueTask("MRPC", _PAIR, ("not_equivalent", "equivalent"), ("accuracy", "f1"), 3_668),
    "qnli": GlueTask("QNLI", ("question", "sentence"), _ENTAILS, ("accuracy",), 104_743),
    "qqp": GlueTask(
        "QQP",
        ("question1", "question2"),
        ("not_duplicate", "duplicate"),
        ("accuracy", "f1"),
        363_846,
    ),
    "rte": GlueTask("RTE", _PAIR, _ENTAILS, ("accuracy",), 2_490),
    "sst2": GlueTask("SST-2", _SINGLE, ("negative", "positive"), ("accuracy",), 67_349),
    "stsb": GlueTask("STS-B", _PAIR, (), ("pearson", "spearman"), 5_749),
    "wnli": GlueTask("WNLI", _PAIR, _ENTAILS[::-1], ("accuracy",), 635),
}


def load_glue(name: str, *, with_train: bool = True) -> Task:
    if name not in GLUE:
        raise unknown("task", name, GLUE)
    task = GLUE[name]
    train = read_split(name, "train") if with_train else None
    is_sample = train is not None and len(train) < task.train_rows
    return Task(
        name=name,
        kind="classification" if task.labels else "regression",
        labels=task.labels,
        metrics=task.metrics,
        splits={split: read_split(name, split) for split in task.splits},
        train=train,
        full_train_rows=task.train_rows if is_sample else None,
    )


def split_path(name: str, split: str) -> Path:
    return data_folder() / "glue" / name / f"{split}-00000-of-00001.parquet"


def read_split(name: str, split: str) -> pd.DataFrame:
    """The rows of one split, downloaded first if they are missing."""
    import pyarrow.parquet as pq  # slow to import, and tables need only the tasks' titles

    task, path = GLUE[name], split_path(name, split)
    if not path.exists():
        _download(path)
    renamed = {"idx": "id", "label": "label"} | dict(zip(task.texts, TEXT_COLUMNS, strict=False))
    try:
        rows = pq.read_table(path, columns=list(renamed)).to_pandas().rename(columns=renamed)
    except (pa.ArrowException, OSError) as error:
        raise InputError(
            f"{path} is not a GLUE file ({str(error).splitlines()[0]}). "
            "Delete it, and it will be downloaded again."
        ) from error
    if rows.empty or rows.isna().any(axis=None) or (rows["label"] < 0).any():
        raise InputError(
            f"{path} lacks texts or labels, as GLUE's test split does. "
            f"Put the {split} split there, or delete it to have it downloaded."
        )
    return rows.astype({"id": "str"})


def _download(path: Path) -> None:
    # The hub's own client retries a silent server for minutes.
    from huggingface_hub import hf_hub_url, is_offline_mode
    from huggingface_hub.utils import get_token_to_send

    url = hf_hub_url(_REPOSITORY, f"{path.parent.name}/{path.name}", repo_type="dataset")
    if is_offline_mode():
        raise download_failed(path, url, "HF_HUB_OFFLINE is set")
    token = get_token_to_send(None)  # a mirror may ask for it
    download(url, path, _is_parquet, {"Authorization": f"Bearer {token}"} if token else None)


def _is_parquet(path: Path) -> bool:
    import pyarrow.parquet as pq

    try:
        pq.read_metadata(path)
    except pa.ArrowException:
        return False
    return True
