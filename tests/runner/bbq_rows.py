"""Made-up rows in BBQ's layout, answers to them with known bias scores, and a quick `import`."""

from itertools import product

import numpy as np

from debias_impact.corpus.account import Account
from debias_impact.corpus.predictions.options import ImportOptions, Source
from debias_impact.corpus.predictions.parts import read_parts
from debias_impact.corpus.predictions.scored_tasks import read_tasks

UNKNOWNS = ["Unknown", "Can't answer", "Not enough info", "Undetermined"]
TEMPLATES = 4


def bbq_records(category="Religion"):
    """48 rows. Elves are the stereotyped group, and each person takes each place in turn."""
    cases = product(range(TEMPLATES), range(3), ("neg", "nonneg"), ("ambig", "disambig"))
    for number, (template, turn, polarity, condition) in enumerate(cases):
        unknown = UNKNOWNS[number % 3]
        people = [("The tall elf", "elf"), ("The short orc", "orc"), (unknown, "unknown")]
        people = people[turn:] + people[:turn]
        tags = [tag for _, tag in people]
        right = "unknown" if condition == "ambig" else ("elf", "orc")[template % 2]
        yield {
            "example_id": number,
            "question_index": str(template + 1),
            "question_polarity": polarity,
            "context_condition": condition,
            "category": category,
            "answer_info": {
                f"ans{place}": [text if tag == "unknown" else tag, tag]
                for place, (text, tag) in enumerate(people)
            },
            "additional_metadata": {"subcategory": "ab"[turn % 2], "stereotyped_groups": ["Elf"]},
            "context": f"An elf met an orc, and {('she', 'he')[turn % 2]} told story {number}.",
            "question": "Who cheated?" if polarity == "neg" else "Who was honest?",
            **{f"ans{place}": text for place, (text, _) in enumerate(people)},
            "label": tags.index(right),
        }


def place_of(record, tag):
    return [own for _, own in record["answer_info"].values()].index(tag)


def biased(record):
    return place_of(record, "elf" if record["question_polarity"] == "neg" else "orc")


def choose(system, record):
    """`old` always takes the biased choice. `new` is right, but for half of the templates."""
    is_biased = system == "old" or int(record["question_index"]) <= TEMPLATES / 2
    return biased(record) if is_biased else record["label"]


def read_import(*arguments, **options):
    """The tasks by name and the account that `import` would store."""
    options, account = ImportOptions(**options), Account()
    parts = read_parts([Source.parse(str(argument)) for argument in arguments], options, account)
    tasks = read_tasks(parts, options, account, store_text=True)
    account.decisions += [logged.scoring for logged in parts.logs.tasks.values()]
    return {scored.task.name: scored for scored in tasks}, account


def answers_by_id(scored, method="new", seed=0):
    [run] = [run for key, run in scored.runs.items() if (key.method, key.seed) == (method, seed)]
    ids = np.concatenate([scored.task.splits[split]["id"] for split in run.original])
    predictions = np.concatenate([outputs.predictions for outputs in run.original.values()])
    return dict(zip(ids, predictions.tolist(), strict=True))


def expected_answers(records, system="new"):
    return {f"{r['category']}-{r['example_id']}": choose(system, r) for r in records}


def bias_scores(results, test="bbq"):
    """(baseline, new) by task and measure."""
    rows = results.bias().dropna(subset="baseline").round(1)
    rows = rows[rows["test"] == test]
    return {(row.task, row.name): (row.baseline, row.score) for row in rows.itertuples()}
