"""`swap`: copies standard input with a lexicon's words swapped, such as "he" for "she".

A *lexicon* is a set of word lists, with the pairs of words that replace each other. A line that a
swap would damage is copied unchanged.
"""

import sys
from typing import Annotated

import typer

from debias_impact.errors import InputError

LexiconOption = Annotated[
    str,
    typer.Option(help="The word lists: builtin, kaneko, they, race, religion, or a lexicon file."),
]


def command(lexicon: LexiconOption = "builtin") -> None:
    """Swap the gendered words, or another lexicon's, in each line of standard input."""
    from debias_impact.lexicon.english.neighbours import UnsafeSwap
    from debias_impact.lexicon.lexicon import load_lexicon
    from debias_impact.lexicon.swapping import swap_together

    loaded = load_lexicon(lexicon)
    if not loaded.partners:
        raise InputError(f"{lexicon} has nothing to swap. Give it `pairs`.")
    left_whole = []
    # As bytes, so that line endings pass through and the locale has no say.
    for number, line in enumerate(sys.stdin.buffer, start=1):
        try:
            text = line.decode()
        except UnicodeDecodeError as error:
            raise InputError(f"Line {number} is not UTF-8 text. Save it as UTF-8.") from error
        try:
            (text,) = swap_together([text], loaded)
        except UnsafeSwap as reason:
            left_whole.append(f"line {number}: {reason}")
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()
    if left_whole:
        typer.echo(
            f"Lines left whole, since a swap would damage them: {len(left_whole):,}. The first is "
            f"{left_whole[0]}.",
            err=True,
        )
