"""Every lead's sentences, held against the table, over generated studies and random filters.

Each sentence is read back as a reader would: its names pick rows from the table, and its numbers
must hold for those rows.
"""

import random
import re
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

from benchmarks.synthetic import write_study
from debias_impact import Arm, open_results
from debias_impact.frames import each_row
from debias_impact.report.rows import at_highest_rate
from debias_impact.report.selection import Selection
from debias_impact.report.sweeps import find_sweeps
from debias_impact.report.text import leads
from debias_impact.report.text.findings import CHANGE, EXCESS, SLOPE, Kind
from debias_impact.report.text.sentences import word_findings
from debias_impact.store.outputs import outputs_table, write_table

ARMS = [Arm("cda", 0.5), Arm("cda", 1.0), Arm("placebo", 1.0), Arm("dropout")]
STUDIES = {
    "losses": {"tasks": ["rte", "qnli", "mnli", "stsb"], "rows": 1_500, "effect": 0.08},
    "gains": {"tasks": ["sst2", "tickets"], "rows": 2_500, "effect": -0.1, "seeds": 2},
    "models": {"tasks": ["rte", "qnli"], "rows": 600, "effect": 0.03, "models": ["a/S", "a/L"]},
    "small": {"tasks": ["cola", "qnli", "rte"], "rows": 60, "effect": 0.0, "seeds": 1},
}
TRIALS = 12
NUMBER = r"(\d+\.\d+)"
# What each phrase claims of its rows' verdicts.
CLAIMS = {
    "ruled out|to within": {"negligible"},
    "Cannot tell": {"no clear change", "no clear gap", "no clear trend"},
    "collapsed": {"collapsed", "reference collapsed"},
    "too few": {"too few examples"},
    "exactly": {"same runs"},
}
BOUNDS = [f"more than {NUMBER} points is ruled out", f"could be up to {NUMBER}", f"within {NUMBER}"]


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    root = tmp_path_factory.mktemp("claims")
    folders = {name: write_study(root / name, arms=ARMS, **kw) for name, kw in STUDIES.items()}
    rows = np.arange(STUDIES["small"]["rows"])
    for run in folders["small"].read_plan().runs:
        if run.task == "cola" and run.method in ("baseline", "dropout"):
            constant = pa.concat_tables([outputs_table("validation", rows, rows * 0)])
            write_table(folders["small"].run_path(run.id), constant)
    opened = [open_results(root / name) for name in STUDIES]
    return [*opened, open_results(root / "gains", root / "small")]


@pytest.fixture(scope="module")
def selections(studies):
    pick = random.Random(0)

    def some(names):
        return pick.sample(names, pick.randint(0, len(names)))

    return [
        Selection(
            results,
            some([task.name for task in results.plan.tasks]),
            some(list(results.methods)),
            view=pick.choice(results.views),
            against=pick.choice(["baseline", "baseline", "placebo"]),
            margin=pick.choice([1, 3, 10]),
        )
        for results in studies
        for _ in range(TRIALS)
    ]


@pytest.fixture(scope="module")
def score_leads(selections):
    """Each lead on task scores, with its selection and the rows that its page shows."""
    found = []
    for index, selection in enumerate(selections):
        cells = selection.table() if index % 3 == 0 else at_highest_rate(selection.table())
        cells = cells[(cells["task"] != "average") & (cells["n"] > 0)]
        is_whole = cells["subset"] == "all"
        found.append((selection, leads.cost_lead(selection, cells), cells[is_whole]))
        found.append((selection, leads.subsets_lead(selection, cells), cells[~is_whole]))
        for sweep in find_sweeps(selection) if selection.against == "baseline" else ():
            slopes = sweep.slopes[(sweep.slopes["task"] != "average") & (sweep.slopes["n"] > 0)]
            found.append((selection, leads.sweep_lead(selection, sweep), slopes))
    return found


def key(row):
    return row.task, row.split, getattr(row, "arm", ""), row.subset


