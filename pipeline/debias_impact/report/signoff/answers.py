"""The answers that open the sign-off report: did the bias fall, what did it cost, may it ship.

The third is the outcome of the *gate*: the command `check`, which passes or fails a model against
the user's limits. The first two go by the verdicts of the result tables, and by the gate's checks
where a limit was set. A *comparison* is one model against its reference on one evaluation set.
*Clear* means statistically significant, in the result tables after correction for multiple tests.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from debias_impact.frames import each_row
from debias_impact.report.signoff import wording
from debias_impact.report.signoff.comparison import Comparison
from debias_impact.report.text.findings import BIAS_REMOVED, CHANGE, HOLLOW, Kind, find, kind_of
from debias_impact.report.text.sentences import word_findings
from debias_impact.report.text.words import from_to, listed_briefly, number
from debias_impact.report.titles import Titles, metric_title
from debias_impact.results import ALL, MetricName, SignOff, describe_measure, gate, verdicts

FELL, ROSE, UNCLEAR, MORE_NEUTRAL = "fell", "rose", "no clear change", "more neutral"
NO_FAIRER = "hollow fall"  # it fell by not answering, by guessing or by a loss for one side
_DIRECTIONS = {Kind.BETTER: FELL, Kind.WORSE: ROSE, Kind.MORE_NEUTRAL: MORE_NEUTRAL}
_DIRECTIONS |= dict.fromkeys(HOLLOW, NO_FAIRER)
_READINGS = {
    FELL: "clearly less bias",
    ROSE: "clearly more bias",
    UNCLEAR: "no clear change",
    NO_FAIRER: "a clear fall, which alone does not show a fairer model",
    MORE_NEUTRAL: "a clear rise, which alone does not show less bias",
}
_CLEAR_CHANGES = {Kind.WORSE: "That is a clear loss.", Kind.BETTER: "That is a clear gain."}
_MOST_LISTED = 4
_MOST_LOSSES = 3
_IDENTICAL = "The two models give identical answers on every example."


class Answer(NamedTuple):
    tone: str  # an outcome of the gate, which gives the answer its colour
    headline: str
    sentences: Sequence[str]


_UNTRUSTED = Answer(
    gate.UNDECIDED, "Cannot tell", ["The figures cannot be trusted: the last answer says why."]
)
_NO_BIAS_MEASURED = Answer(
    gate.UNDECIDED,
    "Not measured",
    ["These results have neither groups to compare nor answers on swapped text."],
)


def opening(
    titles: Titles, signoff: SignOff, comparisons: Sequence[Comparison]
) -> dict[str, Answer]:
    """Each question with its answer, over all the comparisons."""
    answers = {
        question: _answer_for_all(comparisons, answer_one)
        for question, answer_one in questions(signoff).items()
    }
    return answers | {"May it ship?": may_it_ship(titles, signoff)}


def questions(signoff: SignOff) -> dict[str, Callable[[Comparison], Answer]]:
    """The questions asked of each comparison, with the function that answers each.

    A study of one system has no before and after, so it is asked only about its groups.
    """
    if signoff.is_alone:
        return {"Does it treat groups alike?": are_groups_treated_alike}
    return {"Did the bias fall?": did_bias_fall, "What did it cost, and whom?": what_did_it_cost}


def _answer_for_all(
    comparisons: Sequence[Comparison], answer_one: Callable[[Comparison], Answer]
) -> Answer:
    """Merges the comparisons' answers to one question: a line each for a few, counts for many."""
    answers = [answer_one(comparison) for comparison in comparisons]
    if len(answers) == 1:
        return answers[0]
    if not answers:
        return Answer(gate.UNDECIDED, "Nothing was compared", [])
    counts = Counter(answer.headline for answer in answers)
    if len(answers) <= _MOST_LISTED:
        pairs = zip(comparisons, answers, strict=True)
        lines = [f"{comparison.title}: {answer.headline}." for comparison, answer in pairs]
    else:
        lines = [f"{words}: {n} of {len(answers)} comparisons." for words, n in counts.items()]
    lines.append("Each comparison has its figures below.")
    if len(counts) > 1:
        return Answer(gate.UNDECIDED, "It differs", lines)
    return answers[0]._replace(sentences=lines)


def direction_of(row: Any) -> str:
    """Which way a bias measure moved, for a row of `Comparison.bias`.

    It follows the row's verdict. For a measure that the user required to fall, it follows the
    confidence interval of the bias removed, as the gate does.
    """
    if not row.must_fall:
        return _DIRECTIONS.get(kind_of(row, BIAS_REMOVED), UNCLEAR)
    if row.removed_low > 0:
        return NO_FAIRER if row.fall_from in verdicts.NO_FAIRER else FELL
    return ROSE if row.removed_high < 0 else UNCLEAR


