"""Mending the English around a swapped word: "a" or "an" before it, and an apostrophe after.

A swap replaces a word by its counterpart in another group. "An earl" must then become "a countess",
and "the men's" may become "the ladies'".
"""

import re

from debias_impact.lexicon.english.neighbours import REACH, Edit, cased_like

_ARTICLE = re.compile(r"(?<![\w'’-])(an?) \Z", re.IGNORECASE)
_VOWEL_SOUND = re.compile(r"(?!eu|uni|us[eu]|one\b)[aeiou]|heir|hono|hour", re.IGNORECASE)
_BARE_APOSTROPHE = re.compile(r"['’](?= \w)")
_APOSTROPHE_S = re.compile(r"['’]s\b", re.IGNORECASE)
_OPEN_QUOTE = re.compile(r"(?<!\w)['\u2018`]\w[^'’]*\Z")


def mend_around(text: str, swap: Edit) -> list[Edit]:
    """The edits that keep the swapped word's article and possessive right."""
    edits = []
    if text[swap.start - 2 : swap.start] in ("a ", "A ", "n ", "N "):
        edits += _mend_article(text, swap)
    if text[swap.end : swap.end + 1] in ("'", "’"):
        edits += _mend_possessive(text, swap)
    return edits


def _mend_article(text: str, swap: Edit) -> list[Edit]:
    """The edit between "a" and "an", if the swap changes whether a vowel sound comes first."""
    takes_an = bool(_VOWEL_SOUND.match(swap.new))
    if takes_an == bool(_VOWEL_SOUND.match(text, swap.start)):
        return []
    article = _ARTICLE.search(text, max(swap.start - 3, 0), swap.start)
    if not article:
        return []
    is_shouted = article[1].isupper() and swap.new.isupper()
    new = "an" if takes_an else "a"
    return [Edit(*article.span(1), new.upper() if is_shouted else cased_like(article[1], new))]


def _mend_possessive(text: str, swap: Edit) -> list[Edit]:
    """The edit that drops or adds a possessive's "s", as between "men's" and "ladies'"."""
    old, new, after = text[swap.start : swap.end].lower(), swap.new.lower(), swap.end + 1
    if old.endswith("men") and new.endswith("s") and _APOSTROPHE_S.match(text, swap.end):
        return [Edit(after, after + 1, "")]
    needs_s = old.endswith("s") and not new.endswith("s") and _BARE_APOSTROPHE.match(text, swap.end)
    if needs_s and not _OPEN_QUOTE.search(text, max(swap.start - REACH, 0), swap.end):
        return [Edit(after, after, "S" if swap.new.isupper() else "s")]
    return []
