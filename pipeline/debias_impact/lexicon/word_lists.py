"""What a lexicon file may say."""

import tomllib
from pathlib import Path
from typing import Annotated

from pydantic import Field, StringConstraints, ValidationError

from debias_impact.errors import InputError
from debias_impact.study.settings import Section

Entry = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Pair = Annotated[list[Entry], Field(min_length=2, max_length=2)]


class WordLists(Section):
    sides: Pair | None = None  # the groups that the first and second words of `pairs` join
    pairs: list[Pair] = []
    names: list[Pair] = []
    keep: list[Entry] = []
    groups: dict[Entry, list[Entry]] = {}

    def members(self) -> dict[str, list[str]]:
        members = {
            side: [pair[place] for pair in self.pairs]
            for place, side in enumerate(self.sides or ())
        }
        for group, words in self.groups.items():
            members[group] = members.get(group, []) + words
        return members


def read_word_lists(path: Path) -> WordLists:
    try:
        return WordLists.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except (UnicodeDecodeError, tomllib.TOMLDecodeError, ValidationError) as error:
        raise InputError(f"{path}: {error}") from error
