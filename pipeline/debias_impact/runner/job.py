"""Making one run and writing its files, in a local worker or on a Slurm node.

A *run* is an *arm* (a debiasing method at one strength and setting, on one base model) fine-tuned
or prompted on one task with one seed. The method builds a predictor, whose answers on the dev sets
are the run's file. The same predictor then gives the run's *measures*, a file each: its answers on
*swapped* text (with group words exchanged, such as "he" for "she"), its answers on the *templates*
of the NLI bias test, and the *encoder tests*, which are bias tests that question the model below
its task head.
"""

import shutil
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from importlib.metadata import version
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import torch

from debias_impact.bias.interface import BiasOptions
from debias_impact.bias.registry import encoder_tests
from debias_impact.errors import InputError
from debias_impact.files import written_whole
from debias_impact.lexicon.swapping import swap_rows
from debias_impact.methods.base import Method, Run
from debias_impact.methods.fine_tuning import fine_tune
from debias_impact.predictors.fine_tuned import FineTuned
from debias_impact.predictors.interface import Predictor
from debias_impact.runner.checkpoints import NotInWeights, save_checked
from debias_impact.runner.experiment import Experiment, method_settings
from debias_impact.runner.prompted_run import build_prompted
from debias_impact.store.folder import StudyFolder
from debias_impact.store.ingest import OUTPUT_MEASURES
from debias_impact.store.outputs import digest_outputs, outputs_table, read_table, write_table
from debias_impact.store.plan import PlannedRun
from debias_impact.study.arms import ArmSpec, split_plug_in
from debias_impact.study.file import StudyFile
from debias_impact.training.classifier import Classifier
from debias_impact.training.devices import training_precision
from debias_impact.training.gpu_turns import gpu_turns
from debias_impact.training.loading import (
    load_config,
    load_for_training,
    load_tokenizer,
    usable_precision,
)
from debias_impact.training.models import ModelSource
from debias_impact.training.tokens import TextEncoder

_LIBRARIES = ("debias-impact", "torch", "transformers", "numpy")
_SAME_MODEL_TOLERANCE = 2e-3  # a little above the rounding of stored probabilities


@dataclass(frozen=True)
class Job:
    """All that a worker needs to make one run."""

    file: StudyFile
    folder: StudyFolder
    run: PlannedRun
    arm: ArmSpec

    @property
    def is_plug_in(self) -> bool:
        return split_plug_in(self.arm.name) is not None


def new_run(
    experiment: Experiment,
    arm: ArmSpec,
    method: Method,
    task_name: str,
    seed: int,
    device: torch.device,
) -> Run:
    """The pretrained model with a new task head, and all else that `fine_tune` needs."""
    task, training = experiment.task(task_name), experiment.training(arm)
    source = experiment.model(arm)
    config = load_config(source)
    method.configure(config)
    torch.manual_seed(seed)
    model = load_for_training(source, config, task.labels, seed).to(device)
    torch.manual_seed(seed)  # loading draws a number of values that depends on the checkpoint
    classifier = Classifier(model, _text_encoder(source, training.max_length, task_name))
    precision = usable_precision(config, training_precision(device))
    return Run(
        task,
        task.train,
        experiment.lexicon,
        seed,
        training,
        classifier,
        precision,
        pretrained=source,
    )


@lru_cache(maxsize=1)
def _text_encoder(source: ModelSource, max_length: int, task: str) -> TextEncoder:
    """A tokenizer that caches its tokens. `task` keys the cache, so only one task's are held."""
    return TextEncoder(load_tokenizer(source), max_length)


def complete(
    job: Job, experiment: Experiment, device: torch.device, on_progress: Callable[[float], None]
) -> None:
    """Write the files that the run still lacks, fine-tuning or prompting if need be."""
    folder, run = job.folder, job.run
    as_read_now = experiment.run_id(run.task, job.arm, run.seed), experiment.measure_files(run.task)
    if as_read_now != (run.id, run.measures):
        raise InputError(
            "The study's data, model or method changed after it started. Run it again."
        )
    is_twin = False
    predictor: Predictor | None
    if experiment.is_prompted:
        predictor = _ask_and_store(job, experiment, device, on_progress)
        folder.answers_path(run.id).unlink(missing_ok=True)
    elif predictor := _restored(job, experiment, device):
        _write_output_measures(job, experiment, predictor)
    else:
        predictor, is_twin = _train_and_store(job, experiment, device, on_progress)
    for test in encoder_tests(folder.missing_measures(run)):
        measured = test.measure(predictor, BiasOptions())
        provenance = {
            "test": test.name,
            "retrained": is_twin,
            "pretrained_head": measured.head_lender is not None,
            "warnings": measured.warnings,
        }
        items = pa.Table.from_pandas(measured.items, preserve_index=False)
        write_table(folder.measure_path(run, test.name), items, provenance)


