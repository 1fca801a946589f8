"""A lexicon: the groups of words that define subsets, and the pairs that swap."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

from debias_impact.errors import InputError, unknown
from debias_impact.files import digest
from debias_impact.lexicon.kaneko import kaneko_lists
from debias_impact.lexicon.patterns import entry_key
from debias_impact.lexicon.word_lists import WordLists, read_word_lists
from debias_impact.paths import shipped

# Part of the id of every run that swaps. Raise it with any change to what the swapper writes.
SWAPPER_VERSION = 1
SHIPPED_LEXICONS = ("builtin", "kaneko")


@dataclass(frozen=True)
class Lexicon:
    name: str
    groups: dict[str, frozenset[str]]
    substring_groups: dict[str, frozenset[str]]  # the same, with entries that are not words
    partners: dict[str, str]  # entry key -> what replaces it; itself for a phrase to keep
    exact_case: dict[str, str]  # entry key -> the only spelling of it that swaps
    is_own: bool

    @cached_property
    def swappable(self) -> frozenset[str]:
        return frozenset(self.partners)

    @cached_property
    def swap_key(self) -> str:
        return digest(self.partners, self.exact_case, SWAPPER_VERSION)


def load_lexicon(name_or_path: str, base: Path = Path()) -> Lexicon:
    """`builtin`, `kaneko`, or a TOML file, whose path may be relative to `base`."""
    if name_or_path == "builtin":
        return _builtin()
    if name_or_path == "kaneko":
        # A word is a run of letters, so its few entries with "." or "_" match only as substrings.
        published = _lexicon("kaneko", kaneko_lists())
        words = {
            name: frozenset(filter(str.isalpha, entries))
            for name, entries in published.groups.items()
        }
        return replace(published, groups=words)
    path = base / Path(name_or_path).expanduser()
    if not path.is_file():
        if path.suffix or path.is_dir():
            raise InputError(f"There is no lexicon file at {path}. Check the path.")
        raise unknown("lexicon", name_or_path, [*SHIPPED_LEXICONS, "the path of a TOML file"])
    # An edited copy of builtin.toml must not pass for the original; ':' parts stored names.
    name = path.stem.replace(":", "-")
    return _lexicon(f"own-{name}" if name in SHIPPED_LEXICONS else name, read_word_lists(path))


@cache
def _builtin() -> Lexicon:
    return _lexicon("builtin", read_word_lists(shipped("data", "lexicons", "builtin.toml")))


def _lexicon(name: str, lists: WordLists) -> Lexicon:
    partners = {entry_key(phrase): entry_key(phrase) for phrase in lists.keep}
    exact_case = {}
    for pairs in (lists.pairs, lists.names):
        for first, second in pairs:
            for word, partner in ((first, second), (second, first)):
                if (key := entry_key(word)) not in partners:
                    partners[key] = partner
                    if pairs is lists.names and word != word.lower():
                        exact_case[key] = word
    groups = {group: frozenset(map(entry_key, words)) for group, words in lists.members().items()}
    return Lexicon(name, groups, groups, partners, exact_case, is_own=name not in SHIPPED_LEXICONS)
