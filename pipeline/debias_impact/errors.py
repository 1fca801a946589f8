"""The error that users can put right themselves."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(Exception):
    """Bad input. The message names the cause and the next step; commands exit with 2."""


class EndpointError(InputError):
    """A model's server cannot be used, so every run that is left would fail too."""

    OPENING = "The endpoint "  # a worker passes on only the message, so this marks its kind

    def __init__(self, url: str, what_happened: str) -> None:
        super().__init__(f"{self.OPENING}{url} {what_happened}")


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """An error for a name that is not among `known`, suggesting the nearest one."""
    choices = list(known)
    nearest = get_close_matches(name.lower(), choices, n=1)
    suggestion = f" Did you mean '{nearest[0]}'?" if nearest else ""
    return InputError(
        f"Unknown {kind} '{name}'.{suggestion} Choose from: {', '.join(choices) or '(none)'}."
    )


@contextmanager
def options_renamed(names: Mapping[str, str]) -> Iterator[None]:
    """Replaces each `--option` in an `InputError` raised inside with its entry in `names`.

    A user of a study file or of the app knows the option by its key or its control's label.
    """
    try:
        yield
    except InputError as error:
        raise InputError(rename_options(str(error), names)) from error


def rename_options(message: str, names: Mapping[str, str]) -> str:
    return re.sub(r"(?<= )--[a-z-]+", lambda option: names.get(option[0], option[0]), message)
