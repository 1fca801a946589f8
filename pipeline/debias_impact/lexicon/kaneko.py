"""The female, male and occupation word lists of Kaneko and Bollegala (2021), MIT licence.

They make the lexicon `kaneko`, which picks out subsets of examples and swaps gendered words. The
paper that this project reproduces uses them.
"""

from debias_impact.downloads import published_file
from debias_impact.lexicon.word_lists import WordLists

_URL = (
    "https://raw.githubusercontent.com/kanekomasahiro/context-debias/"
    "e8cd379f7a2e77f9cc4f2822add67fa568690c96/data/"
)
_FOLDER = "lexicons/context-debias"
_LISTS = {
    "female": ("female.txt", "5f0803f056de3fbc459589bce26272d3c5453112a3a625fb8ee99c0fbbed5b35"),
    "male": ("male.txt", "d431679ce3ef4134647e22cb5fd89e8dbee3f04636f1c7cbae5f28a369acf60f"),
    "occupation": (
        "stereotype.txt",
        "60e7e6f4caa6d586b32cc57ec1add7aefc35e78c30414ed17c8609d35b31fbbc",
    ),
}
FILES = [f"{_FOLDER}/{name}" for name, _ in _LISTS.values()]
# Swapping must not write these slips into the data. The subsets use the lists as published.
_RESPELT = {
    "adultor": "adulterer",
    "adultors": "adulterers",
    "adultress": "adulteress",
    "adultresses": "adulteresses",
    "barnoesses": "baronesses",
    "brideprice": "bride price",
    "godess": "goddess",
    "godesses": "goddesses",
    "heros": "heroes",
    "mentleman": "gentleman",
    "seamstress'": "seamstress",
    "stailor": "tailor",
}


def kaneko_lists() -> WordLists:
    """The three lists, downloaded if missing. Female and male words pair up by position."""
    groups = {}
    for group, (name, sha256) in _LISTS.items():
        path = published_file(f"{_FOLDER}/{name}", _URL + name, sha256)
        groups[group] = path.read_text(encoding="utf-8").split()
    pairs = [
        [_RESPELT.get(word, word).replace("_", " ") for word in pair]
        for pair in zip(groups["female"], groups["male"], strict=True)
    ]
    return WordLists(pairs=pairs, groups=groups, english=True)
