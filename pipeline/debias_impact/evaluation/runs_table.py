"""The table `runs`: each planned run's state, main score and warnings.

A *run* is a debiasing method at one strength and setting, or the baseline, on one task with one
seed. The study's plan lists them all, so those that have not finished get a row too.
"""

from collections.abc import Mapping

import pandas as pd

from debias_impact.evaluation.health import Health
from debias_impact.store.arms import Arm
from debias_impact.store.plan import PlannedRun
from debias_impact.store.reader import StoredStudy

CONSTANT = "It gives one answer to all examples, or nearly all."
LIKELY_FAILED = "It scores far below this method's other seeds: likely a failed run. It is kept."


def runs_table(
    study: StoredStudy, scores: pd.DataFrame, health: Mapping[tuple[str, str], Health]
) -> pd.DataFrame:
    """A row per planned run. `health` is by task and model, for those that have begun."""
    main_scores = scores[scores["is_main"]].set_index(["task", "id"])["score"].to_dict()
    rows = []
    for run in study.plan.runs:
        flags, made = health.get((run.task, run.model), Health()), study.provenance(run.id)
        is_constant, has_failed = run.id in flags.collapsed, run.id in flags.failed
        warnings = _warnings(study, run) + [CONSTANT] * is_constant + [LIKELY_FAILED] * has_failed
        rows.append(
            Arm.of(run).columns
            | {
                "id": run.id,
                "task": run.task,
                "seed": run.seed,
                "state": _state(study, run),
                "metric": study.task(run.task).metrics[0],
                "score": main_scores.get((run.task, run.id)),
                "constant": is_constant,
                "likely_failed": has_failed,
                "not_learned": not flags.is_learned,
                "warnings": "\n".join(warnings),
                "seconds": made.get("seconds"),
                "device": made.get("device"),
            }
        )
    return pd.DataFrame(rows)


def _warnings(study: StoredStudy, run: PlannedRun) -> list[str]:
    """The warnings stored with a run, and one if a bias test had to train it a second time."""
    warnings = study.provenance(run.id).get("warnings", [])
    if later := [name for name in run.measures if study.provenance(run.id, name).get("retrained")]:
        warnings.append(
            f"Its scores on {', '.join(later)} are from a second training with the same seed, "
            "which gave a somewhat different model. Its other results are as first stored."
        )
    return warnings


def _state(study: StoredStudy, run: PlannedRun) -> str:
    """`missing`, `done`, or `partial` for a finished run that lacks a planned bias test."""
    if not study.provenance(run.id):
        return "missing"
    return "done" if all(study.provenance(run.id, name) for name in run.measures) else "partial"
