"""Where English proper names begin and end, judged by their capitals and their neighbours.

Gender swapping uses these rules to leave names such as "Prince of Wales" unchanged. `start` and
`end` are the offsets in `text` of the word in question.
"""

import re
from collections.abc import Iterator
from itertools import dropwhile

from debias_impact.lexicon.english.neighbours import REACH, word_after, word_set, words_before
from debias_impact.lexicon.english.pronouns import ADVERBS, CLOSED_CLASS, may_be_verb

ARTICLES = word_set("the a an")
DETERMINERS = ARTICLES | word_set("my your his her our their this that")
PUBLIC_OFFICES = word_set("""
    president senator sen governor gov rep representative justice secretary minister mayor general
    gen chancellor premier ambassador leader speaker
""")
# What may stand before a person's name, and be no part of it.
ROLES = PUBLIC_OFFICES | word_set("""
    mr mrs ms miss dr doctor prof professor judge captain capt colonel col lt sgt officer
    detective coach director chief ceo executive attorney commissioner rev reverend
    sir dame lady lord madam madame mademoiselle monsieur mister aunt auntie uncle cousin grandma
    grandpa granny chairman chairwoman spokesman spokeswoman congressman congresswoman councilman
    councilwoman actor actress brother sister duke duchess baron baroness
""")
RULERS = word_set("king queen prince princess emperor empress")
PLACE_OPENERS = word_set("""
    st saint san santa sao são fort ft lake mount mt port cape camp hurricane new north south east
    west los las united
""")
PLACE_PREPOSITIONS = word_set("in at near from into across")
THINGS = word_set("""
    academy act administration agency airlines airport army association avenue award awards bank
    bay beach boulevard bridge bros building canal castle cathedral center centre channel chapel
    church city club co college commission committee company corp corporation council county court
    cup day department falls festival forest foundation fund gallery games garden gardens group
    hall harbor highway hill hills hospital hotel house inc institute island islands journal lake
    law league library ltd magazine medal memorial mountains museum news office palace park party
    prize program project river road school show society square stadium state states station
    street temple theater theatre times tower trophy trust union university valley vineyard war
""")
# Capitalised only for opening a sentence, a heading or a quotation, or no part of a name anyway.
_OPENERS_AND_DATES = word_set("""
    will may might let dear hi hello hey oh yes thanks ask tell meet call maybe perhaps poor old
    young little i'm i've i'll i'd monday tuesday wednesday thursday friday saturday sunday
    january february march july september october november december
""")
_NO_NAMES = CLOSED_CLASS | ADVERBS | _OPENERS_AND_DATES
_ABBREVIATIONS = word_set("""
    mr. mrs. ms. dr. prof. sen. gov. rep. gen. capt. col. lt. sgt. rev. st. ft. mt.
""")
_AUXILIARIES = word_set("is was has had does did will would can could should")
_BEFORE_THING = DETERMINERS | PLACE_PREPOSITIONS

_CAPITALIZED = r"(?:[A-Z]\.|(?!I\b)[A-ZÀ-Þ][\w-]*)"
_REST_OF_NAME = re.compile(rf"(['’]s?)?(?:(?: (?:de|van|von|bin|al))?[ -]{_CAPITALIZED}){{1,6}}")
_AFTER_TITLE = re.compile(r"(?<=[Mm][RrSs]) ?\.|(?<=[Mm][Rr][Ss]) ?\.|")
_LINK = re.compile(rf"(?: (?:of|in|on|&)(?: the)?|(?<=m[ae]n)['’]s) {_CAPITALIZED}")
_REGNAL_NUMBER = re.compile(r" (?:[VX]|the [A-Z][a-z]+)\b")
_NAME = re.compile(r"[A-Z](?<![\w'’-].)[a-zß-ÿ]+\b(?!['’]t)(?: (?!I\b)[A-Z](?:\.|['’]?[\w-]+))*")
# Nationalities, creeds and apps, which are capitalised like names.
_NO_PERSON = re.compile(r"(?:[ci]an|ish|ese|ism|[Ff]acebook|[Ii]nstagram|[Aa]pp|chat|[Qq]uora)$")
# A word in lower case that a headline would have capitalised.
_PLAIN_WORD = re.compile(r"(?<![\w'’])(?!(?:an?|the|of|in|to|and|for|on|at|with|by)\b)[a-z]")
_FEWEST_HEADLINE_WORDS = 5


