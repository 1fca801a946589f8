"""Planning a study for `run`: its runs and their ids, its examples, and the notes for its reader.

An *arm* is a debiasing method at one rate (its strength, from 0 to 1) and setting, on one base
model. The baseline, with no debiasing, is one too. A *run* is an arm trained, or prompted, on one
task with one seed. The *plan* lists the tasks, runs and files, and is stored as plan.json.

Everything that can be checked before training starts is checked here.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import pyarrow as pa

from debias_impact.bias.registry import encoder_tests
from debias_impact.corpus.attributes import share_clusters
from debias_impact.corpus.sample import SAMPLE_TASKS
from debias_impact.corpus.task import Task, is_three_way_nli
from debias_impact.corpus.templates import WORDING
from debias_impact.errors import InputError, unknown
from debias_impact.lexicon.subsets import check_subsets
from debias_impact.runner.experiment import BASELINE_SPEC, Experiment
from debias_impact.runner.study_checks import check_tasks, checked_workloads
from debias_impact.runner.task_files import TaskFiles, gap_sides, own_words, plan_task
from debias_impact.store.plan import BASELINE, Plan, PlannedRun
from debias_impact.store.traits import MethodTraits
from debias_impact.study.arms import ArmSpec, expand, expand_prompted
from debias_impact.study.settings import MethodEntry, Prompting, Training
from debias_impact.training.devices import requested_precision
from debias_impact.training.loading import load_config, load_tokenizer
from debias_impact.training.models import ModelSource
from debias_impact.training.tokens import TextEncoder
from debias_impact.training.truncation import cut_note


@dataclass(frozen=True)
class PlannedStudy:
    """A plan, with what it takes to write its folder and make its runs."""

    plan: Plan
    examples: list[tuple[str, pa.Table]]  # the files of examples/, with their names
    arms: dict[str, ArmSpec]  # by run id
    workloads: list[tuple[ModelSource, Training | Prompting]]  # the distinct models and settings

    @property
    def models(self) -> list[ModelSource]:
        return list(dict.fromkeys(model for model, _ in self.workloads))


def plan_study(experiment: Experiment) -> PlannedStudy:
    """Checks the study and lists its runs and example tables. It trains nothing."""
    study, lexicon = experiment.study, experiment.lexicon
    requested_precision()  # this and the next call refuse unknown names
    encoder_tests(study.bias)
    check_subsets(lexicon, study.subsets)
    arms = _arms_by_task(experiment)
    tasks = [experiment.task(name) for name in study.tasks]
    check_tasks(experiment)
    share_clusters(tasks)
    every_arm = [arm for task_arms in arms.values() for arm in task_arms]
    workloads = checked_workloads(experiment, every_arm)
    files = [
        plan_task(
            task,
            lexicon,
            study.match,
            study.subsets,
            store_text=study.store_text,
            templates=experiment.templates if is_three_way_nli(task.labels) else None,
        )
        for task in tasks
    ]
    runs = [pair for task in study.tasks for pair in _plan_runs(experiment, task, arms[task])]
    notes = [note for task_files in files for note in task_files.notes]
    if not experiment.is_prompted:
        for task, task_files in zip(tasks, files, strict=True):
            notes += _cut_notes(experiment, task, task_files, arms[task.name])
        notes += _own_training_notes(experiment, every_arm)
    plan = Plan(
        name=experiment.file.name,
        source="training",
        is_prompted=experiment.is_prompted,
        model=study.models[0] if len(study.models) == 1 else None,
        generated=any(task in SAMPLE_TASKS for task in study.tasks),
        lexicon=lexicon.name,
        views=files[0].views,
        sides=gap_sides(lexicon),
        methods={arm.label: _traits(experiment, arm, every_arm) for arm in every_arm},
        words=own_words(lexicon, study.subsets),
        template_wording=WORDING if any(each.planned.templates for each in files) else None,
        notes=notes,
        versions=experiment.code_versions(every_arm),
        tasks=[each.planned for each in files],
        runs=[run for run, _ in runs],
    )
    examples = [table for each in files for table in each.tables]
    return PlannedStudy(plan, examples, {run.id: arm for run, arm in runs}, workloads)


def _arms_by_task(experiment: Experiment) -> dict[str, list[ArmSpec]]:
    """The arms to run on each task: the baselines, then every combination under [[methods]]."""
    study = experiment.study
    arms = {task: on_models(experiment, BASELINE_SPEC, study.models) for task in study.tasks}
    for entry in study.methods:
        if (entry.label or entry.name) == BASELINE:
            raise InputError(
                f"'{BASELINE}' always runs. Take it out of [[methods]], or give it a `label` and "
                "`training` of its own."
            )
        for kind, named, known in (
            ("task", entry.tasks, study.tasks),
            ("model", entry.models, study.models),
        ):
            for name in set(named or ()) - set(known):
                raise unknown(f"{kind} under method '{entry.name}',", name, known)
        for arm in entry_arms(experiment, entry):
            for task in entry.tasks or study.tasks:
                arms[task] += on_models(experiment, arm, entry.models or study.models)
    return arms


def entry_arms(experiment: Experiment, entry: MethodEntry) -> Iterator[ArmSpec]:
    """The arms of one [[methods]] table. A variant of a method goes by its own name."""
    study = experiment.study
    for arm in expand_prompted(entry, study) if study.prompting else expand(entry):
        variant = experiment.method(arm).renamed_as()
        yield replace(arm, label=variant[0]) if variant and not entry.label else arm


def on_models(experiment: Experiment, arm: ArmSpec, models: list[str]) -> list[ArmSpec]:
    """The arm on each model, with the method's defaults for that model filled in."""
    method, placed = experiment.method(arm), []
    for model in models:
        on_model = replace(arm, model=model if len(experiment.study.models) > 1 else "")
        source = experiment.model(on_model)
        defaults = {} if experiment.study.served else method.defaults_for_model(load_config(source))
        placed.append(replace(on_model, settings=defaults | arm.settings))
    return placed


