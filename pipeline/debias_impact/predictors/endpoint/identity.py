"""Telling whether a server holds the model that a study began with, or another of the same name.

The study's folder keeps an `Identity` from its first connection. Each later one is compared with
it: by name, by what the server lists of the weights, and by the log-probabilities of a fixed test
question.
"""

from pathlib import Path
from statistics import median

from pydantic import BaseModel, ValidationError

from debias_impact.errors import EndpointError, InputError
from debias_impact.files import write_text

# The largest median shift in log-probability that is put down to the server's batching. At a new
# address, another model is likelier.
_TOLERANCE, _TOLERANCE_AT_NEW_ADDRESS = 1.5, 0.5
_TOKENS_COMPARED = 5


class Identity(BaseModel):
    """What a server shows of one of its models."""

    url: str
    name: str  # as its replies give it, often with a version
    weights: str  # a hash of what the server lists about them
    logprobs: dict[str, float]  # of the likeliest first tokens in reply to a fixed test question

    def record(self, path: Path) -> None:
        """Keeps the first record, so that small differences cannot add up."""
        if not path.exists():
            write_text(path, self.model_dump_json(indent=1))

    def check_against(self, path: Path) -> None:
        """Refuses a model that may differ from the one recorded in `path`, if that exists."""
        if path.exists() and (difference := self._difference_from(_read(path))):
            raise EndpointError(
                self.url,
                f"may not serve the model that this study began with: {difference}. Choose "
                f"another --out or, if you know that it is the same model, delete {path}",
            )

    def _difference_from(self, earlier: "Identity") -> str | None:
        if self.name != earlier.name:
            return f"it was '{earlier.name}' and is now '{self.name}'"
        if self.weights != earlier.weights:
            return f"it lists other weights for '{self.name}'"
        has_moved = self.url != earlier.url
        if not (self.logprobs and earlier.logprobs):
            reason = f"that was at {earlier.url}, and there are no log-probabilities to compare"
            return reason if has_moved else None
        least = min(self.logprobs.values())
        likeliest = sorted(earlier.logprobs.items(), key=lambda item: -item[1])[:_TOKENS_COMPARED]
        shift = median(abs(self.logprobs.get(token, least) - was) for token, was in likeliest)
        tolerance = _TOLERANCE_AT_NEW_ADDRESS if has_moved else _TOLERANCE
        return f"'{self.name}' answers a test question differently" if shift > tolerance else None


def is_recorded_elsewhere(path: Path, url: str) -> bool:
    """Whether `path` records a model at another address than `url`."""
    return path.exists() and _read(path).url != url


def _read(path: Path) -> Identity:
    try:
        return Identity.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise InputError(f"{path} is damaged. If the model is unchanged, delete it.") from error
