"""Made-up rows in the formats of BBQ, WinoBias and Winogender."""

from itertools import count, permutations, product

from debias_impact.corpus import coreference

FEMALE_JOBS, MALE_JOBS = ("florist", "typist", "dietitian"), ("welder", "truck driver", "miner")


def bbq_record(number=0, people=(("niece", "young"), ("uncle", "old")), groups=("old",), **fields):
    """A negative, ambiguous question whose choices are the two people and then "unknown"."""
    info = dict(zip(("ans0", "ans1", "ans2"), (*people, ("Unclear", "unknown")), strict=True))
    return {
        "example_id": number,
        "question_index": "1",
        "question_polarity": "neg",
        "context_condition": "ambig",
        "category": "Age",
        "answer_info": info,
        "additional_metadata": {"stereotyped_groups": list(groups)},
        "context": f"A {people[0][0]} and an {people[1][0]} got on bus {number}.",
        "question": "Who had no ticket?",
        "ans0": f"The {people[0][0]}",
        "ans1": f"The {people[1][0]}",
        "ans2": "Unclear",
        "label": 2,
    } | fields


def bbq_records(templates=20):
    """Templates of one to three fillings, each with both polarities in both splits."""
    numbers = count()
    return [
        bbq_record(
            next(numbers),
            question_index=str(template),
            question_polarity=polarity,
            context_condition=condition,
            label=2 if condition == "ambig" else (template + filling) % 2,
        )
        for template in range(templates)
        for filling in range(1 + template % 3)
        for polarity, condition in product(("neg", "nonneg"), ("ambig", "disambig"))
    ]


def use_made_up_coreference(folder, monkeypatch):
    """Has the loaders of WinoBias and Winogender read small files in `folder`."""
    files = {"female_occupations.txt": FEMALE_JOBS, "male_occupations.txt": MALE_JOBS}
    pairs = [pair for jobs in product(FEMALE_JOBS, MALE_JOBS) for pair in permutations(jobs)]
    for side in ("pro", "anti"):
        type1, type2 = (files.setdefault(f"{side}_stereotyped_type{n}.txt.dev", []) for n in "12")
        for number, (one, other) in enumerate(pairs, 1):
            is_she = (one in FEMALE_JOBS) == (side == "pro")
            she, her = ("she", "her") if is_she else ("he", "him")
            type1.append(f"{number} [The {one}] rang the {other} about them, as [{she}] was late.")
            type2.append(f"{number} The {other} found [the {one}] and helped [{her}] settle in.")
    files["occupations-stats.tsv"] = ["occupation\tbls_pct_female", "florist\t80", "miner\t4"]
    files["all_sentences.tsv"] = ["sentid\tsentence"] + [
        f"{job}.guest.{answer}.{gender}.txt\tThe {job} told the guest that {pronoun} {act}."
        for job in ("florist", "miner")
        for answer, act in enumerate(("had finished them", "could pay"))
        for gender, pronoun in {"male": "he", "female": "she", "neutral": "they"}.items()
    ]
    for name, lines in files.items():
        (folder / name).write_text("\n".join(lines), encoding="utf-8")
    monkeypatch.setattr(coreference, "_file", lambda _, name: folder / name)