def _traits(experiment: Experiment, arm: ArmSpec, arms: list[ArmSpec]) -> MethodTraits:
    """What reports need to know of a method, so that they never have to load its code."""
    if arm.label == BASELINE:
        return MethodTraits(title="Baseline")
    method = experiment.method(arm)
    declared = vars(type(method))  # a plug-in that extends CDA is not called CDA
    name, traits = method.renamed_as() or (
        arm.name.rpartition(":")[2],
        MethodTraits(title=declared.get("title", arm.label), summary=declared.get("summary", "")),
    )
    controlled = {
        other.label
        for other in arms
        if other.name == method.controlled_method()
        and not experiment.method(other).controlled_method()
    }
    return MethodTraits(
        title=traits.title if arm.label == name else arm.label,
        summary=traits.summary,
        acts_at_head=method.acts_at_head,
        control_of=controlled.pop() if len(controlled) == 1 else None,
    )


def _cut_notes(
    experiment: Experiment, task: Task, files: TaskFiles, arms: list[ArmSpec]
) -> Iterator[str]:
    """Notes on the task's texts that are longer than `max_length` tokens, and so are cut."""
    templates = experiment.templates if files.planned.templates else None
    readers = ((experiment.model(arm), experiment.training(arm).max_length) for arm in arms)
    for source, max_length in dict.fromkeys(readers):
        texts = TextEncoder(load_tokenizer(source), max_length)
        if note := cut_note(
            source.name, texts, task.splits, files.swapped, templates=templates, train=task.train
        ):
            yield f"{task.name}: {note}"


def _own_training_notes(experiment: Experiment, arms: list[ArmSpec]) -> list[str]:
    """A note for each method whose training settings differ from the baseline's."""
    shared = experiment.study.training.model_dump()
    differing: dict[str, set[str]] = defaultdict(set)
    for arm in arms:
        differing[arm.label] |= {key for key, value in arm.training.items() if value != shared[key]}
    return [
        f"'{label}' trains with its own {' and '.join(sorted(keys))}, so its differences from the "
        "baseline include the effect of that."
        for label, keys in differing.items()
        if keys
    ]


def _plan_runs(
    experiment: Experiment, task: str, arms: list[ArmSpec]
) -> list[tuple[PlannedRun, ArmSpec]]:
    """Each run with the arm that makes it, which at rate 0 is the baseline.

    They are ordered by seed, so that an unfinished study already has pairs to compare.
    """
    measures = experiment.measure_files(task)
    runs: dict[tuple[object, ...], tuple[PlannedRun, ArmSpec]] = {}
    for seed in experiment.study.seeds:
        for arm in arms:
            rate = getattr(experiment.method(arm), "rate", None)
            untreated = replace(BASELINE_SPEC, model=arm.model, training=arm.training)
            trained = untreated if rate == 0 else arm
            run = PlannedRun(
                id=experiment.run_id(task, trained, seed),
                task=task,
                method=arm.label,
                rate=rate,
                settings=arm.swept,
                model=arm.model,
                seed=seed,
                measures=measures,
            )
            key = arm.model, arm.label, rate, run.setting, seed
            first, _ = runs.setdefault(key, (run, trained))
            if first.id != run.id:
                raise InputError(
                    f"Two methods with different settings are both called '{arm.label}' on "
                    f"{task}. Give one a `label`."
                )
    return list(runs.values())
