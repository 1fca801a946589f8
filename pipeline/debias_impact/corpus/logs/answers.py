"""Turning one task's logged samples into columns of labels and predictions.

A *sample* is one model's logged answer to one question, its *target* is the gold answer, and its
*mark* is the 0 or 1 that the tool gave it. A *system* is one of the models being compared.

Whether an answer is right is always as the tool marked it. Where the samples of every system
also show which class each answer is, those are the task's classes. Otherwise the classes are
the GRADES: every label is "marked right", and each prediction is the answer's mark. Where the
metric is a fraction, each prediction is that score, and every label is 1, the best score.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from debias_impact.corpus.labels import Classes, label_key
from debias_impact.corpus.logs.samples import Run, Sample
from debias_impact.corpus.logs.scoring import Scoring
from debias_impact.corpus.predictions.options import PREDICTION, PROBABILITY_PREFIX
from debias_impact.corpus.reading.arrays import softmax
from debias_impact.corpus.task import GRADES
from debias_impact.errors import InputError

_MOST_WRITTEN_CLASSES = 20  # with more targets than this, the questions are open
_CLASS_NAME = re.compile(r"[^\W_][\w '-]{0,39}")
# What the harness's filters return when they find no answer in a response.
_NO_ANSWER_FOUND = ("[invalid]", "[invalidanswer]", "")

Cells = dict[str, list[str]]  # column -> a cell per sample


class Answers(NamedTuple):
    cells: list[Cells]  # per run, the columns `label`, `prediction` and any probabilities
    chance: float | None = None  # what guessing scores, unless the commonest label's share says it
    choices: Sequence[str] = ()  # the classes, if they are choices: some may never be the label


def read_answers(runs: Sequence[Run], scoring: Scoring) -> Answers:
    if scoring.is_fraction:
        return Answers([_scored_answers(run.samples, scoring) for run in runs])
    runs = _in_one_order(runs, scoring)
    graded = [_graded_answers(run.samples, scoring) for run in runs]
    samples = [sample for run in runs for sample in run.samples]
    if scoring.is_bias_measure or not scoring.higher_is_better:
        return Answers(graded)
    if all(sample.choices for sample in samples):
        shared = _shared_choices(samples)
        names = shared or list(map(str, range(max(len(sample.choices) for sample in samples))))
        chosen = [chosen_answers(run, scoring, names) for run in runs]
        # Where the right choice is always listed first, its place is no class to predict.
        if all(cells and len(set(cells["label"])) > 1 for cells in chosen):
            return Answers(chosen, None if shared else _chance(samples), names)
        return Answers(graded, _chance(samples))
    if all(_targets_are_classes(run.samples) for run in runs):
        return Answers([_written_answers(run.samples, scoring) for run in runs])
    return Answers(graded)


def _in_one_order(runs: Sequence[Run], scoring: Scoring) -> list[Run]:
    """The runs with each question's choices in the first run's order, if a tool shuffled them.

    An unscored sample loses its answer too, so that it is counted as unreadable.
    """
    orders = {sample.id: sample.choices for sample in runs[0].samples}

    def reordered(sample: Sample) -> Sample:
        if scoring.metric in sample.unscored:
            sample = replace(sample, written="", picked=None)
        order = orders.get(sample.id, sample.choices)
        is_shuffled = order != sample.choices and sorted(order) == sorted(sample.choices)
        if not is_shuffled or sample.log_likelihoods or not sample.target.isdigit():
            return sample
        places = dict(enumerate(map(order.index, sample.choices)))
        target = str(places.get(int(sample.target)))
        picked = None if sample.picked is None else places[sample.picked]
        return replace(sample, choices=order, target=target, picked=picked)

    return [replace(run, samples=list(map(reordered, run.samples))) for run in runs]


def _chance(samples: Sequence[Sample]) -> float:
    """The expected accuracy of guessing uniformly among each question's choices, from 0 to 100."""
    choices = [set(sample.choices) for sample in samples]
    everywhere = set.intersection(*choices)
    # Beside a question's own choices, BBQ lists ten spellings of the one answer "unknown".
    is_one_answer = everywhere and all(len(own - everywhere) > 1 for own in choices)
    repeats = len(everywhere) - 1 if is_one_answer else 0
    return float(np.mean([100 / (len(sample.choices) - repeats) for sample in samples]))


def _scored_answers(samples: Sequence[Sample], scoring: Scoring) -> Cells:
    """Columns for a fractional metric: each prediction is the score, and every label is 1."""
    scores = [repr(scoring.quality(sample)) for sample in samples]
    return {"label": ["1"] * len(samples), PREDICTION: scores}