def without_abbreviation_dot(word: str) -> str:
    """Turns "dr." into "dr". Any other word keeps its full stop, since that ends a sentence."""
    return word[:-1] if word in _ABBREVIATIONS else word


def rest_of_name(text: str, end: int) -> list[str]:
    """The capitalised words that follow without a break, in lower case and without initials."""
    match = _REST_OF_NAME.match(text, end)
    if not match:
        return []
    words = [word for word in re.findall(r"\w\w+", match[0].lower()) if word not in _NO_NAMES]
    # A possessive ends a name, but for "Martha's Vineyard". In capitals nothing marks a surname.
    is_shouted = text[end - 2 : end].isupper() and match[0].isupper()
    needs_thing = is_shouted or (match[1] and len(words) < 3)
    return [] if needs_thing and THINGS.isdisjoint(words) else words


def surname_in_lower_case(text: str, end: int) -> list[str]:
    """The next word if, in a text without capitals, it can hardly be anything but a surname."""
    word = word_after(text, end)
    is_other_word = word in _NO_NAMES or may_be_verb(word) or word.endswith("ly")
    return [word] if word.isalpha() and not is_other_word else []


def name_after_title(text: str, end: int) -> list[str]:
    """The words of the name that a title stands before, if any; "Mr." may have its full stop."""
    full_stop = _AFTER_TITLE.match(text, end)
    return rest_of_name(text, full_stop.end() if full_stop else end)


def follows_name(text: str, start: int, *, may_open_sentence: bool = False) -> bool:
    """Whether the word before is capitalised, and for no other reason than being a name."""
    earlier, previous = words_before(text, start)
    if not previous[:1].isupper() or previous.lower() in _NO_NAMES:
        return False
    if len(previous) == 2 and previous[1] == ".":  # an initial
        return True
    if not (previous[-1].isalpha() or previous[-1] == "-") or previous.endswith(("'s", "’s")):
        return False
    opens_sentence = not earlier or earlier[-1] in ".?!:"
    return (may_open_sentence or not opens_sentence) and not is_headline(text)


def has_regnal_number(text: str, end: int) -> bool:
    """Whether a ruler's number or epithet follows, as in "Henry V" and "Alexander the Great".

    "I" does not count, since it is too often the pronoun.
    """
    return bool(_REGNAL_NUMBER.match(text, end))


def is_linked_to_name(text: str, start: int, end: int) -> bool:
    """Whether a word such as "of" joins this word to a capitalised one, making one name.

    Examples are "Prince of Wales", "Valley of the Kings" and "Dombey and Sons".
    """
    earlier, previous = words_before(text, start)
    is_link = (
        previous in ("of", "&")
        or (previous == "for" and earlier.lower() in THINGS)
        or (previous == "and" and text[start:end] == "Sons")
    )
    return (is_link and earlier.istitle()) or bool(start and _LINK.match(text, end))


def find_names(text: str, before: int) -> Iterator[list[str]]:
    """The words, in lower case, of what look like people's names shortly before a place."""
    for name in _NAME.finditer(text, max(before - 3 * REACH, 0), before):
        typed = name[0].lower().split()
        words = list(dropwhile(lambda word: word in _NO_NAMES or word in ROLES, typed))
        if not words or not THINGS.isdisjoint(words) or words[0] in PLACE_OPENERS:
            continue
        previous = words_before(text, name.start())[1].lower()
        if not _BEFORE_THING.isdisjoint([previous, typed[0]]) or is_headline(text):
            continue
        has_role = not ROLES.isdisjoint([without_abbreviation_dot(previous), *typed])
        if len(words) > 1 or not (has_role or _is_other_word(text, name, previous)):
            yield words


def _is_other_word(text: str, name: re.Match[str], previous: str) -> bool:
    """Whether a lone capitalised word is a nationality, or just opens its sentence."""
    if _NO_PERSON.search(name[0]):
        return True
    if " " in name[0] or (previous and previous[-1] not in ".?!:"):
        return False
    following = word_after(text, name.end())
    is_subject = following in _AUXILIARIES or (
        may_be_verb(following) and following not in _NO_NAMES
    )
    is_owner = text[name.end() : name.end() + 2] in ("'s", "’s")
    return name[0].endswith(("s", "ing", "ly", "ed")) or not (is_subject or is_owner)


def is_headline(text: str) -> bool:
    """Whether every word is capitalised, so that a capital is no sign of a name."""
    opening = text[: 2 * REACH]
    return opening.count(" ") >= _FEWEST_HEADLINE_WORDS - 1 and not _PLAIN_WORD.search(opening)
