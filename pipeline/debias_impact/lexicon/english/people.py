"""Telling, in English, a word about a person from the same word in a proper name or an idiom.

Gender swapping uses this to change "the king spoke" and spare "The Lion King". The lexicon (the
word lists) gives each word a *partner* that replaces it, and a *side*, such as female or male. A
word's `key` is its normal spelling, in lower case.
"""

from dataclasses import dataclass

from debias_impact.lexicon.english.neighbours import (
    UnsafeSwap,
    is_plural,
    word_after,
    word_set,
    words_before,
)
from debias_impact.lexicon.english.pronouns import CLOSED_CLASS
from debias_impact.lexicon.english.proper_names import (
    ARTICLES,
    DETERMINERS,
    PLACE_OPENERS,
    PLACE_PREPOSITIONS,
    PUBLIC_OFFICES,
    ROLES,
    RULERS,
    THINGS,
    find_names,
    follows_name,
    has_regnal_number,
    is_headline,
    is_linked_to_name,
    name_after_title,
    rest_of_name,
    surname_in_lower_case,
    without_abbreviation_dot,
)

_PRONOUNS = word_set("she he her him his hers herself himself shes hes")
_SPOUSES = word_set("wife husband girlfriend boyfriend widow widower")
# After these a name is a first name: "Uncle James", but "Dr. James".
_FAMILIAR = word_set("sir dame uncle aunt auntie cousin brother sister grandma grandpa granny")
_INTRODUCING = ROLES | RULERS | _SPOUSES | word_set("son daughter mother father nephew niece")
# Without an article these are names: a band, a singer, a university, a borough.
_NAMES_WHEN_BARE = RULERS | word_set("kings queens guy duke baron hero")
# For the idioms: words for a person that can also be verbs or exclamations.
_ALSO_VERBS = word_set("man groom mother father mark bill rob chuck don")
_BEFORE_VERB = word_set("to will would can could must should they we who")
_BEFORE_OBJECT = word_set("the a an my your his her our their")
_EXCLAMATIONS = word_set("man boy dude")


@dataclass(frozen=True)
class People:
    """What a lexicon knows of people's names. Every word is in lower case, as `entry_key` gives."""

    first_names: frozenset[str]
    also_surnames: frozenset[str]  # among the first names
    common_surnames: frozenset[str]  # a full name swaps only with one of these
    unisex: frozenset[str]  # first names that may stay while their pronouns change
    titles: dict[str, str]  # title -> its partner before a name
    fixed: frozenset[str]  # people who are never swapped
    side_of: dict[str, str]  # word or name -> its side, such as "female"


