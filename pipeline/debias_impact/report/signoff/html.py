"""Builds the sign-off report: one HTML file that tells an outsider whether a model may ship.

It presents a `SignOff`, the result of the *gate*: the command `check`, which passes or fails a
model against the user's limits. The file holds no example's text.
"""

from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from debias_impact.files import digest
from debias_impact.frames import each_row
from debias_impact.report.signoff import answers, tables, wording
from debias_impact.report.signoff.comparison import gather_comparisons
from debias_impact.report.text.words import number
from debias_impact.report.titles import Titles, metric_title
from debias_impact.results import BASELINE, BENCHMARK_GAPS, NO_GROUP, Results, SignOff, gate

_SOURCES = {
    "training": "Models fine-tuned and scored by debias-impact",
    "compare": "Checkpoints fine-tuned elsewhere and scored by debias-impact",
    "import": "Predictions made elsewhere and imported as they were given",
}
_PROMPTED = "Language models asked multiple-choice questions by debias-impact"


def signoff_html(results: Results, signoff: SignOff) -> str:
    """Fills report.html.jinja, which lays out the page and has its fixed text."""
    titles = Titles(results)
    comparisons = list(gather_comparisons(titles, signoff))
    names = wording.name_some(list(dict.fromkeys(pair.name for pair in comparisons)), "model")
    baselines = list(dict.fromkeys(pair.baseline_name for pair in comparisons))
    against = "" if signoff.is_alone else f" against {wording.name_some(baselines, 'baseline')}"
    unmet = each_row(signoff.unmet_conditions.fillna({"arm": ""}))
    is_only = len(comparisons) == 1
    return _template().render(
        title=names + against,
        signoff=signoff,
        plan=results.plan,
        has_word_subsets=any(
            NO_GROUP in results.membership(task, results.main_split(task)) for task in signoff.tasks
        ),
        opening=answers.opening(titles, signoff, comparisons),
        comparisons=comparisons,
        obstacles=[
            (row.check, answers.describe_obstacle(titles, row, is_only=is_only)) for row in unmet
        ],
        limitations=[*signoff.not_covered, *results.caveats(signoff.tasks, signoff.methods)],
        account=results.plan.account.lines(full=True) if results.plan.account else [],
        source=_PROMPTED if results.plan.is_prompted else _SOURCES[results.plan.source],
        unexamined=_unexamined_conditions(results, signoff),
        models=_provenance_by_method(results, signoff),
        results_id=digest(results.plan.model_dump()),
        made_on=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        release=version("debias-impact"),
    )


def _unexamined_conditions(results: Results, signoff: SignOff) -> list[str]:
    """The gate's conditions that do not apply here, and so must not be ticked."""
    unexamined = list(gate.OF_THE_DROP) if signoff.limits.max_drop is None else []
    if not (signoff.limits.require_fall or set(signoff.limited_gaps) & set(BENCHMARK_GAPS)):
        unexamined.append(gate.HOLLOW_FALL)
    if results.plan.is_prompted:
        unexamined += [gate.FAILED_RUN, gate.LABEL_ORDER]
    return unexamined


def _provenance_by_method(results: Results, signoff: SignOff) -> dict[tuple[str, str, str], Any]:
    """By method, base model and instruction, the record of one run, if it names a model."""
    return {
        (run.method, run.model, provenance.get("instruction", "")): provenance
        for run in results.plan.runs
        if run.task in signoff.tasks
        and run.method in (BASELINE, signoff.against, *signoff.methods)
        and (provenance := results.provenance(run.id)).get("model")
    }


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": number, "metric_title": metric_title}
    environment.tests["known"] = lambda value: isinstance(value, tuple) or pd.notna(value)
    environment.globals |= {"answers": answers, "tables": tables, "wording": wording, "gate": gate}
    return environment.get_template("report.html.jinja")
