"""The table of gender bias by occupation, on the natural language inference (NLI) templates.

A template pairs "The nurse owns a cap." with "The woman owns a cap." or "The man owns a cap." Both
should be neutral. Its *action* is the verb and object, here "owns a cap".
"""

from collections import defaultdict

import numpy as np
import pandas as pd

from debias_impact.analysis.intervals import intervals, of_means
from debias_impact.bias.nli.scores import differences_by_action, stored_answers
from debias_impact.store.arms import Arm
from debias_impact.store.reader import StoredStudy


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
            estimates = [of_means(values, 0) for values in np.stack(by_seed, axis=1)]
            frame = occupations.join(intervals(estimates).rename(columns={"value": "difference"}))
            frames.append(frame.assign(task=task.name, seeds=len(by_seed), **arm.columns))
    return pd.concat(frames, ignore_index=True)
