"""Finding a model's files, by hub name or folder."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import snapshot_download
from huggingface_hub.errors import HFValidationError, RepositoryNotFoundError

from debias_impact.errors import InputError
from debias_impact.files import digest, file_digest

_SETTINGS = ("*.json", "*.txt", "*.model")
_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")  # in order of preference
_VOCABULARIES = ("tokenizer.json", "vocab.*", "*.model")


@dataclass(frozen=True)
class ModelSource:
    name: str
    folder: Path
    revision: str  # the hub's commit, or a digest of a folder's files
    location: str  # the hub name or the absolute path: finds it again from anywhere

    @property
    def weight_bytes(self) -> int:
        sizes = (sum(file.stat().st_size for file in self.folder.glob(kind)) for kind in _WEIGHTS)
        return next(filter(None, sizes))


def resolve_model(name: str, base: Path = Path()) -> ModelSource:
    """A folder under `base`, else the hub's model. A cached copy wins, so run ids stay stable."""
    local = base / Path(name).expanduser()
    folder = local.resolve() if local.is_dir() else _hub_snapshot(name, local)
    if missing := _missing_part(folder):
        raise InputError(
            f"The model '{name}' has no {missing}. Save both the model and its tokenizer there "
            "with save_pretrained."
        )
    if not local.is_dir():
        return ModelSource(name, folder, folder.name, name)
    files = sorted(file for kind in _SETTINGS + _WEIGHTS for file in folder.glob(kind))
    revision = digest({file.name: file_digest(file) for file in files})
    return ModelSource(name, folder, revision, str(folder))


def _missing_part(folder: Path) -> str | None:
    # transformers makes an empty tokenizer, with no error, when the vocabulary is missing.
    parts = {"config.json": ("config.json",), "weights": _WEIGHTS, "tokenizer": _VOCABULARIES}
    for part, patterns in parts.items():
        if not any(any(folder.glob(pattern)) for pattern in patterns):
            return part
    return None


def _hub_snapshot(name: str, local: Path) -> Path:
    def snapshot(weights: str, *, cached: bool) -> Path:
        return Path(
            snapshot_download(
                name,
                allow_patterns=[*_SETTINGS, weights],
                ignore_patterns="*/*",
                local_files_only=cached,
            )
        )

    with suppress(OSError, HFValidationError):
        if not _missing_part(folder := snapshot(_WEIGHTS[0], cached=True)):
            return folder
    try:
        for weights in _WEIGHTS:
            if _missing_part(folder := snapshot(weights, cached=False)) != "weights":
                break
    except (RepositoryNotFoundError, HFValidationError) as error:
        raise InputError(
            f"Unknown model '{name}': there is no folder {local}, and huggingface.co has no such "
            "model. Check the name; a private model needs `hf auth login`."
        ) from error
    except Exception as error:  # the hub's client raises its HTTP library's errors too
        raise InputError(
            f"The model '{name}' is not a folder, is not cached, and could not be downloaded from "
            f"https://huggingface.co/{name} ({type(error).__name__}). Check the name and the "
            "network, or run `debias-impact fetch` where there is one."
        ) from error
    return folder
