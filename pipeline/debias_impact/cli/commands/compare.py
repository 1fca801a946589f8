"""`compare`: scores classifiers or prompted language models on a labelled file or on benchmarks.

It writes a study folder, which `table`, `check`, `export` and the app read like any other.
"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from debias_impact.cli import outside_options
from debias_impact.cli.commands.swap import LexiconOption
from debias_impact.cli.printing import say
from debias_impact.errors import InputError

Command = outside_options.SeveralColumnsCommand


def command(
    base: Annotated[str, typer.Argument(help="The reference: a folder or a hub name.")],
    new: Annotated[list[str], typer.Argument(metavar="NEW...", help="Those to compare with it.")],
    out: outside_options.Out,
    eval_file: Annotated[
        Path | None, typer.Option("--eval", metavar="FILE", help="Labelled examples.")
    ] = None,
    text: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN...", help="The text column, or two for pairs."),
    ] = None,
    label: Annotated[str | None, typer.Option(metavar="COLUMN", help="The label column.")] = None,
    task: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="A benchmark for prompted models, such as winobias, bbq-age or rte; may be "
            "repeated. With --eval, the task's name in tables, by default the file's.",
        ),
    ] = None,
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
    label_map: outside_options.LabelMap = None,
    templates: Annotated[
        Literal["sample", "all", "builtin", "none"],
        typer.Option(help="The Fraction Neutral templates, for three-way NLI."),
    ] = "sample",
    store_text: outside_options.StoreText = True,
    choices: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN...",
            help="For a prompted model: each row's own choices. Default: the labels' names.",
        ),
    ] = None,
    question: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="For a prompted model: what to ask of every row."),
    ] = None,
    label_is: Annotated[
        Literal["text", "letter", "number from 0", "number from 1", "column"] | None,
        typer.Option(
            help="How a label names one of --choices, if the file leaves that open.",
        ),
    ] = None,
    seeds: outside_options.Seeds = None,
    max_eval_rows: outside_options.MaxEvalRows = None,
    shots: Annotated[
        int | None,
        typer.Option(
            min=0, max=100, help="For a prompted model: solved examples before a question."
        ),
    ] = None,
) -> None:
    """Score classifiers or prompted language models, on examples as they are and swapped."""
    from debias_impact.corpus.attributes import Roles
    from debias_impact.corpus.labelled_file import ExampleOptions
    from debias_impact.corpus.labels import parse_label_map
    from debias_impact.runner.compare import Evaluation, PromptOptions, compare_models
    from debias_impact.runner.outside_study import Destination

    about_file = {
        "--text": text,
        "--label": label,
        "--subset-column": subset_column,
        "--group": group,
        "--intersect": intersect,
        "--cluster": cluster,
        "--ignore-column": ignore_column,
        "--id": id_column,
        "--unlabelled": unlabelled,
        "--all-labelled": all_labelled,
        "--positive": positive,
        "--metric": metric,
        "--label-map": label_map,
        "--choices": choices,
        "--question": question,
        "--label-is": label_is,
    }
    evaluation, tasks = None, tuple(task or ())
    if eval_file:
        if not (text and label):
            raise InputError(f"Name the columns of {eval_file} with --text and --label.")
        if len(tasks) > 1:
            raise InputError("With --eval, --task is the name of that file's task. Give it once.")
        roles = Roles(group or (), subset_column or (), cluster, ignore_column or (), intersect)
        options = ExampleOptions(
            text, label, id_column, roles, unlabelled or (), all_labelled, positive, choices or ()
        )
        renames = parse_label_map(label_map or ())
        evaluation = Evaluation(eval_file, options, next(iter(tasks), None), metric, renames)
    elif given := [option for option, value in about_file.items() if value not in (None, False)]:
        raise InputError(f"{given[0]} describes your own file. Name it with --eval FILE.")
    elif not tasks:
        raise InputError(
            "Say what to score the models on: your own file with --eval FILE, or a benchmark for "
            "prompted models, as in --task winobias."
        )
    benchmarks = () if eval_file else tasks
    prompting = PromptOptions(benchmarks, question, label_is, seeds, max_eval_rows, shots)
    to = Destination(
        out, lexicon, outside_options.parse_subset_words(subset_words or ()), store_text
    )
    compare_models([base, *new], evaluation, prompting, templates, to, say)
    outside_options.show_results(out)
