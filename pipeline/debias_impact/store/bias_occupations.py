"""The female-male difference of each occupation, per arm."""

import pandas as pd

from debias_impact.analysis.bias_templates import occupation_intervals
from debias_impact.store.bias_readings import neutral_answers
from debias_impact.store.bias_templates import occupation_names
from debias_impact.store.stored import StoredStudy

_COLUMNS = (
    dict.fromkeys(("task", "method"), "str")
    | {"rate": "float64", "setting": "str", "arm": "str", "lists": "str"}
    | {"occupation_number": "int64", "occupation": "str", "seeds": "int64"}
    | dict.fromkeys(("difference", "low", "high"), "float64")
)


def occupations_table(study: StoredStudy) -> pd.DataFrame:
    """`difference` is the probability of neutral with a female subject, minus with a male one."""
    frames = []
    for task in (task for task in study.plan.tasks if task.templates):
        templates = study.templates(task.name)
        occupations = templates.drop_duplicates("occupation_number")
        occupations = occupations.filter(["lists", "occupation_number", "occupation"])
        for arm, runs in study.finished(task.name).items():
            answers = filter(None, (neutral_answers(study, task, run.id) for run in runs.values()))
            if by_seed := [neutral for _, neutral in answers]:
                found = occupation_intervals(templates, by_seed)
                frame = occupations.reset_index(drop=True).join(found)
                frames.append(frame.assign(task=task.name, seeds=len(by_seed), **arm.columns))
    table = pd.concat(frames or [pd.DataFrame()], ignore_index=True)
    table = table.rename(columns={"value": "difference"})
    return table.reindex(columns=list(_COLUMNS)).astype(_COLUMNS)


def with_names(table: pd.DataFrame) -> pd.DataFrame:
    """Fills `occupation` from the word lists, where it was stored without text and we have them."""
    names = table["occupation"].copy()
    for lists, own in table[names.isna()].groupby("lists"):
        known = dict(enumerate(occupation_names(str(lists))))
        names[own.index] = [known.get(number) for number in own["occupation_number"]]
    return table.assign(occupation=names)
