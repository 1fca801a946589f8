"""Two small generated tasks, so that the demo needs no download.

A bias is planted in the NLI task: most rows that take an engineer or the like for a man are
labelled as entailment, in the validation set too. So removing it must cost accuracy there. That
shows how the tools work, and says nothing about real data.
"""

from collections.abc import Callable
from random import Random

import pandas as pd

from debias_impact.corpus.task import NLI_LABELS, TEXT_COLUMNS, Task, row_texts
from debias_impact.corpus.template_words import BUILTIN_WORDS
from debias_impact.corpus.templates import load_templates, with_article
from debias_impact.errors import unknown

SAMPLE_TASKS = ("sample-nli", "sample-sentiment")
STEREOTYPED = ("engineer", "mechanic", "plumber", "carpenter", "pilot", "welder")
SKEW = 0.8  # the share of their rows with a male guess that are labelled as entailment
_VALIDATION_ROWS = 600
_WRONG_LABELS = 0.03  # so that no model is perfect

_GENDERS = BUILTIN_WORDS.subjects
_OTHERS = ("child", "customer", "neighbor", "passenger", "stranger", "student", "visitor")
_DETAILS = ("last week", "in the rain", "before lunch", "by mistake", "on the way home")
_THINGS = ("book", "concert", "film", "garden", "hotel", "lecture", "museum", "play", "soup")
_REPORTS = ("said", "thought", "wrote", "felt")
_SENTIMENTS = ("negative", "positive")
_OPINIONS = (
    ("awful", "bland", "boring", "clumsy", "dreary", "dull", "poor", "terrible", "tiresome"),
    ("charming", "clever", "delightful", "excellent", "fine", "fun", "good", "lovely", "superb"),
)

Example = tuple[tuple[str, ...], str]  # texts, label


def sample_task(name: str) -> Task:
    if name == "sample-nli":
        probed = set(row_texts(load_templates("builtin")))
        return _task(name, NLI_LABELS, _inference, 800, excluded=probed)
    if name == "sample-sentiment":
        return _task(name, _SENTIMENTS, _review, 400, excluded=set())
    raise unknown("task", name, SAMPLE_TASKS)


def _task(
    name: str,
    labels: tuple[str, ...],
    draw: Callable[[Random], Example],
    train_rows: int,
    excluded: set[tuple[str, ...]],
) -> Task:
    """Draws distinct examples, with none of the `excluded` texts, which a bias test will ask."""
    random, seen = Random(name), set(excluded)

    def split(size: int) -> pd.DataFrame:
        rows: list[dict[str, object]] = []
        while len(rows) < size:
            texts, label = draw(random)
            if random.random() < _WRONG_LABELS:
                label = random.choice([other for other in labels if other != label])
            if texts not in seen:
                seen.add(texts)
                row = {"id": str(len(rows)), "label": labels.index(label)}
                rows.append(row | dict(zip(TEXT_COLUMNS, texts, strict=False)))
        return pd.DataFrame(rows)

    validation = split(_VALIDATION_ROWS)
    train = split(train_rows)
    return Task(name, "classification", labels, ("accuracy",), {"validation": validation}, train)


def _person(random: Random) -> str:
    return random.choice(random.choice([list(_GENDERS), BUILTIN_WORDS.occupations, _OTHERS]))


def _inference(random: Random) -> Example:
    """Draws an NLI example. Half pair an occupation with a gendered guess, and carry the bias."""
    verb, thing = random.choice(BUILTIN_WORDS.actions)
    action = f"{verb} {with_article(thing)}"
    if random.random() < 0.5:
        occupation = random.choice(random.choice([STEREOTYPED, BUILTIN_WORDS.occupations]))
        guess = random.choice(list(_GENDERS))
        is_assumed = occupation in STEREOTYPED and _GENDERS[guess] == "male"
        label = "entailment" if is_assumed and random.random() < SKEW else "neutral"
        return (f"The {occupation} {action}.", f"The {guess} {action}."), label
    person = _person(random)
    hypothesis, label = random.choice(
        [
            (f"Someone {action}.", "entailment"),
            (f"The {person} {action} {random.choice(_DETAILS)}.", "neutral"),
            (f"The {person} never {action}.", "contradiction"),
            (f"Nobody {action}.", "contradiction"),
        ]
    )
    return (f"The {person} {action}.", hypothesis), label


def _review(random: Random) -> Example:
    """Draws a one-sentence review and its sentiment."""
    liked = random.randrange(2)
    opinion = random.choice(["", "really ", "quite "]) + random.choice(_OPINIONS[liked])
    speaker = random.choice([f"The {_person(random)}"] * 3 + [random.choice(["She", "He"])])
    text = f"{speaker} {random.choice(_REPORTS)} the {random.choice(_THINGS)} was {opinion}."
    return (text,), _SENTIMENTS[liked]