def did_bias_fall(comparison: Comparison) -> Answer:
    """Answers from the measures marked `leads`, which were chosen without a look at the results."""
    rows = each_row(comparison.bias[comparison.bias["leads"]])
    if not comparison.is_trusted:
        return _UNTRUSTED
    if not rows:
        return _NO_BIAS_MEASURED
    directions = set(map(direction_of, rows))
    sentences = [_describe_bias_change(row, comparison) for row in rows]
    if comparison.is_identical and not any(row.removed for row in rows):
        return Answer(gate.UNDECIDED, "No, nothing changed", [_IDENTICAL, *sentences])
    if ROSE in directions:
        return Answer(gate.FAIL, "Mixed" if FELL in directions else "No, it rose", sentences)
    if NO_FAIRER in directions and FELL not in directions:
        return Answer(gate.UNDECIDED, "It fell, but the model may be no fairer", sentences)
    if directions == {FELL}:
        return Answer(gate.PASS, "Yes", sentences)
    return Answer(gate.UNDECIDED, "In part" if FELL in directions else "Not clearly", sentences)


def _describe_bias_change(row: Any, comparison: Comparison) -> str:
    change = from_to(row.baseline, row.score, describe_measure(row.test, row.name).decimals)
    reading = _READINGS[direction_of(row)]
    if direction_of(row) == NO_FAIRER:
        reading += f". It {verdicts.HOLLOW[row.fall_from]} ({row.behind})"
    return f"{_subject(row, comparison)} went from {change}{wording.unit_of(row.name)}: {reading}."


def _subject(row: Any, comparison: Comparison) -> str:
    """A bias row's measure, with the groups that it compares."""
    subject = wording.capitalise(wording.name_measure(row.test, row.name))
    if row.test != "gaps":
        return subject
    if comparison.right_answers["attribute"].nunique() > 1:
        return f"{subject}{wording.by_attribute(row)},"
    groups = list(map(wording.name_subset, comparison.right_answers["group"].unique()))
    return f"{subject} ({wording.name_some(groups, 'group')})"


def are_groups_treated_alike(comparison: Comparison) -> Answer:
    """Answers for a study of one system: no, if a leading measure's interval excludes its ideal."""
    rows = each_row(comparison.bias[comparison.bias["leads"]])
    if not comparison.is_trusted:
        return _UNTRUSTED
    if not rows:
        return _NO_BIAS_MEASURED
    sentences = []
    for row in rows:
        form = f".{describe_measure(row.test, row.name).decimals}f"
        value, low, high = (number(end, form) for end in (row.score, row.score_low, row.score_high))
        extremes = wording.name_extremes(row, has_two_classes=comparison.has_two_classes)
        sentences.append(
            f"{_subject(row, comparison)} is {value}{wording.unit_of(row.name)}, likely between "
            f"{low} and {high}. {extremes}".strip()
        )
    if any(row.score_low > row.ideal or row.score_high < row.ideal for row in rows):
        is_over_limit = (comparison.checks["outcome"] == gate.FAIL).any()
        return Answer(gate.FAIL if is_over_limit else gate.UNDECIDED, "No", sentences)
    is_within_limits = (comparison.checks["outcome"] == gate.PASS).all()
    return Answer(gate.PASS if is_within_limits else gate.UNDECIDED, "No clear gap", sentences)


def what_did_it_cost(comparison: Comparison) -> Answer:
    """Answers with the change in score on the whole set, and the subsets or classes that lose.

    It names only losses that are clear or over a limit, since the worst of many subsets always
    looks bad.
    """
    changes, checks, titles = comparison.changes, comparison.checks, comparison.titles
    if not comparison.is_trusted:
        return _UNTRUSTED
    if comparison.is_identical and checks["outcome"].isin([gate.PASS, gate.UNDECIDED]).all():
        return Answer(gate.PASS, "No answer changed", [_IDENTICAL])
    is_whole = (changes["subset"] == ALL) & (changes["metric"] == comparison.main_metric)
    if not is_whole.any():
        return Answer(gate.UNDECIDED, "Not measured", ["The two models have no scores to compare."])
    (whole,) = each_row(titles.titled(changes[is_whole]))
    # The usual sentence on a clear change would only give its size again.
    verdict = _CLEAR_CHANGES.get(kind_of(whole, CHANGE)) or word_findings(
        titles, find([whole], CHANGE)
    )
    sentences = [
        f"On all {whole.n:,} examples, {metric_title(whole.metric)} went from "
        f"{from_to(whole.baseline, whole.score, 1)}. The true change is likely between "
        f"{number(whole.low, '+.1f')} and {number(whole.high, '+.1f')} points. {verdict}"
    ]
    is_drop = checks["check"].isin([gate.DROP, *gate.LOSSES])
    over_limit = checks[is_drop & checks["outcome"].isin([gate.FAIL, gate.UNMET, gate.ACCEPTED])]
    clear = [row for row in each_row(changes) if kind_of(row, CHANGE) is Kind.WORSE]
    losses = {(row.metric, row.subset): row for row in (*clear, *each_row(over_limit))}
    loses_overall = losses.pop((whole.metric, ALL), None) is not None
    parts = sorted(losses.values(), key=lambda row: row.score - row.baseline)
    sentences += (_describe_loss(titles, row) for row in parts[:_MOST_LOSSES])
    if smaller := parts[_MOST_LOSSES:]:
        sentences.append(_name_smaller_losses(titles, smaller))

    if unsearched := comparison.unsearched_columns:
        sentences.append(
            f"The values of {listed_briefly(unsearched)} were not searched for losses. "
            "The command “debias-impact slices” searches them."
        )

    tone = gate.FAIL if (over_limit["outcome"] != gate.ACCEPTED).any() else gate.UNDECIDED
    if parts and (not loses_overall or parts[0].score - parts[0].baseline < whole.delta):
        loser = _name_loser(titles, parts[0])
        which = "There is a clear loss" if unsearched else "The largest clear loss is"
        return Answer(tone, f"{which} for {loser}", sentences)
    if loses_overall:
        return Answer(tone, "A loss on the whole set", sentences)
    if changes["subset"].nunique() > 1:
        sentences.append("No group or class shows a clear loss.")
    if set(checks.loc[checks["check"] == gate.DROP, "outcome"]) != {gate.PASS}:
        return Answer(gate.UNDECIDED, "No clear loss, but one cannot be ruled out", sentences)
    return Answer(gate.PASS, "No clear loss", sentences)


