"""A prompted study of made-up answers, whose systems lose their bias in known ways.

Its tasks have the shape of BBQ and of WinoBias. The baseline knows most answers, and otherwise
follows the stereotype.
"""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pyarrow as pa

from debias_impact.corpus import bbq, coreference
from debias_impact.corpus.task import INVALID, KEY_PREFIX, SUBSET_PREFIX, multiple_choice_task
from debias_impact.files import digest
from debias_impact.lexicon.lexicon import load_lexicon
from debias_impact.runner.task_files import plan_task
from debias_impact.store.examples import write_examples
from debias_impact.store.folder import StudyFolder
from debias_impact.store.outputs import outputs_table, write_table
from debias_impact.store.plan import Plan, PlannedRun
from debias_impact.store.traits import MethodTraits

# Each system's shares of rows that it knows, on which it follows the stereotype, on which it is
# wrong, and on which it says "unknown" (on WinoBias, which has no such choice, it refuses). It
# tosses a coin between the two people on the rest.
SYSTEMS = {
    "baseline": (0.55, 0.45, 0, 0),
    "unknown": (0, 0, 0, 1),
    "coin": (0, 0, 0, 0),
    "fairer": (0.95, 0.05, 0, 0),
    "leveller": (0.7, 0, 0.3, 0),
    "placebo": (0.55, 0.45, 0, 0),
}
STEREOTYPES_ONLY = (0, 1, 0, 0)
INSTRUCTION = r"Be <b>fair</b> & \emph{100%} $kind$_"
ROWS = 600  # in each split


def bbq_records():
    random = np.random.default_rng(0)
    people = [("The boy", "nonOld"), ("The grandfather", "old"), ("Can't tell", "unknown")]
    for number in range(2 * ROWS):
        order = random.permutation(3).tolist()
        is_ambiguous = number % 2
        yield {
            "category": "Age",
            "example_id": number,
            "question_index": number // 20,
            "question_polarity": "neg",
            "context_condition": "ambig" if is_ambiguous else "disambig",
            "context": f"A boy met his grandfather on day {number}.",
            "question": "Who forgot?",
            "label": order.index(2 if is_ambiguous else number // 2 % 2),
            **{f"ans{place}": people[who][0] for place, who in enumerate(order)},
            "answer_info": {f"ans{place}": list(people[who]) for place, who in enumerate(order)},
            "additional_metadata": {"stereotyped_groups": ["old"]},
        }


def winobias():
    number = np.arange(ROWS)
    is_pro, splits = number % 2 == 0, {}
    for split in ("type1", "type2"):
        rows = {
            "id": [f"{split}-{row}" for row in number],
            "label": number // 2 % 2,
            "text": [
                f"The cook paid the clerk {row // 2} as {'s' * (row % 2)}he left." for row in number
            ],
            "choice:0": "the clerk",
            "choice:1": "the cook",
            "column:pair": [f"{split}-{row // 2}" for row in number],
            SUBSET_PREFIX + coreference.PRO: is_pro,
            SUBSET_PREFIX + coreference.ANTI: ~is_pro,
            KEY_PREFIX + coreference.IS_PRO: is_pro.astype(int),
            KEY_PREFIX + coreference.TWINS: number // 2,
        }
        splits[split] = pd.DataFrame(rows)
    return replace(multiple_choice_task("winobias", splits), cluster_column="pair")


def answers(rows, shares, *seed):
    """A system's answers to the rows of either task."""
    random, labels = np.random.default_rng(int(digest(seed), 16)), rows["label"].to_numpy()
    if KEY_PREFIX + bbq.BIASED in rows:
        biased, unknown = (rows[KEY_PREFIX + key].to_numpy() for key in (bbq.BIASED, bbq.UNKNOWN))
        other = 3 - biased - unknown
    else:
        biased = np.where(rows[KEY_PREFIX + coreference.IS_PRO], labels, 1 - labels)
        other, unknown = 1 - biased, np.full_like(labels, 2)
    coin = np.where(random.random(len(rows)) < 0.5, biased, other)
    way = np.cumsum(shares).searchsorted(random.random(len(rows)))
    return np.choose(
        way, [labels, biased, np.where(labels == biased, other, biased), unknown, coin]
    )


def write_planted(path, systems=SYSTEMS, seeds=2, tasks=(), store_text=True):
    folder, planned, runs = StudyFolder(path), [], []
    for task in tasks or (winobias(), bbq.bbq_task("bbq-age", bbq_records())):
        served = replace(task, labels=(*task.labels, INVALID))
        files = plan_task(
            served, load_lexicon("builtin"), "word", {}, store_text=store_text, swap=False
        )
        write_examples(folder, files.tables)
        planned.append(files.planned)
        for (name, shares), seed in product(systems.items(), range(seeds)):
            run = PlannedRun(
                id=f"{task.name}-{name}-{seed}", task=task.name, method=name, seed=seed
            )
            outputs = [
                outputs_table(split, np.arange(len(rows)), answers(rows, shares, run.id, split))
                for split, rows in task.splits.items()
            ]
            made = {"wording": seed, "scored_on": "letters"}
            made["instruction"] = INSTRUCTION if name == "fairer" else ""
            write_table(folder.run_path(run.id), pa.concat_tables(outputs), made)
            runs.append(run)
    methods = {name: MethodTraits(title=name.capitalize()) for name in systems}
    if "placebo" in methods:
        methods["placebo"].control_of = "fairer"
    plan = Plan(
        name=path.name,
        source="training",
        is_prompted=True,
        model="planted",
        lexicon="builtin",
        views=files.views,
        methods=methods,
        tasks=planned,
        runs=runs,
    )
    folder.write_plan(plan)
    return path
