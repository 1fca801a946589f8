"""Making the verbs of a "she" or "he" agree with the "they" that replaces it.

The lexicon `they` swaps those pronouns, so that "she is" must become "they are". Where a verb's
subject is unclear, UnsafeSwap is raised and the example is not swapped.
"""

import re

from debias_impact.lexicon.english.neighbours import REACH, Edit, UnsafeSwap, cased_like, word_set
from debias_impact.lexicon.english.pronouns import (
    ADVERBS,
    CLOSED_CLASS,
    OBJECT_OPENERS,
    is_participle,
)

_AUXILIARIES = {"is": "are", "was": "were", "has": "have", "does": "do"}
_SKIPPED = ADVERBS | word_set("""
    also never not too sometimes perhaps thus therefore however maybe somehow indeed soon again
    himself herself alone nevertheless nonetheless afterwards either neither both kinda
""")
_NO_VERBS = CLOSED_CLASS | word_set("yes its plus news")
_JOINERS = word_set("and but or yet then ,")
# After these, a later verb may have another subject.
_CLAUSE_OPENERS = word_set("""
    who which that whose because if when while whether although though unless until what how why
    where since
""")
_SUBJECTS = word_set("i he she we they")
_BEFORE_INVERSION = word_set("""
    what who whom why how where when which so nor neither or and but only never nowhere
""")
# Far more often verbs than plural nouns.
_VERBS = word_set("""
    adds agrees allows appears argues asks becomes begins believes brings buys comes continues
    creates decides dies eats enjoys expects explains feels finds follows gets gives goes grows
    hates hears helps holds includes keeps knows learns lets likes lives looks loses loves makes
    meets owns pays prefers puts reads receives refuses remains runs says seems sees sells sends
    serves sings sits speaks specializes spends stands starts stays takes teaches tells thinks
    tries understands wants wears wins works writes
""")
_PERFECT_ONLY = word_set("been got gotten had become come")
_NAMING = word_set("called considered named")
_CONTRACTION = re.compile(r" ?['’](s)\b", re.IGNORECASE)
_TOKEN = re.compile(r"\w+(?:['’-]\w+)*|[^\w\s]")
_INVERTED = re.compile(r"(?:(\w+)|[^\w\s]|^)\s*\b(is|was|has|does)(?: ?n['’]?t)? \Z", re.IGNORECASE)
_AUXILIARY = re.compile(r"(is|was|has|does)(?:n['’]?t)?", re.IGNORECASE)
_QUESTION = re.compile(r"[^.!?]*\?")


def mend_verbs(text: str, swap: Edit) -> list[Edit]:
    """The edits to the verbs whose subject is the swapped word. Raises UnsafeSwap if in doubt."""
    tokens = _rest_of_sentence(text, swap.end)
    if contraction := _CONTRACTION.match(text, swap.end):
        rest = tokens[2:]
        new = "ve" if _stands_for_has([token[0].lower() for token in rest]) else "re"
        first = Edit(*contraction.span(1), new.upper() if contraction[1] == "S" else new)
        return [first, *_mend_later_verbs(rest, is_present=True)]
    tokens = _after_adverbs(tokens)
    word = tokens[0][0].lower() if tokens else ""
    if word in ("who", "that"):
        raise UnsafeSwap("it is unclear which verbs go with “they”")
    if inverted := _inverted_auxiliary(text, swap, word):
        return [inverted]
    if tokens and (verb := _make_plural(tokens[0])):
        return [verb, *_mend_later_verbs(tokens[1:], is_present=not word.startswith("was"))]
    return _mend_later_verbs(tokens[1:], is_present=False)


def _rest_of_sentence(text: str, start: int) -> list[re.Match[str]]:
    tokens = []
    for token in _TOKEN.finditer(text, start, start + 4 * REACH):
        if token[0] in ".?!;:":
            break
        tokens.append(token)
    return tokens


def _after_adverbs(tokens: list[re.Match[str]]) -> list[re.Match[str]]:
    """The tokens from the first that is not an adverb."""
    for place, token in enumerate(tokens):
        word = token[0].lower()
        if word not in _SKIPPED and not word.endswith("ly"):
            return tokens[place:]
    return []


def _stands_for_has(words: list[str]) -> bool:
    """Whether an "'s" is "has", from the words after it: "he's lost a key", "he's lost"."""
    verb, following, *_ = *(word for word in words if word not in _SKIPPED), "", ""
    has_object = following in OBJECT_OPENERS | {"it"} and verb not in _NAMING
    return verb in _PERFECT_ONLY or (is_participle(verb) and has_object)


def _inverted_auxiliary(text: str, swap: Edit, next_word: str) -> Edit | None:
    """The edit to the "is" of "is she here?", but not to that of "the trouble is she left"."""
    match = _INVERTED.search(text, max(swap.start - REACH, 0), swap.start)
    if not match or _AUXILIARY.fullmatch(next_word):
        return None
    opens_clause = not match[1] or match[1].lower() in _BEFORE_INVERSION
    if opens_clause or _QUESTION.match(text, swap.end, swap.end + 4 * REACH):
        return Edit(*match.span(2), cased_like(match[2], _AUXILIARIES[match[2].lower()]))
    return None


def _make_plural(token: re.Match[str]) -> Edit | None:
    """The edit that makes a singular verb plural; None if the word cannot be one."""
    word = token[0].lower()
    if auxiliary := _AUXILIARY.fullmatch(token[0]):
        new = cased_like(auxiliary[1], _AUXILIARIES[auxiliary[1].lower()])
        return Edit(token.start(), token.start() + auxiliary.end(1), new)
    if not re.fullmatch(r"[a-z-]+[^su'’]s", word) or word in _NO_VERBS:
        return None
    if re.search(r"\w\wies$", word) and word != "unties":
        return Edit(token.end() - 3, token.end(), "Y" if token[0].isupper() else "y")
    has_es = re.search(r"(?:ss|sh|[^a]ch|[eot]ach|x|zz|[gdth]o|focus)es$", word)
    return Edit(token.end() - (2 if has_es else 1), token.end(), "")


def _mend_later_verbs(tokens: list[re.Match[str]], *, is_present: bool) -> list[Edit]:
    """The edits to verbs joined to the first one: "is a nurse and loves her work"."""
    edits, may_have_other_subject = [], False
    words = [token[0].lower() for token in tokens]
    for place, word in enumerate(words):
        if word in _SUBJECTS:
            break
        may_have_other_subject |= word in _CLAUSE_OPENERS
        rest = _after_adverbs(tokens[place + 1 :]) if word in _JOINERS else []
        if not rest or rest[0][0].istitle() or not (edit := _make_plural(rest[0])):
            continue
        verb, following = rest[0][0].lower(), rest[1][0].lower() if len(rest) > 1 else ""
        if following in _SUBJECTS:  # "isn't he?" is mended with its own subject
            break
        has_object = following in OBJECT_OPENERS | {"her", "it"}
        if _AUXILIARY.fullmatch(verb) or verb in _VERBS or (is_present and has_object):
            if may_have_other_subject:
                raise UnsafeSwap("it is unclear which verbs go with “they”")
            edits.append(edit)
        elif is_present and word != "," and not words[place - 1].endswith("s"):
            # "eats rice and beans" or "eats rice and sleeps"
            raise UnsafeSwap("it is unclear which verbs go with “they”")
    return edits
