import numpy as np
import pandas as pd
import pytest

from benchmarks.synthetic import write_study
from debias_impact.files import digest
from debias_impact.store.arms import Arm
from debias_impact.store.examples import examples_file_name, examples_table, write_examples
from debias_impact.store.folder import StudyFolder
from debias_impact.store.outputs import outputs_table, write_table
from debias_impact.store.plan import Plan, PlannedRun, PlannedTask


@pytest.fixture(scope="session")
def study(common_study):
    """Every kind of task and arm. CoLA is too small for any subset of it to be averaged."""
    rows = {"cola": 150, "mnli": 1500, "mrpc": 1500, "stsb": 1500, "tickets": 300}
    return common_study(
        "study", lambda folder: write_study(folder, list(rows), seeds=4, rows=rows, effect=0.1)
    )


@pytest.fixture
def by_hand(tmp_path):
    """Writes a study of one task from {method or Arm: {seed: predictions}}; returns its folder."""

    def write(
        labels,
        runs,
        subsets=None,
        metrics=("accuracy",),
        source="training",
        rows=None,
        task="t",
        swap_key=None,
    ):
        folder, labels = StudyFolder(tmp_path / "by-hand"), np.array(labels)
        if rows is None:
            rows = pd.DataFrame({"id": [str(i) for i in range(len(labels))], "label": labels})
        masks = {name: np.isin(rows.index, held) for name, held in (subsets or {}).items()}
        table = examples_table(rows, {"own/word": masks}, None, store_text=False)
        write_examples(folder, [(examples_file_name(table), table)])
        planned = []
        for arm, by_seed in runs.items():
            arm = Arm(arm) if isinstance(arm, str) else arm
            for seed, predictions in by_seed.items():
                planned.append(
                    PlannedRun(id=digest(arm, seed), task=task, seed=seed, **arm._asdict())
                )
                if predictions is not None:
                    outputs = outputs_table(
                        "validation", np.arange(len(labels)), np.array(predictions)
                    )
                    write_table(folder.run_path(planned[-1].id), outputs)
        is_regression = labels.dtype.kind == "f"
        planned_task = PlannedTask(
            name=task,
            kind="regression" if is_regression else "classification",
            labels=[] if is_regression else ["no", "yes"],
            metrics=list(metrics),
            splits={"validation": examples_file_name(table)},
            swap_key=swap_key,
        )
        views = ["own/word"] if subsets else []
        folder.write_plan(
            Plan(
                name="t",
                source=source,
                lexicon="builtin",
                views=views,
                tasks=[planned_task],
                runs=planned,
            )
        )
        return folder.root

    return write