def each_sentence(score_leads):
    """With the finding, and the page's own rows of the same scope: pooled, or single tasks."""
    for selection, lead, shown in score_leads:
        for finding in lead.findings:
            is_pooled = finding.rows[0].task == "pooled"
            scope = [row for row in each_row(shown) if (row.task == "pooled") == is_pooled]
            text = word_findings(selection, [finding])
            assert text.split(": ", 1)[-1] in f"{lead.answer} {lead.details}"
            yield selection, finding, text, scope


def named_rows(selection, text, scope):
    """The rows that "for Female under CDA on RTE" picks; a part that is left out picks all."""
    where = re.search(r" (?:for|under) (.*?)(?:: |, which|\.$)", text)[1]
    names = set(
        re.split(
            ", | and | under | on ",
            where.replace("the subset with no listed word", "No listed word"),
        )
    )
    names |= {"All"} if "the whole set" in names and "every subset" not in names else set()

    rates = Counter(
        arm._replace(rate=None) for arm in {Arm.of(r) for r in scope if "arm" in vars(r)}
    )

    def method(row):
        if "arm" not in vars(row):
            return set()
        is_one_of_several = rates[Arm.of(row)._replace(rate=None)] > 1
        return {row.arm_title if is_one_of_several else selection.short_title(Arm.of(row))}

    for part in (
        method,
        lambda row: {row.task_title},
        lambda row: {row.subset_title},
    ):
        scope = [row for row in scope if part(row) & names] or scope
    return scope


def test_every_row_shown_is_in_exactly_one_finding(score_leads):
    for _, lead, shown in score_leads:
        told = Counter(key(row) for finding in lead.findings for row in finding.rows)
        assert told == Counter(map(key, each_row(shown)))


def test_the_trials_meet_every_kind_of_finding(score_leads):
    met = {(f.quantity, f.kind) for _, lead, _ in score_leads for f in lead.findings}
    kinds = (Kind.WORSE, Kind.BETTER, Kind.NEGLIGIBLE, Kind.UNCLEAR)
    assert {(quantity, kind) for quantity in (CHANGE, EXCESS, SLOPE) for kind in kinds} <= met
    assert {(CHANGE, Kind.COLLAPSED), (EXCESS, Kind.UNTESTED)} <= met


def test_a_sentence_has_the_verdict_and_the_bounds_of_the_rows_that_it_names(score_leads):
    for selection, finding, text, scope in each_sentence(score_leads):
        if finding.kind in (Kind.WORSE, Kind.BETTER) or re.search("possible[^:]*$", text):
            continue
        assert "None" not in text
        (allowed,) = (verdicts for phrase, verdicts in CLAIMS.items() if re.search(phrase, text))
        _, low, high, verdict = finding.quantity
        assert not re.search(r"(Cannot tell|No test)[^:]* in all \d", text)
        if count := re.search(r"in (?:all|any of the|(\d+) of the) (\d+) comparisons", text):
            rows = [row for row in scope if getattr(row, verdict) in allowed]
            assert (len(rows), len(scope)) == (int(count[1] or count[2]), int(count[2])), text
        else:
            rows = named_rows(selection, text, scope)
            assert set(map(key, rows)) == set(map(key, finding.rows)), text
        assert {getattr(row, verdict) for row in rows} <= allowed, text
        for bound in filter(None, (re.search(pattern, text) for pattern in BOUNDS)):
            reach = max(-getattr(row, low) for row in rows)
            if "within" in bound[0]:
                reach = max(reach, *(getattr(row, high) for row in rows))
            assert max(reach, 0) - 1e-6 <= float(bound[1]) <= max(reach, 0) + 0.1 + 1e-6, text


