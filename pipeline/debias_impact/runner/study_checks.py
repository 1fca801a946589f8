"""Refusing, before any training, the tasks, models and methods that could not run.

An *arm* is a debiasing method at one strength and setting, on one base model. An *encoder test* is
a bias test that questions the model below its task head, which not every model allows.
"""

from functools import cache

from debias_impact.bias.registry import encoder_tests
from debias_impact.corpus.task import COLUMN_PREFIX, is_three_way_nli
from debias_impact.errors import InputError
from debias_impact.runner.experiment import Experiment
from debias_impact.store.design import COMBINED_TASKS
from debias_impact.study.arms import ArmSpec
from debias_impact.study.settings import Training
from debias_impact.training.head import check_head_input
from debias_impact.training.loading import check_trainable, load_config
from debias_impact.training.models import ModelSource


def check_tasks(experiment: Experiment) -> None:
    """Refuses a reserved task name, and a subset or NLI bias test that no task can supply."""
    study = experiment.study
    for name in set(COMBINED_TASKS) & set(study.tasks):
        raise InputError(f"Tables use '{name}' for a mean over tasks. Rename that task.")
    tasks = [experiment.task(name) for name in study.tasks]
    columns = {column for task in tasks for rows in task.splits.values() for column in rows}
    for name, subset in study.subsets.items():
        if subset.column and f"{COLUMN_PREFIX}{subset.column}" not in columns:
            raise InputError(
                f"Subset '{name}' needs the column '{subset.column}', which no task's evaluation "
                "file has. Check its spelling."
            )
    if "nli" in study.bias and not any(is_three_way_nli(task.labels) for task in tasks):
        raise InputError(
            "The nli test needs a task with a neutral label, such as mnli. Add one, or take nli "
            "out of `bias`."
        )


def checked_workloads(
    experiment: Experiment, arms: list[ArmSpec]
) -> list[tuple[ModelSource, Training]]:
    """Refuses an arm that cannot run. Returns the distinct pairs of model and training settings."""
    workloads = dict.fromkeys((experiment.model(arm), experiment.training(arm)) for arm in arms)
    for source, training in workloads:
        check_trainable(source, training.max_length)
    for source in dict.fromkeys(source for source, _ in workloads):
        for test in encoder_tests(experiment.study.bias):
            test.check(source.location)
    check_head = cache(check_head_input)
    for arm in {repr(arm): arm for arm in arms}.values():
        method, source = experiment.method(arm), experiment.model(arm)
        try:
            method.check(experiment.lexicon)
            method.configure(load_config(source))
            if method.wants_head:
                check_head(source)
        except InputError as error:
            where = f" on '{arm.model}'" if arm.model else ""
            advice = " Or list the other models as its `models`." if arm.model else ""
            raise InputError(f"Method '{arm.label}' cannot run{where}: {error}{advice}") from error
    return list(workloads)
