"""Loading a lexicon: the word lists that define subsets of examples and counterfactual swaps.

A *group* is a list of words, and the examples that hold one of them form a subset. The *sides* are
the groups that are swapped and compared, such as female and male. A word's *partner* is what
replaces it in a swap, as in counterfactual data augmentation. A *shipped* lexicon is one that the
product knows by name, as opposed to a user's TOML file.
"""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from functools import cache, cached_property
from itertools import chain, combinations
from pathlib import Path

from debias_impact.errors import InputError, unknown
from debias_impact.files import digest
from debias_impact.lexicon import bias_bench, kaneko
from debias_impact.lexicon.english.people import People
from debias_impact.lexicon.patterns import entry_key
from debias_impact.lexicon.word_lists import PeopleLists, WordLists, read_word_lists
from debias_impact.paths import data_folder, expand_home, shipped

# Part of the id of every run that swaps. Raise it with any change to what the swapper writes.
SWAPPER_VERSION = 2
GENDERS = ("female", "male")
# Each shipped lexicon, with the files that it downloads into the data folder.
_DOWNLOADS = {
    "builtin": [],
    "kaneko": kaneko.FILES,
    "they": [],
    "race": [bias_bench.FILE],
    "religion": [bias_bench.FILE],
}
SHIPPED_LEXICONS = tuple(_DOWNLOADS)


@dataclass(frozen=True, repr=False)
class Lexicon:
    """A lexicon, ready for matching and swapping.

    An *entry* is a word or a phrase. Its *key* is its normal spelling, in lower case and with plain
    spaces and apostrophes.
    """

    name: str
    groups: dict[str, frozenset[str]]
    substring_groups: dict[str, frozenset[str]]  # the same, plus entries such as "mr."
    sides: tuple[str, ...]  # the groups that methods and measures compare: none, or two or more
    contrasts: tuple[tuple[str, str], ...]  # two entries that differ only in their side
    partners: dict[str, str]  # entry key -> what replaces it; itself for a phrase to keep
    exact_case: dict[str, str]  # entry key -> the only spelling of it that counts
    leave_whole: frozenset[str]  # a row that holds one of these is not swapped
    is_english: bool  # articles and apostrophes are mended
    people: People | None  # if set, words inside proper names are not swapped
    version: int = SWAPPER_VERSION

    @property
    def is_own(self) -> bool:
        """Whether the lexicon comes from a user's file."""
        return self.name not in SHIPPED_LEXICONS

    @property
    def is_binary_gender(self) -> bool:
        return sorted(self.sides) == sorted(GENDERS)

    @cached_property
    def swappable(self) -> frozenset[str]:
        """The entries that may be replaced."""
        replaced = frozenset(key for key, partner in self.partners.items() if partner != key)
        return replaced.union(self.people.titles if self.people else ())

    @cached_property
    def watched(self) -> frozenset[str]:
        """Every entry that the swapper looks for."""
        fixed = self.people.fixed if self.people else ()
        return self.swappable.union(self.partners, self.leave_whole, fixed)

    @property
    def swap_key(self) -> str:
        """A hash for run ids, which is the same for any two lexicons that swap every text alike."""
        if self.version == 1:
            return digest(self.partners, self.exact_case, self.version)
        people = asdict(self.people).values() if self.people else ()
        rules = [sorted(v) if isinstance(v, frozenset) else v for v in (self.leave_whole, *people)]
        return digest(self.partners, self.exact_case, rules, self.is_english, self.version)


def load_lexicon(name_or_path: str, base: Path = Path()) -> Lexicon:
    """One of SHIPPED_LEXICONS, or a TOML file, whose path may be relative to `base`."""
    if name_or_path in SHIPPED_LEXICONS:
        return _load_shipped(name_or_path)
    path = base / expand_home(name_or_path)
    if not path.is_file():
        if path.suffix or path.is_dir():
            raise InputError(f"There is no lexicon file at {path}. Check the path.")
        raise unknown("lexicon", name_or_path, [*SHIPPED_LEXICONS, "the path of a TOML file"])
    # An edited copy of builtin.toml must not pass for the original; ':' parts stored names.
    name = path.stem.replace(":", "-")
    return _build(f"own-{name}" if name in SHIPPED_LEXICONS else name, read_word_lists(path))


