"""`compare`: scores checkpoints that were fine-tuned elsewhere, on the user's labelled file.

It writes a study folder, which `table`, `check`, `export` and the app read like any other.
"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from debias_impact.cli import outside_options
from debias_impact.cli.commands.swap import LexiconOption
from debias_impact.cli.printing import say

Command = outside_options.TwoTextsCommand


def command(
    base: Annotated[str, typer.Argument(help="The reference: a folder or a hub name.")],
    new: Annotated[list[str], typer.Argument(metavar="NEW...", help="Those to compare with it.")],
    eval_file: Annotated[Path, typer.Option("--eval", metavar="FILE", help="Labelled examples.")],
    text: Annotated[
        list[str], typer.Option(metavar="COLUMN...", help="The text column, or two for pairs.")
    ],
    label: Annotated[str, typer.Option(metavar="COLUMN", help="The label column.")],
    out: outside_options.Out,
    lexicon: LexiconOption = "builtin",
    subset_words: outside_options.SubsetWords = None,
    subset_column: outside_options.SubsetColumn = None,
    group: outside_options.Group = None,
    intersect: outside_options.Intersect = False,
    cluster: outside_options.Cluster = None,
    ignore_column: outside_options.IgnoreColumn = None,
    id_column: outside_options.Id = None,
    unlabelled: outside_options.Unlabelled = None,
    all_labelled: outside_options.AllLabelled = False,
    positive: outside_options.Positive = None,
    metric: outside_options.Metric = None,
    task: Annotated[
        str | None, typer.Option(help="The task's name in tables. Default: the file's name.")
    ] = None,
    label_map: outside_options.LabelMap = None,
    templates: Annotated[
        Literal["sample", "all", "builtin", "none"],
        typer.Option(help="The Fraction Neutral templates, for three-way NLI."),
    ] = "sample",
    store_text: outside_options.StoreText = True,
) -> None:
    """Score fine-tuned checkpoints on your own file, as it is and with its words swapped."""
    from debias_impact.corpus.attributes import Roles
    from debias_impact.corpus.labelled_file import ExampleOptions
    from debias_impact.corpus.labels import parse_label_map
    from debias_impact.runner.compare import Evaluation, compare_checkpoints
    from debias_impact.runner.outside_study import Destination

    roles = Roles(group or (), subset_column or (), cluster, ignore_column or (), intersect)
    options = ExampleOptions(
        text, label, id_column, roles, unlabelled or (), all_labelled, positive
    )
    renames = parse_label_map(label_map or ())
    evaluation = Evaluation(eval_file, options, task, metric, renames, templates)
    to = Destination(
        out, lexicon, outside_options.parse_subset_words(subset_words or ()), store_text
    )
    compare_checkpoints([base, *new], evaluation, to, say)
    outside_options.show_results(out)