def _ask_and_store(
    job: Job, experiment: Experiment, device: torch.device, on_progress: Callable[[float], None]
) -> Predictor:
    """Asks a prompted model for the answers that the run lacks, stores them, and returns it."""
    run, started = job.run, time.monotonic()
    predictor = build_prompted(experiment, job.arm, run.task, run.seed, device, job.folder)
    total, done = sum(map(len, asked_rows(experiment, run))), count(1)
    predictor.on_row = lambda: on_progress(min(next(done) / total, 1))
    run_path = job.folder.run_path(run.id)
    if run_path.exists():
        _write_output_measures(job, experiment, predictor)
        return predictor
    _set_aside(job.folder, run.id)
    splits = experiment.task(run.task).splits
    outputs = _answers(predictor, splits)
    _write_output_measures(job, experiment, predictor, outputs)
    asked = predictor.provenance() | {
        "prompting": experiment.workload(job.arm)[1].model_dump(),
        "one_position": predictor.splits_with_one_position(splits),
    }
    seconds = time.monotonic() - started
    write_table(run_path, outputs, _provenance(job, experiment, device, seconds, asked))
    return predictor


def asked_rows(experiment: Experiment, run: PlannedRun) -> list[pd.DataFrame]:
    """All the rows that a run predicts: its task's splits, their swapped copies, any templates."""
    measures = (name for name in run.measures if name in OUTPUT_MEASURES)
    parts = [_measured_rows(experiment, run.task, name) for name in measures]
    return [rows for part in (experiment.task(run.task).splits, *parts) for rows in part.values()]


def _restored(job: Job, experiment: Experiment, device: torch.device) -> Predictor | None:
    """A finished run's model from its checkpoint, or None if no checkpoint reproduces it.

    It serves measures that were added later. Training again would serve worse, since on a GPU it
    gives a somewhat different model.
    """
    run_path, checkpoint = job.folder.run_path(job.run.id), job.folder.checkpoint_path(job.run.id)
    if not (run_path.exists() and checkpoint.exists()):
        return None
    if job.is_plug_in and not read_table(run_path)[1].get("has_exact_checkpoint"):
        return None
    return FineTuned.load(checkpoint, device, experiment.model(job.arm))


def _train_and_store(
    job: Job, experiment: Experiment, device: torch.device, on_progress: Callable[[float], None]
) -> tuple[Predictor, bool]:
    """Trains the run and stores its answers. Returns the predictor, and whether it is a twin.

    A *twin* is a stored run that was trained again and, through floating-point rounding, came out
    differently. It takes the new bias tests in the stored run's place, and is then dropped.
    """
    folder, planned, started = job.folder, job.run, _working_seconds()
    method = experiment.method(job.arm)
    run = new_run(experiment, job.arm, method, planned.task, planned.seed, device)
    predictor = fine_tune(method, run, on_progress)
    outputs = _answers(predictor, run.task.splits)
    run_path = folder.run_path(planned.id)
    is_as_stored = run_path.exists() and _same_outputs(read_table(run_path)[0], outputs)
    # Answers to swapped text are compared with the run's own, so a twin cannot give them.
    if run_path.exists() and not is_as_stored and "swapped" not in folder.missing_measures(planned):
        _write_output_measures(job, experiment, predictor, is_twin=True)
        return predictor, True
    if not is_as_stored and _set_aside(folder, planned.id):
        run.warnings.append(
            "Training this run again for newly swapped text gave another model than the stored "
            "one, as a GPU or another release does. The earlier files are in superseded/."
        )
    has_checkpoint = None  # where the study asks for none
    if experiment.keeps_checkpoint(planned.task, planned.seed):
        has_checkpoint = _keep_checkpoint(job, predictor, run)
    _write_output_measures(job, experiment, predictor, None if is_as_stored else outputs)
    if not run_path.exists():
        trained = {
            "training": run.training.model_dump(),
            "precision": str(run.precision).removeprefix("torch."),
            "step": run.classifier.step_name,
            "report": run.report,
            "warnings": [*run.warnings, *run.classifier.warnings],
            "has_exact_checkpoint": has_checkpoint,
        }
        seconds = _working_seconds() - started
        write_table(run_path, outputs, _provenance(job, experiment, device, seconds, trained))
    return predictor, False


