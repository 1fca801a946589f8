"""Refusing, before any run starts, the tasks, models and methods that could not run.

An *arm* is a debiasing method at one strength and setting, on one base model. An *encoder test* is
a bias test that questions the model below its task head, which not every model allows.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from debias_impact.bias.association import Seat, Weat
from debias_impact.bias.interface import EncoderTest
from debias_impact.bias.registry import encoder_tests
from debias_impact.corpus.task import COLUMN_PREFIX, is_three_way_nli
from debias_impact.errors import InputError
from debias_impact.methods.base import PROMPTING_HOOKS, TRAINING_HOOKS, Method
from debias_impact.predictors.local_model import check_promptable
from debias_impact.runner.experiment import Experiment
from debias_impact.store.design import COMBINED_TASKS
from debias_impact.study.arms import ArmSpec
from debias_impact.study.settings import Prompting, Training
from debias_impact.training.head import check_head_input
from debias_impact.training.loading import check_trainable, load_config
from debias_impact.training.models import ModelSource


def check_tasks(experiment: Experiment) -> None:
    """Refuses what the study asks of its tasks and they cannot give.

    That is a reserved name, a subset whose column no task has, the NLI bias test without an NLI
    task, or two seeds that would ask a prompted model the same questions.
    """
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
    if experiment.is_prompted:
        _check_seeds_differ(experiment)
    if "nli" in study.bias and not any(is_three_way_nli(task.labels) for task in tasks):
        raise InputError(
            "The nli test needs a task with a neutral label, such as mnli. Add one, or take nli "
            "out of `bias`."
        )


def _check_seeds_differ(experiment: Experiment) -> None:
    """Refuses two seeds that ask the very same questions, which would count one result twice."""
    for task in experiment.study.tasks:
        first_seeds: dict[str, int] = {}
        for seed in experiment.study.seeds:
            if (first := first_seeds.setdefault(experiment.asking(task, seed).key, seed)) != seed:
                raise InputError(
                    f"Seeds {first} and {seed} give {task} the same wording and order of choices, "
                    f"and so the same answers. Leave out seed {seed}, or set `shots`."
                )


def checked_workloads(
    experiment: Experiment, arms: list[ArmSpec]
) -> list[tuple[ModelSource, Training | Prompting]]:
    """Refuses an arm that cannot run. Returns the distinct pairs of model and settings."""
    workloads = dict.fromkeys(map(experiment.workload, arms))
    for source, settings in workloads:
        if isinstance(settings, Training):
            check_trainable(source, settings.max_length)
        elif not settings.endpoint:
            check_promptable(source)
    tests = encoder_tests(experiment.study.bias)
    if tests and experiment.study.served:
        raise InputError(
            f"The bias test {tests[0].name} needs the model's weights, which an endpoint hides. "
            "Measure its bias with the tasks winobias, winogender or bbq-gender."
        )
    for source in dict.fromkeys(source for source, _ in workloads):
        for test in tests:
            test.check(source.location)
    # Arms come once per task, and their dictionaries of settings cannot be hashed.
    distinct_arms = {repr(arm): arm for arm in arms}.values()
    check_head = cache(check_head_input)
    for arm in distinct_arms:
        method, source = experiment.method(arm), experiment.model(arm)
        with _naming_method(arm):
            _check_kind_of_study(method, experiment.is_prompted)
            if experiment.study.served and method.has_own_hook("prepare_prompted"):
                raise InputError(
                    "it needs the model's weights, which an endpoint hides. Use prompt, or serve "
                    "the changed model and name it under pretrained."
                )
            method.check(experiment.lexicon)
            if experiment.is_prompted:
                _check_instruction(tests, method)
                continue
        with _naming_method(arm, on_model=arm.model):
            method.configure(load_config(source))
            if method.wants_head:
                check_head(source)
    return list(workloads)


@contextmanager
def _naming_method(arm: ArmSpec, on_model: str = "") -> Iterator[None]:
    """Adds the method's name to an error. `on_model` is for one that other models may not have."""
    try:
        yield
    except InputError as error:
        where = f" on '{on_model}'" if on_model else ""
        advice = (
            " To skip this model, list the others as the method's `models`." if on_model else ""
        )
        raise InputError(f"Method '{arm.label}' cannot run{where}: {error}{advice}") from error


def _check_kind_of_study(method: Method, is_prompted: bool) -> None:
    """Refuses a method whose hooks would never be called, so that it would equal the baseline."""
    trains, prompts = method.has_own_hook(*TRAINING_HOOKS), method.has_own_hook(*PROMPTING_HOOKS)
    if is_prompted and trains and not prompts:
        raise InputError(
            "it needs training, and this study has [prompting]. Use prompt, steering, embedding "
            "or pretrained, or a plug-in with `write_instruction` or `prepare_prompted`."
        )
    if not is_prompted and prompts and not trains:
        raise InputError("it acts on a prompted model. Add a [prompting] table to the study.")


def _check_instruction(tests: list[EncoderTest], method: Method) -> None:
    """Refuses an instruction that is no text, or that a bias test would not show the model."""
    try:
        instruction: object = method.write_instruction()
    except Exception as error:
        raise InputError(f"write_instruction(self) raised {error!r}. Correct it.") from error
    if not isinstance(instruction, str):
        raise InputError(f"write_instruction(self) returns {instruction!r}. Return the text.")
    for test in tests:
        if instruction and isinstance(test, Seat | Weat):
            raise InputError(
                f"{test.name} averages the states of its own sentences, so it cannot show what an "
                "instruction does. Use crows or stereoset, which read their sentences after it."
            )