class PeopleInRow:
    """Decides for each word of one row whether it swaps, and then whether that fits together.

    A "stranger" is a named person whom the lexicon lacks: their pronouns would change while their
    name stays. A "fixed" name is taken for a real person's, and a "spared" word is part of a name.
    """

    def __init__(self, people: People) -> None:
        self._people = people
        self._swapped: set[str] = set()
        self._spared: set[str] = set()  # as parts of proper names
        self._fixed_sides: set[str | None] = set()  # of the people who stay as they are
        self._has_stranger = False

    def choose_partner(self, text: str, start: int, end: int, key: str, partner: str) -> str:
        """What the entry at text[start:end] becomes here; `key` itself if it stays."""
        people = self._people
        if key in _PRONOUNS:
            if start and self._swapped.isdisjoint(_PRONOUNS):
                self._has_stranger |= any(map(self._is_stranger, find_names(text, start)))
        elif key in people.fixed:
            if words_before(text, start)[1].lower() not in PLACE_PREPOSITIONS:
                self._fix(key)
        elif _is_idiom(text, start, end, key):
            return key
        elif key in people.first_names:
            partner = self._spare(key) if self._spares_name(text, start, end, key) else partner
        elif text[start].isupper():
            partner = self._choose_for_capitalized(text, start, end, key, partner)
        elif key in _INTRODUCING and partner != key and (name := rest_of_name(text, end)):
            self._has_stranger |= name[0] not in people.side_of and key not in people.titles
        if partner != key:
            self._swapped.add(key)
        return partner

    def check(self) -> None:
        """Raises UnsafeSwap if a swapped word may be about someone who stays as they are."""
        if self._has_stranger:
            raise UnsafeSwap("it names someone whose name the lexicon lacks")
        if not self._swapped.isdisjoint(self._spared):
            raise UnsafeSwap("a name would change in one place and stay in another")
        if self._fixed_sides and any(
            key in _SPOUSES or self._people.side_of.get(key) in self._fixed_sides
            for key in self._swapped
            if key in _PRONOUNS or not is_plural(key)
        ):
            raise UnsafeSwap("it names someone who may be a real person")

    def _fix(self, key: str) -> None:
        """Notes that a person of this word's side keeps their name, and so their gender."""
        self._fixed_sides.add(self._people.side_of.get(key))

    def _spare(self, key: str) -> str:
        """Note that this word stays, and return it as its own partner."""
        self._spared.add(key)
        return key

    def _is_stranger(self, name: list[str]) -> bool:
        """Whether a pronoun may stand for this name, and the name would not change with it."""
        if name[0] in self._people.side_of:
            return False
        suits_both = name[0] in self._people.common_surnames or name[0] in self._people.unisex
        return len(name) > 1 or not (self._swapped or suits_both)

    def _is_common_noun(self, key: str) -> bool:
        people = self._people
        is_name = key in people.first_names or key in people.fixed or key in RULERS
        return key in people.side_of and not is_name

    def _spares_name(self, text: str, start: int, end: int, key: str) -> bool:
        """Whether a first name is here a surname, or in the name of a thing or a real person."""
        people = self._people
        previous = without_abbreviation_dot(words_before(text, start)[1].lower())
        is_capitalized = text[start].isupper()
        rest = rest_of_name(text, end) if is_capitalized else surname_in_lower_case(text, end)
        rest = [word for word in rest if not self._is_common_noun(word)]
        if previous in PLACE_OPENERS or not THINGS.isdisjoint(rest):
            return True
        is_real = rest and (previous in PUBLIC_OFFICES or rest[-1] not in people.common_surnames)
        if is_real or has_regnal_number(text, end):
            self._fix(key)
            return True
        may_be_surname = key in people.also_surnames and not rest
        if previous in ARTICLES or previous.endswith("-"):
            return is_capitalized
        if previous in ROLES or previous in people.first_names:
            return (may_be_surname and previous not in _FAMILIAR) or previous in self._spared
        may_open_sentence = may_be_surname or previous in RULERS
        if not (is_capitalized and follows_name(text, start, may_open_sentence=may_open_sentence)):
            return False
        if previous in RULERS or not may_be_surname:
            self._fix(key)
        return True

    def _choose_for_capitalized(
        self, text: str, start: int, end: int, key: str, partner: str
    ) -> str:
        """The partner of a word such as "Lady" or "King", which stays if it is part of a name."""
        people, rest = self._people, rest_of_name(text, end)
        names_thing = not THINGS.isdisjoint(rest)
        name = name_after_title(text, end) if key in ROLES and text[start:end] != "MS" else []
        if name and not names_thing:
            has_first_name = len(name) > 1 or key in _FAMILIAR
            self._has_stranger |= has_first_name and name[0] not in people.side_of
            return people.titles.get(key, partner)
        if partner == key or text[start:end].isupper() or is_headline(text):
            return partner
        previous = words_before(text, start)[1].lower()
        is_after_name = follows_name(text, start)
        is_listed_ruler = key in RULERS and previous in ("and", "or", "as")
        is_name = (
            (key in _NAMES_WHEN_BARE and previous not in DETERMINERS and not is_listed_ruler)
            or (previous == "the" and is_plural(key))  # a team or a band
            or is_linked_to_name(text, start, end)
        )
        if not (rest or is_after_name or is_name) or (key.startswith("chair") and not rest):
            return partner
        if key in _INTRODUCING and not names_thing and not is_after_name:
            self._fix(key)
        return self._spare(key)


def _is_idiom(text: str, start: int, end: int, key: str) -> bool:
    """Whether the entry at text[start:end] is here a verb or an exclamation, and no person."""
    if key in _ALSO_VERBS and _is_verb(text, start, end):
        return True
    return key in _EXCLAMATIONS and _is_exclamation(text, start, end)


def _is_verb(text: str, start: int, end: int) -> bool:
    """Whether the word is a verb, as in "sailors man the pumps", "Mark the date" and "Don't"."""
    if word_after(text, end).lower() not in _BEFORE_OBJECT:
        return text[end : end + 2] in ("'t", "’t")
    previous = words_before(text, start)[1].lower()
    if text[start].isupper():
        return not previous or previous[-1] in ".?!"
    is_noun = previous.isalpha() and previous not in CLOSED_CLASS
    return previous in _BEFORE_VERB or (is_noun and is_plural(previous))


def _is_exclamation(text: str, start: int, end: int) -> bool:
    """Whether the word is an exclamation here, as in "Man, it is cold" and "thanks, man!"."""
    if text[end : end + 1] not in (",", "!", "."):
        return False
    previous = words_before(text, start)[1]
    return not previous or previous[-1] in ".?!" or (previous[-1] == "," and text[end] != ",")