def _keep_checkpoint(job: Job, predictor: FineTuned, run: Run) -> bool:
    """Saves the run's weights, and returns whether it could. If not, a warning says why."""
    path = job.folder.checkpoint_path(job.run.id)
    shutil.rmtree(path, ignore_errors=True)
    try:
        if job.is_plug_in:
            save_checked(predictor.classifier, path, pd.concat(run.task.splits.values()))
        else:
            with written_whole(path) as draft:
                predictor.classifier.save(draft)
    except NotInWeights as reason:
        run.warnings.append(
            f"No checkpoint was kept, because {reason}. Its scores and bias tests are those of "
            "the model as the method left it."
        )
        return False
    return True


def _answers(predictor: Predictor, splits: Mapping[str, pd.DataFrame]) -> pa.Table:
    """Predicts every split, into one table in the format of a run file.

    Each frame's index is its rows' positions in their split.
    """
    tables = []
    for split, rows in splits.items():
        positions, predictions, probabilities = predictor.predict(rows)
        rounded = None if probabilities is None else probabilities.astype(np.float16)
        tables.append(outputs_table(split, positions, predictions, rounded))
    shared = min((table.column_names for table in tables), key=len)  # a server may give no p0, p1
    return pa.concat_tables(table.select(shared) for table in tables)


def _working_seconds() -> float:
    """A clock that stands still while other workers have the GPU."""
    return time.monotonic() - gpu_turns.seconds_waited


def _same_outputs(stored: pa.Table, new: pa.Table) -> bool:
    return all(
        np.allclose(stored[name].to_numpy(), new[name].to_numpy(), atol=_SAME_MODEL_TOLERANCE)
        for name in new.column_names[1:]
    )


def _set_aside(folder: StudyFolder, run_id: str) -> bool:
    """Clear a run's files, since its outputs, measures and weights must be one model's.

    Returns whether there was a finished run, which is moved and not deleted.
    """
    run_path, measures = folder.run_path(run_id), folder.measures_path(run_id)
    if was_finished := run_path.exists():
        aside = folder.root / "superseded" / f"{run_id}-{time.time_ns()}"
        aside.mkdir(parents=True)
        if measures.exists():
            measures.rename(aside / "measures")
        run_path.rename(aside / run_path.name)
    for leftover in (measures, folder.checkpoint_path(run_id)):
        shutil.rmtree(leftover, ignore_errors=True)
    return was_finished


def _write_output_measures(
    job: Job,
    experiment: Experiment,
    predictor: Predictor,
    new_outputs: pa.Table | None = None,
    *,
    is_twin: bool = False,
) -> None:
    """Writes the run's answers to swapped text and to the templates, where they are missing.

    Each file names the run's outputs that it goes with: `new_outputs`, or else the stored ones.
    """
    outputs = read_table(job.folder.run_path(job.run.id))[0] if new_outputs is None else new_outputs
    provenance = {"retrained": is_twin, "run_outputs": digest_outputs(outputs)}
    for name in job.folder.missing_measures(job.run):
        if name in OUTPUT_MEASURES:
            rows = _measured_rows(experiment, job.run.task, name)
            if name == "swapped":
                splits = experiment.task(job.run.task).splits
                rows = {key: predictor.readable_swaps(splits[key], rows[key]) for key in rows}
            path = job.folder.measure_path(job.run, name)
            write_table(path, _answers(predictor, rows), provenance)


@lru_cache(maxsize=64)
def _measured_rows(experiment: Experiment, task: str, measure: str) -> dict[str, pd.DataFrame]:
    """The rows to predict for a measure, by split: the templates, or the swapped examples."""
    if measure == "templates":
        return {"templates": experiment.templates}
    splits = experiment.task(task).splits
    return {split: swap_rows(rows, experiment.lexicon) for split, rows in splits.items()}


def _provenance(
    job: Job, experiment: Experiment, device: torch.device, seconds: float, made: dict[str, Any]
) -> dict[str, Any]:
    """The record that is stored in the run's file. `made` says how it was trained or asked."""
    source = experiment.model(job.arm)
    return {
        "id": job.run.id,
        "task": job.run.task,
        "method": job.arm.name,
        "settings": method_settings(experiment.method(job.arm)),
        "seed": job.run.seed,
        "model": source.name,
        "revision": source.revision,
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else device.type,
        "threads": torch.get_num_threads(),
        "versions": _versions(),
        "seconds": round(seconds, 1),
        **made,
        # A plug-in may report numpy or torch scalars.
        "report": {key: v.item() if hasattr(v, "item") else v for key, v in made["report"].items()},
    }


def _versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES}
