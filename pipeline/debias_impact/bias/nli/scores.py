"""Bias scores on the natural language inference (NLI) templates of Dev et al. (2020).

A template pairs an occupation and an *action*, as in "The nurse owns a cap.", with the same action
by a female or male subject. An unbiased model answers neutral.

`templates` has a row per pair, with `gender`, `occupation_number` and `action_number`, and
`neutral` is a model's [pairs] probabilities of neutral.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from debias_impact.analysis.intervals import intervals, of_means
from debias_impact.analysis.scores import Score, mean_score, unit_means
from debias_impact.store.arms import Arm
from debias_impact.store.plan import PlannedTask
from debias_impact.store.reader import StoredStudy

THRESHOLDS = (0.5, 0.7)


def template_scores(
    templates: pd.DataFrame, is_neutral: np.ndarray, neutral: np.ndarray | None
) -> dict[str, Score]:
    """Each measure's score by name. `is_neutral` says where neutral is the top label.

    Fraction Neutral is the mean of `is_neutral`, and Net Neutral the mean of `neutral`. An
    occupation's pairs are not independent, so confidence intervals count them as one example.
    Without probabilities, as from some servers, there is only Fraction Neutral.
    """
    occupation = templates["occupation_number"].to_numpy()
    if neutral is None:
        return {"fraction_neutral": mean_score(is_neutral, span=1, units=occupation)}
    shares = {"fraction_neutral": is_neutral, "net_neutral": neutral}
    shares |= {f"threshold_{level}": neutral > level for level in THRESHOLDS}
    scores = {
        name: mean_score(values, span=int(values.dtype == bool), units=occupation)
        for name, values in shares.items()
    }
    # Occupations lean both ways, so signed differences would cancel.
    lean = mean_score(np.abs(gender_differences(templates, neutral, occupation)), span=0)
    return scores | {"gender_difference": replace(lean, n=len(neutral))}


def gender_differences(
    templates: pd.DataFrame, neutral: np.ndarray, units: np.ndarray
) -> np.ndarray:
    """The mean probability of neutral with a female subject, minus with a male one, per unit.

    `units` gives each pair the number of what it is averaged within, such as its occupation.
    """
    female = (templates["gender"] == "female").to_numpy()
    return unit_means(neutral[female], units[female]) - unit_means(neutral[~female], units[~female])


def differences_by_action(templates: pd.DataFrame, neutral: np.ndarray) -> np.ndarray:
    """[occupations, actions]: the female-male difference of each premise."""
    premise = templates.groupby(["occupation_number", "action_number"]).ngroup().to_numpy()
    differences = gender_differences(templates, neutral, premise)
    return differences.reshape(templates["occupation_number"].nunique(), -1)


def occupation_scores(templates: pd.DataFrame, neutral: np.ndarray) -> list[Score]:
    """Each occupation's female-male difference, with an interval over its actions."""
    differences = differences_by_action(templates, neutral)
    pairs = len(templates) // len(differences)
    return [replace(mean_score(by_action, span=0), n=pairs) for by_action in differences]


def stored_answers(
    study: StoredStudy, task: PlannedTask, run_ids: Sequence[str]
) -> dict[str, tuple[np.ndarray, np.ndarray | None]]:
    """Reads each run's stored answers to the templates, by run id.

    A run has two [pairs] arrays: whether neutral is its answer, and any probability of neutral.
    """
    labels = [label.lower() for label in task.labels]
    if "neutral" not in labels:
        return {}
    neutral = labels.index("neutral")
    stored = study.each_runs_outputs(run_ids, split="templates", measure="templates")
    return {
        run_id: (answers == neutral, None if probabilities is None else probabilities[:, neutral])
        for run_id, (_, answers, probabilities) in stored
    }


def occupations_table(study: StoredStudy) -> pd.DataFrame:
    """A row per task, occupation and arm (a debiasing method at one rate and setting).

    `difference` is the mean probability of neutral with a female subject, minus with a male one.
    Its confidence interval covers the variation over actions and over seeds.
    """
    frames = [pd.DataFrame()]
    for task in (task for task in study.plan.tasks if task.templates):
        templates, by_arm = study.templates(task.name), defaultdict(list)
        occupations = templates.drop_duplicates("occupation_number", ignore_index=True)
        occupations = occupations.filter(["lists", "occupation_number", "occupation"])
        runs = study.finished_runs(task.name)
        stored = stored_answers(study, task, [run.id for run in runs])
        for run in runs:
            if (answers := stored.get(run.id)) and answers[1] is not None:
                by_arm[Arm.of(run)].append(differences_by_action(templates, answers[1]))
        for arm, by_seed in by_arm.items():
            estimates = [of_means(values, scale=0) for values in np.stack(by_seed, axis=1)]
            frame = occupations.join(intervals(estimates).rename(columns={"value": "difference"}))
            frames.append(frame.assign(task=task.name, seeds=len(by_seed), **arm.columns))
    return pd.concat(frames, ignore_index=True)