def lexicon_at_hand(name: str) -> Lexicon | None:
    """The shipped lexicon of that name, if it loads without a download.

    For names read from results, which may be someone else's: a name is never taken for a path.
    """
    if name not in _DOWNLOADS:
        return None
    is_present = all((data_folder() / file).is_file() for file in _DOWNLOADS[name])
    return _load_shipped(name) if is_present else None


def lexicon_that_swapped(name: str, swap_key: str | None) -> Lexicon | None:
    """The shipped lexicon that swaps exactly as it did for stored results, if one is at hand."""
    if not (lexicon := lexicon_at_hand(name)):
        return None
    # Swapper version 1 did not mend articles or apostrophes, and is otherwise the same.
    candidates = lexicon, replace(lexicon, version=1, is_english=False)
    return next((candidate for candidate in candidates if candidate.swap_key == swap_key), None)


def _load_shipped(name: str) -> Lexicon:
    if not _DOWNLOADS[name]:
        return _load_packaged(name)
    if name != "kaneko":
        return _build(name, bias_bench.bias_bench_lists(name))
    published = _build(name, kaneko.kaneko_lists())
    # A word is a run of letters, so its few entries with "." or "_" match only as substrings.
    words = {
        group: frozenset(filter(str.isalpha, entries))
        for group, entries in published.groups.items()
    }
    return replace(published, groups=words)


@cache
def _load_packaged(name: str) -> Lexicon:
    """Loads a lexicon whose TOML file is installed with the product."""
    return _build(name, read_word_lists(shipped("data", "lexicons", f"{name}.toml")))


def _build(name: str, lists: WordLists) -> Lexicon:
    """Indexes a lexicon file's lists by entry key.

    A word that is listed more than once keeps its first partner, in the order `keep`, `one_way`,
    `other_pairs`, `pairs`, `names`.
    """
    partners = {entry_key(phrase): entry_key(phrase) for phrase in lists.keep}
    for word, partner in [*lists.one_way, *_next_in_turn([*lists.other_pairs, *lists.pairs])]:
        partners.setdefault(entry_key(word), partner)
    names = []
    for word, partner in _next_in_turn(lists.names):
        if entry_key(word) not in partners:
            partners[entry_key(word)] = partner
            names.append(word)
    if lists.people:
        names += chain(*lists.people.fixed.values())
    groups = {group: _keys(words) for group, words in lists.members().items()}
    pairs = (pair for words in [*lists.pairs, *lists.one_way] for pair in combinations(words, 2))
    return Lexicon(
        name=name,
        groups=groups,
        substring_groups=groups,
        sides=tuple(lists.sides or (GENDERS if groups.keys() >= set(GENDERS) else ())),
        contrasts=tuple(dict.fromkeys(pair for pair in pairs if pair[0] != pair[1])),
        partners=partners,
        exact_case={entry_key(word): word for word in names if word != word.lower()},
        leave_whole=_keys(lists.leave_whole),
        is_english=lists.english,
        people=_build_people(lists, lists.people) if lists.people else None,
    )


def _build_people(lists: WordLists, people: PeopleLists) -> People:
    """Gathers the names and titles that the rules for English proper names need."""
    side_of = {
        entry_key(word): side
        for words in [*lists.pairs, *lists.other_pairs, *lists.names, *people.titles]
        for side, word in zip(lists.sides or (), words, strict=True)
    }
    side_of |= {entry_key(name): side for side, names in people.fixed.items() for name in names}
    return People(
        first_names=_keys(chain(*lists.names)),
        also_surnames=_keys(people.also_surnames),
        common_surnames=_keys(people.common_surnames),
        unisex=_keys(people.unisex),
        # Reversed, so that a title's first partner is the one that stays.
        titles={entry_key(title): new for title, new in reversed(_next_in_turn(people.titles))},
        fixed=_keys(chain(*people.fixed.values())),
        side_of=side_of,
    )


def _keys(entries: Iterable[str]) -> frozenset[str]:
    return frozenset(map(entry_key, entries))


def _next_in_turn(pairs: list[list[str]]) -> list[list[str]]:
    """Each word with the one after it in its pair or triple, and the last with the first."""
    return [
        [word, words[(place + 1) % len(words)]]
        for words in pairs
        for place, word in enumerate(words)
    ]
