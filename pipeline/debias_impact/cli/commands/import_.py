"""`import`: makes a study folder from files of predictions by systems that ran elsewhere.

`table`, `check`, `export` and the app then read that folder like any other study's.
"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from debias_impact.cli import outside_options
from debias_impact.cli.commands.swap import LexiconOption
from debias_impact.cli.printing import say

Command = outside_options.SeveralColumnsCommand
Direction = Annotated[
    list[str] | None,
    typer.Option(
        metavar="METRIC",
        help="A metric in a log that does not say which way it points.",
    ),
]


def command(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="[NAME=]PATH...",
            help="Tables, .npy logits, or logs of lm-evaluation-harness or Inspect. NAME= says "
            "that one holds one system.",
        ),
    ],
    out: outside_options.Out,
    id_column: outside_options.Id = None,
    text: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN...", help="The text column, or two for pairs."),
    ] = None,
    label: Annotated[str | None, typer.Option(metavar="COLUMN", help="The label column.")] = None,
    prediction: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="The answers or scores; repeat it for each system."),
    ] = None,
    swapped: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="The answers on swapped text, one per --prediction."),
    ] = None,
    method: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column that names each row's system.")
    ] = None,
    baseline: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The system to compare with. Default: `baseline`, else the first.",
        ),
    ] = None,
    labels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Labels, texts and groups, joined by id.")
    ] = None,
    benchmark: Annotated[
        Literal["bbq"] | None,
        typer.Option(help="The rows are this benchmark's own, and each answer names a choice."),
    ] = None,
    group: outside_options.Group = None,
    intersect: outside_options.Intersect = False,
    cluster: outside_options.Cluster = None,
    ignore_column: outside_options.IgnoreColumn = None,
    threshold: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[NAME=]T",
            help="Scores from T up answer the positive class: every system's, or those of NAME.",
        ),
    ] = None,
    label_threshold: Annotated[
        float | None,
        typer.Option(
            metavar="T",
            help="Fractional labels and groups from T up are positive. Default: 0.5 wherever "
            "scores are cut.",
        ),
    ] = None,
    positive: outside_options.Positive = None,
    lexicon: LexiconOption = "builtin",
    subset_words: outside_options.SubsetWords = None,
    subset_column: outside_options.SubsetColumn = None,
    metric: outside_options.Metric = None,
    kind: Annotated[
        Literal["classification", "regression"] | None,
        typer.Option(help="Default: regression if any label is a fraction."),
    ] = None,
    label_map: outside_options.LabelMap = None,
    allow_invalid: Annotated[
        bool,
        typer.Option(
            "--allow-invalid",
            help="Count blank answers and failed samples as wrong, and go on even if most answers "
            "name no label.",
        ),
    ] = False,
    unlabelled: outside_options.Unlabelled = None,
    all_labelled: outside_options.AllLabelled = False,
    all_swapped: Annotated[
        bool,
        typer.Option("--all-swapped", help="Every text that has a swapped answer was changed."),
    ] = False,
    higher_is_better: Direction = None,
    lower_is_better: Direction = None,
    store_text: outside_options.StoreText = True,
) -> None:
    """Take in predictions made elsewhere, in the files that you have."""
    from debias_impact.corpus.attributes import Roles
    from debias_impact.corpus.labels import parse_label_map
    from debias_impact.corpus.predictions.options import ImportOptions, Source, parse_thresholds
    from debias_impact.runner.importing import import_predictions
    from debias_impact.runner.outside_study import Destination

    every_threshold, system_thresholds = parse_thresholds(threshold or ())
    options = ImportOptions(
        id=id_column,
        texts=text or (),
        label=label,
        method=method,
        predictions=prediction or (),
        swapped=swapped or (),
        roles=Roles(group or (), subset_column or (), cluster, ignore_column or (), intersect),
        benchmark=benchmark,
        labels_file=labels,
        baseline=baseline,
        kind=kind,
        metric=metric,
        label_map=parse_label_map(label_map or ()),
        positive=positive,
        threshold=every_threshold,
        system_thresholds=system_thresholds,
        label_threshold=label_threshold,
        unlabelled=unlabelled or (),
        all_labelled=all_labelled,
        all_swapped=all_swapped,
        allow_invalid=allow_invalid,
        higher_is_better=higher_is_better or (),
        lower_is_better=lower_is_better or (),
    )
    to = Destination(
        out, lexicon, outside_options.parse_subset_words(subset_words or ()), store_text
    )
    advice = import_predictions(list(map(Source.parse, files)), to, options)
    outside_options.show_results(out)
    for sentence in advice:
        say(sentence)
