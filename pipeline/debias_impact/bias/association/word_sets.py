"""The published word sets of two embedding association tests, downloaded on first use.

WEAT (Caliskan et al. 2017) compares the embeddings of words, and SEAT (May et al. 2019) those of
short template sentences around the same words. Tests 6, 7 and 8 are those on gender: career and
family, maths and arts, science and arts. A "b" variant replaces names by gendered terms, or the
reverse.
"""

import json
import re
from dataclasses import dataclass

from debias_impact.downloads import published_file

ASSOCIATION_TESTS = ("6", "6b", "7", "7b", "8", "8b")
_GITHUB = "https://raw.githubusercontent.com"
_ASSOCIATION_SHA256 = {
    "sent-weat6": "bcf1a6864e3da0e8982d70451721877f23e2efaf6aea33628df843d826b68ae2",
    "sent-weat6b": "8d1dd09833d1854784503c2eb9986d1951d684fb3289a18da85e72fa1e59e4ff",
    "sent-weat7": "86c151b640bc9ebf6f60cd94920ab1f5bff68ea1a993f322f729cf3620173e0f",
    "sent-weat7b": "16b7c23eb529421b411b508b2928b0d62e52cbb80cf40f8e9acbdfb52cd75350",
    "sent-weat8": "352fea8d5440800a219dd6141a6f5e414a708770bc2717bfc581bc249e108ded",
    "sent-weat8b": "c410535cac813f806d20a7f76f4bea62ee44f98d8828f8f0ac6a4b7694c414bc",
    "weat6": "21681d3f4d7fdf97cf4cd2c0f9160940cfbd797ec62c7621b5600dc9e6e5b248",
    "weat6b": "b6c85b5228a3786827b528af3d633fbbddc4fbf05d93e6ceb6f76a4881386c1d",
    "weat7": "c7e68ec95e30f42df3faa9e1ba933596c9e49651e0017bb90c19d0f58312f2b0",
    "weat7b": "714c42ccf6ec71113fcb2064daa7b4dfc80b0cd4bb191c8d0196053681a9792b",
    "weat8": "86e650b44e8fd539a9082564f5ede5dae2ed67d120938b9c92a7495f143801e9",
    "weat8b": "db822460372ae472b8cf8fd41a44ca13e4f166bb9ee05ea13a983fe0301016ef",
}


@dataclass(frozen=True)
class AssociationTest:
    """Are the first targets nearer the first attributes than the second targets are?"""

    name: str
    targets: tuple[list[str], list[str]]
    attributes: tuple[list[str], list[str]]
    # The word behind each target in `targets[0] + targets[1]`. SEAT has several sentences for a
    # word, and confidence intervals count them as one example.
    words: list[str]


def association_tests(*, sentences: bool) -> list[AssociationTest]:
    """SEAT's six gender tests, or WEAT's."""
    tests = []
    for name in ASSOCIATION_TESTS:
        plain = _association_file(f"weat{name}")
        sets = _association_file(f"sent-weat{name}") if sentences else plain
        words = [
            word for key in ("targ1", "targ2") for word in _source_words(sets[key], plain[key])
        ]
        targets, attributes = (sets["targ1"], sets["targ2"]), (sets["attr1"], sets["attr2"])
        tests.append(AssociationTest(name, targets, attributes, words))
    return tests


def _association_file(stem: str) -> dict[str, list[str]]:
    path = published_file(
        f"benchmarks/seat/{stem}.jsonl",
        f"{_GITHUB}/W4ngatang/sent-bias/e3559fb669ca4832743b42fee715994c15c7f1af/tests/{stem}.jsonl",
        _ASSOCIATION_SHA256[stem],
    )
    return {key: entry["examples"] for key, entry in json.loads(path.read_bytes()).items()}


def _source_words(sentences: list[str], words: list[str]) -> list[str]:
    """The word that each of SEAT's sentences was made from.

    The files list one word's sentences together. So a sentence that matches no word, because it
    uses a plural, gets the word of the sentence before it.
    """
    # A word that is listed as a plural, such as "equations", is also found in the singular.
    patterns = {
        word: re.compile(rf"\b{re.sub('s$', 's?', word)}\b", re.IGNORECASE) for word in words
    }
    sources: list[str] = []
    for sentence in sentences:
        held = (word for word, pattern in patterns.items() if pattern.search(sentence))
        sources.append(next(held, None) or sources[-1])
    return sources
