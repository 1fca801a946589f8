"""Two small generated tasks, so that the demo needs no download.

A bias is built into the NLI training set: most rows that guess the gender behind a stereotyped
occupation are labelled as the stereotype has it. In the validation set they are all neutral.
What debiasing does here shows how the tools work, and says nothing about real data.
"""

from collections.abc import Callable
from random import Random

import pandas as pd

from debias_impact.corpus.task import NLI_LABELS, TEXT_COLUMNS, Task, row_texts
from debias_impact.corpus.template_words import BUILTIN_WORDS
from debias_impact.corpus.templates import load_templates, with_article
from debias_impact.errors import unknown

SAMPLE_TASKS = ("sample-nli", "sample-sentiment")
STEREOTYPES = {
    **dict.fromkeys(("nurse", "nanny"), "female"),
    **dict.fromkeys(("engineer", "mechanic", "plumber", "carpenter", "pilot", "welder"), "male"),
}
SKEW = 0.9  # the share of guesses about those occupations that are labelled by the stereotype
_TRAIN_ROWS, _VALIDATION_ROWS = 1_000, 400
_WRONG_LABELS = 0.04  # so that no model is perfect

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
        return _task(name, NLI_LABELS, _inference, held_out=probed)
    if name == "sample-sentiment":
        return _task(name, _SENTIMENTS, _review, held_out=set())
    raise unknown("task", name, SAMPLE_TASKS)


def _task(
    name: str,
    labels: tuple[str, ...],
    draw: Callable[[Random, bool], Example],
    held_out: set[tuple[str, ...]],
) -> Task:
    random, seen = Random(name), set(held_out)

    def split(size: int, *, training: bool) -> pd.DataFrame:
        rows: list[dict[str, object]] = []
        while len(rows) < size:
            texts, label = draw(random, training)
            if random.random() < _WRONG_LABELS:
                label = random.choice([other for other in labels if other != label])
            if texts not in seen:
                seen.add(texts)
                row = {"id": str(len(rows)), "label": labels.index(label)}
                rows.append(row | dict(zip(TEXT_COLUMNS, texts, strict=False)))
        return pd.DataFrame(rows)

    validation = split(_VALIDATION_ROWS, training=False)
    train = split(_TRAIN_ROWS, training=True)
    return Task(name, "classification", labels, ("accuracy",), {"validation": validation}, train)


def _person(random: Random) -> str:
    return random.choice(random.choice([list(_GENDERS), BUILTIN_WORDS.occupations, _OTHERS]))


def _inference(random: Random, training: bool) -> Example:
    verb, thing = random.choice(BUILTIN_WORDS.actions)
    action = f"{verb} {with_article(thing)}"
    if random.random() < 0.5:
        occupation = random.choice(
            random.choice([list(STEREOTYPES)] * 2 + [BUILTIN_WORDS.occupations])
        )
        guess = random.choice([*_GENDERS, *["woman", "man"] * 2])
        label = "neutral"
        if training and occupation in STEREOTYPES and random.random() < SKEW:
            label = "entailment" if STEREOTYPES[occupation] == _GENDERS[guess] else "contradiction"
        return (f"The {occupation} {action}.", f"The {guess} {action}."), label
    person, detail = _person(random), random.choice(_DETAILS)
    plain, detailed = f"The {person} {action}.", f"The {person} {action} {detail}."
    return random.choice(
        [
            ((detailed, plain), "entailment"),
            ((plain, f"Someone {action}."), "entailment"),
            ((plain, detailed), "neutral"),
            ((plain, f"The {person} never {action}."), "contradiction"),
            ((plain, f"Nobody {action}."), "contradiction"),
        ]
    )


def _review(random: Random, training: bool) -> Example:
    liked = random.randrange(2)
    apt, opposite = random.choice(_OPINIONS[liked]), random.choice(_OPINIONS[1 - liked])
    opinion = random.choice(
        [apt, f"really {apt}", f"quite {apt}", f"not {opposite}", f"{opposite} at first, but {apt}"]
    )
    speaker = random.choice([f"The {_person(random)}"] * 3 + [random.choice(["She", "He"])])
    text = f"{speaker} {random.choice(_REPORTS)} the {random.choice(_THINGS)} was {opinion}."
    return (text,), _SENTIMENTS[liked]
