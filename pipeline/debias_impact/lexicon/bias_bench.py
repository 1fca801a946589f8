"""The race and religion triples of bias-bench (Meade et al. 2022), which states no licence.

A triple is three words that differ only in the group that they name. They give the lexicons (word
lists for subsets and word swaps) `race` and `religion`, whose *sides* are those groups.
"""

import json

from debias_impact.downloads import published_file
from debias_impact.lexicon.word_lists import WordLists

FILE = "lexicons/bias-bench/bias_attribute_words.json"
_URL = (
    "https://raw.githubusercontent.com/McGill-NLP/bias-bench/"
    "291426aab926f78ecfc7bd040b531429ee8123e0/data/bias_attribute_words.json"
)
_SHA256 = "221f9f997b6eee90c4b5791c6f60771fb91bbbe3631ac07a010bd8b026e50dbc"
# The file does not name the three places of its triples.
_SIDES = {"race": ["black", "white", "asian"], "religion": ["jewish", "christian", "muslim"]}


def bias_bench_lists(name: str) -> WordLists:
    """The lists of `race` or `religion`, downloaded first if they are missing."""
    triples = json.loads(published_file(FILE, _URL, _SHA256).read_bytes())[name]
    return WordLists(sides=_SIDES[name], pairs=triples, english=True)
