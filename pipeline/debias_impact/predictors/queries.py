"""Fill-in-the-blank questions for a masked language model, as token ids.

StereoSet and the app use them to score a word in a sentence. Making them needs no torch.
"""

from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np


class Query(NamedTuple):
    """How likely is `target` at `position`, where `ids` has a mask token?"""

    ids: tuple[int, ...]
    position: int
    target: int


def filler_queries(tokenizer: Any, context: str, filler: str, blank: str = "BLANK") -> list[Query]:
    """The queries whose log-probabilities sum to that of `filler` in the blank of `context`.

    There is one per subword piece of the filler, with its earlier pieces shown and its later ones
    absent. The pieces are those of the whole sentence, since a word is cut differently after a
    space or before a suffix. Two blanks are revealed in step, so that neither gives the other away.
    """
    parts = context.split(blank)
    encoded = tokenizer(filler.join(parts), return_offsets_mapping=True)
    ids = encoded["input_ids"]
    starts, ends = np.array(encoded["offset_mapping"]).T
    blanks = [
        np.flatnonzero((starts < end) & (ends > end - len(filler))).tolist()
        for end in accumulate(len(part) + len(filler) for part in parts[:-1])
    ]
    queries = []
    for step in range(max(map(len, blanks), default=0)):
        masked = [pieces[step] for pieces in blanks if step < len(pieces)]
        absent = {piece for pieces in blanks for piece in pieces[step + 1 :]}
        kept = [piece for piece in range(len(ids)) if piece not in absent]
        shown = tuple(tokenizer.mask_token_id if piece in masked else ids[piece] for piece in kept)
        queries += [Query(shown, kept.index(piece), ids[piece]) for piece in masked]
    return queries