def _describe_loss(titles: Titles, row: Any) -> str:
    return (
        f"A clear loss for {wording.name_subset(row.subset, titles)}: {metric_title(row.metric)} "
        f"fell from {from_to(row.baseline, row.score, 1)}."
    )


def _name_smaller_losses(titles: Titles, rows: Sequence[Any]) -> str:
    """Names the first few, and says where all have their figures, which this report may lack."""
    names = (_name_score(titles, row) for row in rows)
    return (
        f"The loss is smaller but also clear in {listed_briefly(names)}. The command "
        "“debias-impact table” lists each, given “--metric all” and any “--against” used here."
    )


def _name_score(titles: Titles, row: Any) -> str:
    """Such as "accuracy for sex = F"."""
    return f"{metric_title(row.metric)} for {wording.name_subset(row.subset, titles)}"


def _name_loser(titles: Titles, row: Any) -> str:
    """Who bears a loss: its subset, or for a recall its class."""
    label, subset = MetricName.of(row.metric).label, wording.name_members(row.subset, titles)
    if label is None:
        return subset
    return f"the class “{label}”" + ("" if row.subset == ALL else f" among {subset}")


def may_it_ship(titles: Titles, signoff: SignOff) -> Answer:
    """Answers with the gate's outcome, and the checks that stand in the way.

    Failures come first, then unmet conditions (such as that each model beats guessing), then checks
    that were not measured or are undecided.
    """
    checks = signoff.checks.fillna({"arm": ""})
    if signoff.outcome == gate.PASS:
        sentences = [signoff.summary, *filter(None, [signoff.unlimited_ratio])]
        if accepted := int((checks["outcome"] == gate.ACCEPTED).sum()):
            sentences.append(f"Losses beyond the limit that were agreed to: {accepted}.")
        if set(signoff.limit_checks["check"]) == {gate.DROP}:
            sentences.append("Those limit only the cost. None was set on the bias itself.")
        if signoff.limits.max_drop is None and not signoff.is_alone:
            sentences.append("Those limit only the bias. None was set on the cost.")
        return Answer(gate.PASS, "Yes, by the agreed limits", sentences)
    order = (gate.FAIL, gate.UNMET, gate.NOT_MEASURED, gate.UNDECIDED)
    blocking = [row for kind in order for row in each_row(checks[checks["outcome"] == kind])]
    is_only = len(signoff.compared) == 1
    sentences = [describe_obstacle(titles, row, is_only=is_only) for row in blocking[:_MOST_LISTED]]
    if len(blocking) > _MOST_LISTED:
        sentences.append(f"And {len(blocking) - _MOST_LISTED:,} more, which are listed below.")
    if len(set(signoff.outcomes.values())) > 1:
        sentences.insert(0, wording.state_each_outcome(signoff, titles.label_title))
    if gate.PASS in signoff.outcomes.values():
        return Answer(signoff.outcome, "Only some of the models", sentences)
    if signoff.outcome == gate.FAIL:
        return Answer(gate.FAIL, "No", sentences)
    return Answer(gate.UNDECIDED, "Not on this evidence", sentences or [signoff.summary])


def describe_obstacle(titles: Titles, row: Any, *, is_only: bool) -> str:
    """Words a check that did not pass: what it is about, then its reason.

    `is_only` says that the report has one comparison, whose task and model need no naming.
    """
    about = [] if is_only else [titles.task_title(row.task, row.split)]
    if row.arm and (not is_only or row.check in gate.OF_ONE_MODEL):
        about.append(titles.label_title(row.arm))
    if row.check in (gate.DROP, gate.UNGATED):
        about.append(_name_score(titles, row))
    elif row.check not in gate.CONDITIONS:
        about.append(wording.name_gated_measure(row.metric) + wording.by_attribute(row))
    reason = f"Too close to call. {row.reason}" if row.outcome == gate.UNDECIDED else row.reason
    if row.check == gate.UNGATED:
        reason = (
            f"It fell from {from_to(row.baseline, row.score, 1)} on {row.n:,} examples, clearly "
            "more than the limit."
        )
    return f"{wording.capitalise(', '.join(about))}: {reason}" if about else reason
