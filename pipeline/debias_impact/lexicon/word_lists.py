"""What a lexicon file may say."""

import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints, ValidationError, field_validator

from debias_impact.errors import InputError, unknown
from debias_impact.study.settings import Section

MAX_FILE_BYTES = 1_000_000
MAX_GROUPS = 100
_RESERVED_NAMES = ("all", "none")
_EXAMPLE = 'A lexicon has pairs = [["old", "young"]] and then, under [groups], age = ["old"].'

Entry = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
Pair = Annotated[list[Entry], Field(min_length=2, max_length=2)]


class WordLists(BaseModel):
    model_config = Section.model_config

    sides: Pair | None = None  # the groups that the first and second words of `pairs` join
    pairs: list[Pair] = []
    names: list[Pair] = []
    keep: list[Entry] = []
    groups: dict[Entry, list[Entry]] = Field(default={}, max_length=MAX_GROUPS)

    @field_validator("groups", mode="before")
    @classmethod
    def _holds_no_stray_key(cls, groups: object) -> object:
        # TOML gives a table every key below it, so these would quietly become groups.
        for key in cls.model_fields:
            if isinstance(groups, dict) and key in groups:
                raise InputError(f"Move `{key}` above [groups], or give that group another name.")
        return groups

    def members(self) -> dict[str, list[str]]:
        members: dict[str, list[str]] = {}
        for place, side in enumerate(self.sides or ()):
            members.setdefault(side, []).extend(pair[place] for pair in self.pairs)
        for group, words in self.groups.items():
            members.setdefault(group, []).extend(words)
        return members


def read_word_lists(path: Path) -> WordLists:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"A lexicon may have at most {MAX_FILE_BYTES:,} bytes. Shorten it.")
        lists = WordLists.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
        _check(lists)
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not TOML: {error}. {_EXAMPLE}") from error
    except ValidationError as error:
        raise InputError(f"{path}: {_explain(error)}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return lists


def check_subset_names(names: Iterable[str], taken: Iterable[str] = ()) -> None:
    """Names that differ only in case clash too: readers and SQL would not tell them apart."""
    used = {name.casefold() for name in (*_RESERVED_NAMES, *taken)}
    for name in names:
        if not name.strip() or "=" in name:
            raise InputError(f"A subset's name may not be blank or hold '='. Rename '{name}'.")
        if name.strip().casefold() in used:
            raise InputError(f"There is already a subset called '{name}'. Choose another name.")
        used.add(name.strip().casefold())


def _check(lists: WordLists) -> None:
    members = lists.members()
    if not (members or lists.pairs or lists.names):
        raise InputError(f"It has no groups and no pairs. {_EXAMPLE}")
    check_subset_names(members)
    for group, words in members.items():
        if not words:
            raise InputError(f"The group '{group}' has no words. Add some, or remove it.")


def _explain(error: ValidationError) -> str:
    first = error.errors()[0]
    if first["type"] == "extra_forbidden":
        return str(unknown("key", str(first["loc"][0]), WordLists.model_fields))
    place = " ".join(f"item {part + 1}" if isinstance(part, int) else part for part in first["loc"])
    return f"{place}: {first['msg']}. {_EXAMPLE}"
