"""Loads and caches the Probe page's models, which all browser tabs share.

Nothing is downloaded until the user asks, and a download holds up only the tab that asked. A *twin*
is a copy of a model with some directions removed from its word embeddings: gender directions to
debias it, or random ones as a control. Its `Removal` says which, and how many.
"""

import threading
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from uuid import UUID, uuid4

import streamlit as st

from debias_impact.app.plain_text import as_markdown
from debias_impact.errors import InputError
from debias_impact.paths import expand_home, is_folder
from debias_impact.report.probe.models import Model, Removal
from debias_impact.training.models import resolve_model

_ALLOWED = "probe-allowed-downloads"
BUILDING = threading.Lock()  # transformers patches torch while it builds a model


@dataclass(frozen=True)
class Loaded:
    """A model in memory."""

    model: Any  # a `Predictor`; for [MASK], a `LanguageModel`
    revision: str
    key: UUID = field(default_factory=uuid4)  # for caching its answers
    # A tokenizer serves one caller at a time. A twin shares it, and so the lock too.
    lock: AbstractContextManager[Any] = field(default_factory=threading.Lock)


class NoLanguageModel(InputError):
    """The model has no language-model head, so it needs a pretrained model's to fill a blank."""


class Waiting(Exception):
    """A button has been drawn, which the user must press first. The message says why."""


def allow_download(*sources: str) -> None:
    """Permits one attempt to download each of `sources`.

    It is only one, so that a server which hangs is not asked again at every click.
    """
    st.session_state.setdefault(_ALLOWED, set()).update(sources)


def load(model: Model, *, fills_mask: bool = False) -> Loaded:
    """Loads `model` as a classifier, or with `fills_mask` as a language model.

    Raises `NotDownloaded` if it needs a download that the user has not asked for.
    """
    names = (model.source, model.base) if fills_mask and model.base else (model.source,)
    for name in names:
        if model.run and Path(name).is_absolute() and not is_folder(name):
            raise InputError(
                f"The study found a model in {name}, and that folder has moved or is gone. "
                "Move it back, or name the folder where it is now."
            )
    if model.source in st.session_state.get(_ALLOWED, ()):
        _download(names)
    key = (names, fills_mask, _last_saved(model.source))
    original = _load_original(*key)
    return _load_twin(key, model.removal, original) if model.removal else original


def _download(names: tuple[str, ...]) -> None:
    st.session_state[_ALLOWED].discard(names[0])
    for name in names:
        with st.spinner(as_markdown(f"Fetching {name}…"), show_time=True):
            resolve_model(name)


def _last_saved(source: str) -> float:
    """The latest modification time of a model folder's files, or 0 for a hub name.

    It is part of the cache key, so that a model which is saved over is loaded again.
    """
    if not is_folder(folder := expand_home(source)):
        return 0
    return max((file.stat().st_mtime for file in folder.iterdir() if file.is_file()), default=0)


@st.cache_resource(max_entries=4, show_spinner="Loading the model…")
def _load_original(names: tuple[str, ...], fills_mask: bool, last_saved: float) -> Loaded:
    """Loads the model `names[0]` unedited. A second name is the pretrained model for its head."""
    revision, *_ = [resolve_model(name, download=False).revision for name in names]

    from debias_impact.predictors.fine_tuned import FineTuned

    with BUILDING:
        if fills_mask:
            return _load_language_model(names, revision)
        return Loaded(FineTuned.load(names[0]), revision)


def _load_language_model(names: tuple[str, ...], revision: str) -> Loaded:
    from debias_impact.predictors.checkpoint import Checkpoint

    try:
        return Loaded(Checkpoint(*names).language_model(), revision)
    except InputError as error:
        cause = str(error).partition(". ")[0]  # its advice is for the command line
        raise NoLanguageModel(
            f"{cause}. Choose a language model such as BERT or GPT-2, or name the one that this "
            "was fine-tuned from under Pretrained model."
        ) from error


@st.cache_resource(max_entries=3, show_spinner=False)
def _load_twin(original_key: tuple[Any, ...], removal: Removal, _original: Loaded) -> Loaded:
    """Makes a twin of `_original`, which shares every weight but the word embeddings.

    Streamlit does not hash `_original`, so `original_key` stands for it in the cache.
    """
    from debias_impact.methods import embedding
    from debias_impact.predictors.fine_tuned import FineTuned
    from debias_impact.predictors.language_models import as_language_model
    from debias_impact.training.classifier import Classifier

    def edited(model: Any, tokenizer: Any) -> Any:
        twin = embedding.copy_with_own_embeddings(model)
        if removal.kind == "random":
            embedding.remove_random_directions(twin, removal.number)
            return twin
        try:
            embedding.debias_embeddings(twin, tokenizer, n_components=removal.number)
        except InputError as error:
            raise InputError(
                f"This model's word embeddings do not have {removal}. Lower Directions removed, "
                "or choose a model of English."
            ) from error
        return twin

    own = _original.model
    with _original.lock:
        if isinstance(own, FineTuned):
            model, texts = own.classifier.model, own.classifier.texts
            twin: Any = FineTuned(Classifier(edited(model, texts.tokenizer), texts), own.name)
        else:
            twin = as_language_model(
                edited(own.model, own.tokenizer), own.tokenizer, own.head_lender
            )
    return replace(_original, model=twin, key=uuid4())
