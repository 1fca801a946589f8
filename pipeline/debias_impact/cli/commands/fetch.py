"""`fetch`: downloads the models and data that a study file names, so that it can run offline."""

from typing import Annotated

import typer

from debias_impact.cli.printing import say


def command(
    study: Annotated[str, typer.Argument(help="A study file, or the name of a shipped study.")],
) -> None:
    """Download a study's models and data, for compute nodes with no network."""
    from debias_impact.paths import data_folder
    from debias_impact.study.file import read_study

    file = read_study(study)
    from debias_impact.runner.experiment import Experiment
    from debias_impact.runner.planning import plan_study

    # Planning reads every input, and so downloads those that are missing.
    for model in plan_study(Experiment(file)).models:
        say(f"{model.name} is in {model.folder}")
    say(f"Its data is in {data_folder()}. The study can now run with no network.")
