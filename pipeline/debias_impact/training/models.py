"""Finding a model's files in a folder or on the Hugging Face Hub, and downloading them if needed.

Each model gets a *revision* that identifies its files. It goes into the ids of the runs (one model
on one task with one seed), so that no stored run is reused for other weights.
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from huggingface_hub import snapshot_download
from huggingface_hub.errors import (
    GatedRepoError,
    HFValidationError,
    RepositoryNotFoundError,
    RevisionNotFoundError,
)
from huggingface_hub.utils import validate_repo_id

from debias_impact.downloads import check_may_download, limit_hub_waits
from debias_impact.errors import InputError
from debias_impact.files import digest, file_digest
from debias_impact.paths import expand_home, is_folder

_SETTINGS = ("*.json", "*.txt", "*.model")
_CHAT_TEMPLATE = "chat_template.jinja"
_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")  # in order of preference
_ADAPTER_WEIGHTS = ("adapter_model.safetensors", "adapter_model.bin")
_ADAPTER_CONFIG = "adapter_config.json"
_VOCABULARIES = ("tokenizer.json", "vocab.*", "*.model")


class NotDownloaded(InputError):
    """A hub model that is not cached. `failure` says why, if a download was tried."""

    def __init__(self, name: str, failure: str = "") -> None:
        super().__init__(name, failure)
        self.name, self.failure = name, failure

    def __str__(self) -> str:
        return self.failure or f"The model '{self.name}' is not on this machine yet."


@dataclass(frozen=True)
class ModelSource:
    """A model whose files are on this machine."""

    name: str
    folder: Path
    revision: str  # the hub's commit, or a digest of a folder's files
    location: str  # the hub name or the absolute path: finds it again from anywhere
    adapted: "ModelSource | None" = None  # if `folder` is a peft adapter: its base model

    @property
    def config_folder(self) -> Path:
        return self._folder_with("config.json")

    @property
    def tokenizer_folder(self) -> Path:
        return self._folder_with(*_VOCABULARIES)

    @property
    def prompted_revision(self) -> str:
        """The revision together with the chat template's file, which only prompting reads."""
        template = self.tokenizer_folder / _CHAT_TEMPLATE
        return digest(self.revision, file_digest(template)) if template.exists() else self.revision

    @cached_property
    def weight_bytes(self) -> int:
        """The weights' size once loaded in float32. Most decoders are published in 16 bits."""
        folder = (self.adapted or self).folder
        sizes = (sum(file.stat().st_size for file in folder.glob(kind)) for kind in _WEIGHTS)
        config = json.loads((folder / "config.json").read_bytes())
        is_half = config.get("dtype", config.get("torch_dtype")) in ("float16", "bfloat16")
        return next(filter(None, sizes)) * (2 if is_half else 1)

    def _folder_with(self, *patterns: str) -> Path:
        """An adapter's own folder if it has such a file, or else its base model's."""
        if self.adapted and not _holds(self.folder, patterns):
            return self.adapted.folder
        return self.folder


class OnServer(ModelSource):
    """A model that an endpoint serves. It has a name, and no files here."""

    weight_bytes = 1  # unknown, so all served models count as equally large

    def __init__(self, name: str) -> None:
        super().__init__(name, Path(), revision=f"served as {name}", location=name)


def resolve_model(name: str, base: Path = Path(), *, download: bool = True) -> ModelSource:
    """Finds the model `name`: a folder under `base`, or else a model on the hub.

    A cached copy wins over a newer one on the hub, so that run ids stay stable. For a peft adapter,
    its base model is found too.
    """
    source = _find_files(name, base, download)
    if not _is_adapter(source.folder):
        return source
    adapted = _find_adapted(source, download)
    return replace(source, revision=digest(source.revision, adapted.revision), adapted=adapted)


def _find_files(name: str, base: Path, download: bool, pin: str | None = None) -> ModelSource:
    """Finds one model's or adapter's own files. `pin` is a branch, tag or commit on the hub."""
    local = base / expand_home(name)
    is_local = is_folder(local)
    folder = local.resolve() if is_local else _hub_snapshot(name, local, download, pin)
    if missing := _missing_part(folder):
        raise InputError(
            f"The model '{name}' has no {missing}. Save both the model and its tokenizer there "
            "with save_pretrained."
        )
    if not is_local:
        return ModelSource(name, folder, folder.name, str(folder) if pin else name)
    kinds = _SETTINGS + _WEIGHTS + _ADAPTER_WEIGHTS
    files = sorted(file for kind in kinds for file in folder.glob(kind))
    revision = digest({file.name: file_digest(file) for file in files})
    return ModelSource(name, folder, revision, str(folder))


