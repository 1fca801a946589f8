"""`subsets`: how many of a task's scored examples each group of a lexicon has.

A *lexicon* is a set of word lists, such as female and male words. Its subsets are chosen by the
words in each example's text.
"""

from typing import Annotated, Literal

import typer

from debias_impact.cli.commands.swap import LexiconOption
from debias_impact.cli.printing import FormatOption, print_frame, say_view
from debias_impact.errors import unknown


def command(
    tasks: Annotated[
        list[str],
        typer.Argument(metavar="TASK...", help="GLUE tasks, or benchmarks such as winobias."),
    ],
    lexicon: LexiconOption = "builtin",
    match: Annotated[
        Literal["word", "substring"],
        typer.Option(help='With substring, "he" is also found in "the".'),
    ] = "word",
    format: FormatOption = "text",
) -> None:
    """Count the examples of each subset in a GLUE dev set or a benchmark."""
    import pandas as pd

    from debias_impact.corpus.glue import GLUE, load_glue
    from debias_impact.corpus.prompted_tasks import PROMPTED_TASKS, load_prompted_task
    from debias_impact.lexicon.lexicon import load_lexicon
    from debias_impact.lexicon.subsets import group_masks

    for task in tasks:  # before any download
        if task not in (*GLUE, *PROMPTED_TASKS):
            raise unknown("task", task, [*GLUE, *PROMPTED_TASKS])
    loaded = load_lexicon(lexicon)
    sizes = []
    for task in dict.fromkeys(tasks):
        whole = load_glue(task, with_train=False) if task in GLUE else load_prompted_task(task)
        for split, rows in whole.splits.items():
            masks = group_masks(rows, loaded, match)
            sizes.append((task, split, "all", len(rows)))
            sizes += [(task, split, name, int(mask.sum())) for name, mask in masks.items()]
    print_frame(pd.DataFrame(sizes, columns=["task", "split", "subset", "n"]), format)
    say_view(f"{loaded.name}/{match}")
