"""The error that users can put right themselves."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(Exception):
    """Bad input. The message names the cause and the next step; commands exit with 2."""


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """An error for a name that is not among `known`, suggesting the nearest one."""
    choices = list(known)
    nearest = get_close_matches(name.lower(), choices, n=1)
    suggestion = f" Did you mean '{nearest[0]}'?" if nearest else ""
    return InputError(
        f"Unknown {kind} '{name}'.{suggestion} Choose from: {', '.join(choices) or '(none)'}."
    )