def _find_adapted(adapter: ModelSource, download: bool) -> ModelSource:
    """The adapter's base model, at the revision that the adapter names."""
    settings = adapter.folder / _ADAPTER_CONFIG
    if _holds(adapter.folder, _WEIGHTS):
        raise InputError(
            f"'{adapter.name}' holds both an adapter and a whole model, into which the adapter "
            "may or may not be merged. Keep the one that you mean in a folder of its own."
        )
    try:
        saved = json.loads(settings.read_bytes())
        name = saved["base_model_name_or_path"]
        # peft records the path as it was typed, from a folder that it does not record.
        beside = adapter.folder.parent
        start = beside if is_folder(beside / name) else Path()
        adapted = _find_files(name, start, download, saved.get("revision"))
    except NotDownloaded:
        raise
    except (InputError, ValueError, LookupError, TypeError) as error:
        raise InputError(
            f"'{adapter.name}' is an adapter, and its base model cannot be found. Check "
            f"base_model_name_or_path and revision in {settings}. {error}"
        ) from error
    if _is_adapter(adapted.folder):
        raise InputError(
            f"'{adapter.name}' is an adapter of another adapter, '{adapted.name}'. Merge that one "
            "into its model with peft's merge_and_unload, and save it."
        )
    return adapted


def _is_adapter(folder: Path) -> bool:
    return (folder / _ADAPTER_CONFIG).exists()


def _holds(folder: Path, patterns: Iterable[str]) -> bool:
    return any(any(folder.glob(pattern)) for pattern in patterns)


def _missing_part(folder: Path) -> str | None:
    """Names the first part that the folder lacks (config, weights or tokenizer), or gives None."""
    # transformers makes an empty tokenizer, with no error, when the vocabulary is missing.
    parts = {"config.json": ("config.json",), "weights": _WEIGHTS, "tokenizer": _VOCABULARIES}
    if _is_adapter(folder):
        parts = {"weights": _ADAPTER_WEIGHTS}
    return next((part for part, patterns in parts.items() if not _holds(folder, patterns)), None)


def _hub_snapshot(name: str, local: Path, download: bool, pin: str | None) -> Path:
    """The model's folder in the hub's cache. `local` is the folder that was looked for first."""

    def snapshot(weights: str, *, cached: bool) -> Path:
        adapter_weights = _ADAPTER_WEIGHTS[_WEIGHTS.index(weights)]
        return Path(
            snapshot_download(
                name,
                revision=pin,
                allow_patterns=[*_SETTINGS, _CHAT_TEMPLATE, weights, adapter_weights],
                ignore_patterns="*/*",
                local_files_only=cached,
            )
        )

    try:
        validate_repo_id(name)
    except HFValidationError as error:
        raise _unknown_model(name, local) from error
    with suppress(OSError):
        if not _missing_part(folder := snapshot(_WEIGHTS[0], cached=True)):
            return folder
    if not download:
        raise NotDownloaded(name)
    check_may_download(name)
    limit_hub_waits()
    try:
        for weights in _WEIGHTS:
            if _missing_part(folder := snapshot(weights, cached=False)) != "weights":
                break
    except GatedRepoError as error:  # a kind of RepositoryNotFoundError
        raise NotDownloaded(
            name,
            f"The model '{name}' is gated. Ask for access at https://huggingface.co/{name}, and "
            "log in with `hf auth login` or set HF_TOKEN.",
        ) from error
    except RevisionNotFoundError as error:
        raise InputError(f"The model '{name}' has no revision '{pin or 'main'}'.") from error
    except RepositoryNotFoundError as error:
        raise _unknown_model(name, local) from error
    except Exception as error:  # the hub's client raises its HTTP library's errors too
        raise NotDownloaded(
            name,
            f"The model '{name}' is not a folder, is not cached, and could not be downloaded from "
            f"https://huggingface.co/{name} ({type(error).__name__}). Check the network, or get "
            "its files where there is one and give their folder.",
        ) from error
    return folder


def _unknown_model(name: str, local: Path) -> InputError:
    return InputError(
        f"Unknown model '{name}': there is no folder {local}, and huggingface.co has no such "
        "model. Check the name; a private model needs `hf auth login`."
    )
