"""The names of subsets of examples: the two that every study has, and which others are allowed.

The other subsets come from a lexicon's word lists, such as `female`, or from the values of a
column, such as `gender=F`.
"""

from collections.abc import Iterable

from debias_impact.errors import InputError

ALL = "all"  # every example
NO_GROUP = "none"  # the examples that have no word of the lexicon's groups


def check_subset_names(names: Iterable[str], taken: Iterable[str] = ()) -> None:
    """Refuses a subset name that is blank, holds `=`, repeats or is already taken.

    Names that differ only in case clash too: readers and SQL would not tell them apart.
    """
    used = {name.casefold() for name in (ALL, NO_GROUP, *taken)}
    for name in names:
        if not name.strip() or "=" in name:
            raise InputError(f"A subset's name may not be blank or hold '='. Rename '{name}'.")
        if name.strip().casefold() in used:
            raise InputError(f"There is already a subset called '{name}'. Choose another name.")
        used.add(name.strip().casefold())