def test_cannot_tell_comes_with_what_would_settle_it(score_leads):
    for _, finding, text, _ in each_sentence(score_leads):
        if "Cannot tell" not in text or finding.quantity == SLOPE:
            continue
        assert re.search(r"(seeds|examples|data).* would find an? (excess )?change of", text)
        row = finding.typical_case
        if seeds := re.search(r"bout ([\d,]+) seeds", text):
            assert int(seeds[1].replace(",", "")) > row.seeds > 1
        if examples := re.search(r"bout ([\d,]+) examples", text):
            assert int(examples[1].replace(",", "")) > row.n
        assert row.seeds > 1 or "seeds" not in text


def test_a_clear_change_names_its_largest_rows_and_bounds_the_rest(score_leads):
    for _, finding, text, scope in each_sentence(score_leads):
        if finding.kind not in (Kind.WORSE, Kind.BETTER):
            continue
        value, _, _, verdict = finding.quantity
        is_worse = finding.kind is Kind.WORSE
        clear = (
            {"loss", "worse than all", "falls"}
            if is_worse
            else {"gain", "better than all", "rises"}
        )
        sizes = [abs(getattr(row, value)) for row in scope if getattr(row, verdict) in clear]
        sizes.sort(reverse=True)
        subject = "A subset fares clearly" if finding.quantity == EXCESS else "The score clearly"
        if rest := re.search(rf" {subject} .* in (\d+) more .* up to {NUMBER} points", text):
            assert bool(re.search("worse|falls", rest[0])) == is_worse
            text, named = text[: rest.start()], len(sizes) - int(rest[1])
            assert max(sizes[named:]) <= float(rest[2]) + 1e-6
            sizes = sizes[:named]
        told = re.findall(rf"(?:loses|gains|fares|by|,|and) {NUMBER}", text)
        assert sorted(map(float, told), reverse=True) == pytest.approx(sizes, abs=0.051), text
        if finding.quantity == CHANGE:
            assert ("loses" in text, "gains" in text) == (is_worse, not is_worse)
        for verb, own in re.findall(r"(loses|gains) [^(]*\(its own change is (.)", text):
            assert own in ("−0" if verb == "loses" else "+0"), text


def test_any_reference_but_the_baseline_is_named(score_leads):
    for _, lead, shown in score_leads:
        if lead.findings and "reference" in shown:
            is_named = lead.answer.startswith("Compared with Placebo. ")
            assert is_named == (set(shown["reference"].str[:7]) == {"placebo"})


def test_bias_is_said_to_move_just_where_a_main_measure_clearly_does(selections):
    main = ["flip_rate", "mean_change", "tpr_rms", "gender_difference", "fraction_neutral"]
    moves = Counter()
    for selection in selections:
        bias = selection.bias()
        text = leads.bias_lead(selection, bias).answer
        rows = at_highest_rate(bias[bias["name"].isin(main) & bias["delta"].notna()])
        assert ("Compared with Placebo." in text) == (
            selection.against == "placebo" and len(rows) > 0
        )
        if "also changes clearly" in text:
            continue
        sentences = re.split(r"(?<=\.)\s|shown: ", text)
        for row in each_row(rows.drop_duplicates("arm")):
            own = rows[rows["arm"] == row.arm]
            name = re.escape(selection.short_title(Arm.of(row)))
            said = " ".join(s for s in sentences if re.match(f"{name} [a-z]", s))
            fell = own[(own["verdict"] == "bias fell") & (own["name"] != "fraction_neutral")]
            rose = own[own["verdict"] == "bias rose"]
            if said:
                assert not re.search(
                    rf"not clearly change under [^.]*{name}(,| and|\.\s|\.$)", text
                )
            for phrase, clear in (("lowers bias", fell), ("raises bias", rose)):
                assert (phrase in said) == bool(len(clear)), (phrase, text)
                levels = re.findall(rf"{phrase} \([^:]*: {NUMBER}%? to {NUMBER}", said)
                for before, after in levels:
                    decimals = len(before.partition(".")[2])
                    known = clear[["baseline", "score"]].map(f"{{:.{decimals}f}}".format)
                    assert [before, after] in known.to_numpy().tolist(), text
                    moves[phrase] += 1
    assert len(moves) == 2