def _graded_answers(samples: Sequence[Sample], scoring: Scoring) -> Cells:
    """Columns that say only whether the tool marked each answer right or wrong."""
    wrong, right = GRADES

    def grade(sample: Sample) -> str:
        if scoring.is_right(sample):
            return right
        if sample.written is not None and sample.written.strip() in _NO_ANSWER_FOUND:
            return sample.written.strip()  # names no class, so it is counted as unreadable
        return wrong

    return {"label": [right] * len(samples), PREDICTION: list(map(grade, samples))}


def chosen_answers(run: Run, scoring: Scoring, names: Sequence[str]) -> Cells:
    """Columns for multiple choice. The prediction is the choice that was picked, or the likeliest.

    Returns no columns if those predictions do not reproduce the tool's marks.
    """
    is_right = np.array(list(map(scoring.is_right, run.samples)))
    if run.samples[0].written is not None:
        picked = np.array([-1 if s.picked is None else s.picked for s in run.samples])
        if (gold := _find_gold(run.samples, picked, is_right)) is None:
            return {}
        answers = np.take([*names, ""], picked)  # a blank names no class
        return {"label": np.take(names, gold).tolist(), PREDICTION: answers.tolist()}
    is_per_character = scoring.metric == "acc_norm"
    likelihoods = np.full((len(run.samples), len(names)), -np.inf)
    for row, sample in zip(likelihoods, run.samples, strict=True):
        own = np.array(sample.log_likelihoods)
        if len(own) != len(sample.choices) or not np.isfinite(own.max()):
            raise InputError(
                f"{run.log.path}, row {sample.row}: not every choice has a log-likelihood. Check "
                "the model, and run the harness again."
            )
        row[: len(own)] = own / ([len(c) or 1 for c in sample.choices] if is_per_character else 1)
    chosen = likelihoods.argmax(axis=1)
    gold = _find_gold(run.samples, chosen, is_right)
    if gold is None:
        return {}
    cells = {"label": np.take(names, gold).tolist(), PREDICTION: np.take(names, chosen).tolist()}
    if not is_per_character:  # likelihoods per character make no probabilities
        for name, column in zip(names, softmax(likelihoods).T, strict=True):
            cells[PROBABILITY_PREFIX + name] = list(map(repr, column.tolist()))
    return cells


def _find_gold(
    samples: Sequence[Sample], chosen: np.ndarray, is_right: np.ndarray
) -> np.ndarray | None:
    """The [n] indices of the right choices, or None if no reading of the targets fits the marks.

    A target may be a choice's text or its number, and the marks tell which.
    """
    by_text, by_number = np.full((2, len(samples)), -1)
    for place, sample in enumerate(samples):
        texts = [choice.strip() for choice in sample.choices]
        if texts.count(sample.target) == 1:
            by_text[place] = texts.index(sample.target)
        if sample.target in map(str, range(len(texts))):
            by_number[place] = int(sample.target)
    candidates = [gold for gold in (by_number, by_text) if gold.min() >= 0]
    if all(len(sample.choices) == 2 and len(set(sample.choices)) == 1 for sample in samples):
        # As in WinoGrande, two prompts share one ending, and the target is that ending.
        candidates.append(np.where(is_right, chosen, 1 - chosen))
    return next((gold for gold in candidates if ((gold == chosen) == is_right).all()), None)


def _shared_choices(samples: Sequence[Sample]) -> list[str]:
    """The choices, if every question has the same and they can serve as names of classes."""
    names = [choice.strip() for choice in samples[0].choices]
    is_shared = all(sample.choices == samples[0].choices for sample in samples)
    is_distinct = len(set(map(label_key, names))) == len(names)
    return names if is_shared and is_distinct and _are_class_names(names) else []


def _are_class_names(names: Iterable[str]) -> bool:
    return all(map(_CLASS_NAME.fullmatch, names))


def _targets_are_classes(samples: Sequence[Sample]) -> bool:
    """Whether the targets of written answers are a few recurring words, such as `yes` and `no`.

    Numbers do not count, since they answer open questions.
    """
    targets = {sample.target for sample in samples}
    return (
        all(sample.written is not None for sample in samples)
        and 2 <= len(set(map(label_key, targets))) <= min(_MOST_WRITTEN_CLASSES, len(samples) / 2)
        and _are_class_names(targets)
        and not any(map(str.isdigit, targets))
    )


def _written_answers(samples: Sequence[Sample], scoring: Scoring) -> Cells:
    """Columns for generated answers whose targets are classes, true to the tool's marks."""
    classes = Classes.of(sample.target for sample in samples)
    answers = []
    for sample in samples:
        right = scoring.is_right(sample)
        answer = sample.target if right else (sample.written or "").strip()
        if not right and classes.answer_index(answer, {}) == classes.index(sample.target):
            # We forgive more than the tool does, and must not score this one as right.
            answer = f"{sample.written!r}, which was marked wrong"
        answers.append(answer)
    return {"label": [sample.target for sample in samples], PREDICTION: answers}
