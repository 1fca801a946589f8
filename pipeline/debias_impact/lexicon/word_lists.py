"""Reading and checking a lexicon's TOML file.

A lexicon has *groups* of words, each of which picks out a subset of examples, and *pairs* of words
that are swapped for each other. Its *sides* name the places in a pair, such as female and male.
"""

from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints

from debias_impact.errors import InputError, unknown
from debias_impact.lexicon.subset_names import check_subset_names
from debias_impact.study.settings import Section
from debias_impact.study.validation import read_toml, validated

MAX_FILE_BYTES = 1_000_000
MAX_GROUPS = 100
_EXAMPLE = 'A lexicon has pairs = [["old", "young"]] and then, under [groups], age = ["old"].'

Entry = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
Pair = Annotated[list[Entry], Field(min_length=2, max_length=2)]
TwoOrMore = Annotated[list[Entry], Field(min_length=2, max_length=MAX_GROUPS)]


class PeopleLists(BaseModel):
    """The table [people], whose presence turns on the rules for English proper names."""

    model_config = Section.model_config

    titles: list[TwoOrMore] = []
    also_surnames: list[Entry] = []
    common_surnames: list[Entry] = []
    unisex: list[Entry] = []
    fixed: dict[Entry, list[Entry]] = {}  # side -> people


class WordLists(BaseModel):
    """The file's keys. docs/lexicons.md says what each one does."""

    model_config = Section.model_config

    sides: TwoOrMore | None = None  # the groups that the words of `pairs` join, by their place
    pairs: list[TwoOrMore] = []
    other_pairs: list[TwoOrMore] = []
    names: list[TwoOrMore] = []
    one_way: list[Pair] = []
    keep: list[Entry] = []
    leave_whole: list[Entry] = []
    english: bool = False
    people: PeopleLists | None = None
    groups: dict[Entry, list[Entry]] = {}

    def members(self) -> dict[str, list[str]]:
        """Each group's words: its own list, and if it is a side, its word of each pair."""
        members: dict[str, list[str]] = {}
        for place, side in enumerate(self.sides or ()):
            members.setdefault(side, []).extend(pair[place] for pair in self.pairs)
        for group, words in self.groups.items():
            members.setdefault(group, []).extend(words)
        return members


def read_word_lists(path: Path) -> WordLists:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(
            f"{path}: a lexicon may have at most {MAX_FILE_BYTES:,} bytes. Shorten it."
        )
    values = read_toml(path, _EXAMPLE)
    # TOML gives a table every key below it, so these would quietly become groups.
    for key in WordLists.model_fields.keys() - {"english", "people"}:
        if isinstance(groups := values.get("groups"), dict) and key in groups:
            raise InputError(f"{path}: Move `{key}` above [groups], or rename that group.")
    lists = validated(WordLists, values, str(path))
    try:
        _check(lists)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return lists


def _check(lists: WordLists) -> None:
    """Raises InputError if the lists do not fit together, such as a triple among pairs."""
    size = len(lists.sides) if lists.sides else 2
    people = lists.people or PeopleLists()
    for key, pairs in {
        "pairs": lists.pairs,
        "other_pairs": lists.other_pairs,
        "names": lists.names,
        "people.titles": people.titles,
    }.items():
        if odd := next((pair for pair in pairs if len(pair) != size), None):
            raise InputError(
                f"{key} cannot be {odd}: it needs {size} words. Give one word for each of `sides`."
            )
    check_subset_names(lists.sides or ())
    if lists.people and not lists.sides:
        raise InputError("[people] needs `sides`. Name them at the top of the file.")
    for side in people.fixed.keys() - set(lists.sides or ()):
        raise unknown("side under people.fixed,", side, lists.sides or ())
    members = lists.members()
    if not (members or lists.pairs or lists.other_pairs or lists.names or lists.one_way):
        raise InputError(f"It has no groups and no pairs. {_EXAMPLE}")
    if len(members) > MAX_GROUPS:
        raise InputError(f"It may have at most {MAX_GROUPS} groups. Merge or remove some.")
    check_subset_names(members)
    for group, words in members.items():
        if not words:
            raise InputError(f"The group '{group}' has no words. Add some, or remove it.")
