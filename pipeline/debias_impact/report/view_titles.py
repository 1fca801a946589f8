"""What a lexicon and its matching are called. Light to import, since `subsets` opens no study."""

MATCHINGS = {"word": "whole words", "substring": "substrings"}


def view_title(view: str) -> str:
    lexicon, _, match = view.rpartition("/")
    return f"{lexicon} lexicon, {MATCHINGS.get(match, match)}"
