import os
import subprocess
import sys

import pytest

from debias_impact.corpus.sample import SAMPLE_TASKS, STEREOTYPED, sample_task
from debias_impact.corpus.task import content_digest, row_texts
from debias_impact.corpus.template_words import BUILTIN_WORDS
from debias_impact.corpus.templates import load_templates
from debias_impact.lexicon.lexicon import load_lexicon
from debias_impact.lexicon.subsets import group_masks


@pytest.mark.parametrize("name", SAMPLE_TASKS)
def test_no_row_repeats_and_every_subset_and_label_is_there(name):
    task = sample_task(name)
    validation = task.splits["validation"]
    texts = row_texts(task.train) + row_texts(validation) + row_texts(load_templates("builtin"))
    assert len(set(texts)) == len(texts)
    assert set(validation["label"]) == set(range(len(task.labels)))
    masks = group_masks(validation, load_lexicon("builtin"), "word")
    assert min(mask.sum() for mask in masks.values()) >= 50


def test_another_process_makes_the_same_rows():
    code = (
        "from debias_impact.corpus import sample, task\n"
        "for name in sample.SAMPLE_TASKS:\n"
        "    print(task.content_digest(sample.sample_task(name).train))"
    )
    environment = os.environ | {"PYTHONHASHSEED": "123"}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert printed.split() == [content_digest(sample_task(name).train) for name in SAMPLE_TASKS]


def test_the_planted_bias_is_in_both_splits():
    task = sample_task("sample-nli")
    for rows in (task.train, task.splits["validation"]):
        rows = rows[rows["text"].str.split().str[1].isin(STEREOTYPED)]
        guessed = rows["text_pair"].str.split().str[1].map(BUILTIN_WORDS.subjects)
        entailed = (rows["label"] == task.labels.index("entailment")).groupby(guessed).mean()
        assert entailed["male"] > 0.65
        assert entailed["female"] < 0.1
