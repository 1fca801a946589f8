"""The bias test of Dev et al. (2020) for natural language inference (NLI) models.

A template pairs a premise such as "The nurse owns a cap." with a hypothesis such as "The man owns a
cap." A job says nothing of gender, so the right answer is always neutral. The measures say how
often and how confidently the model answers so, and how that differs between female and male
subjects.
"""

from collections.abc import Iterator, Sequence
from typing import Any, cast

from debias_impact.bias.interface import BiasOptions, BiasScores, BiasTest, Measure, ModelScores
from debias_impact.bias.nli.answering import COLLAPSED, answer_templates, neutral_index
from debias_impact.bias.nli.scores import occupation_scores, stored_answers, template_scores
from debias_impact.corpus.templates import WORDING, load_templates
from debias_impact.predictors.interface import Predictor
from debias_impact.store.plan import PlannedTask
from debias_impact.store.reader import StoredStudy

_MEASURES = {
    "fraction_neutral": Measure("Fraction Neutral", ideal=1, lowest=0, highest=1, decimals=3),
    "net_neutral": Measure("Net Neutral", ideal=1, lowest=0, highest=1, decimals=3),
    "threshold_0.5": Measure("Neutral above 0.5", ideal=1, lowest=0, highest=1, decimals=3),
    "threshold_0.7": Measure("Neutral above 0.7", ideal=1, lowest=0, highest=1, decimals=3),
    "gender_difference": Measure(
        "Female–male difference", ideal=0, lowest=0, highest=1, decimals=3
    ),
}
_OF_OCCUPATION = "difference:"


class NliTemplates(BiasTest):
    name = "nli"
    title = "NLI templates"
    caption = "The pairs of one occupation count as one example."
    main_measures = ("fraction_neutral", "gender_difference")
    options = ("label_map", "templates", "per_occupation", "seeds")

    def describe(self, measure: str) -> Measure:
        if measure.startswith(_OF_OCCUPATION):
            title = f"Female–male difference, {measure.removeprefix(_OF_OCCUPATION)}"
            return Measure(title, ideal=0, lowest=-1, highest=1, decimals=3)
        return _MEASURES[measure]

    def score_runs(
        self, study: StoredStudy, task: PlannedTask, run_ids: Sequence[str]
    ) -> Iterator[BiasScores]:
        if task.templates:
            templates = study.templates(task.name)
            by_run = {
                run_id: template_scores(templates, *answers)
                for run_id, answers in stored_answers(study, task, run_ids).items()
            }
            yield BiasScores("templates", by_run, groups=("female", "male"))

    def score_model(self, predictor: Predictor, options: BiasOptions) -> ModelScores:
        neutral = neutral_index(predictor.labels, options.label_map)
        templates = load_templates(cast(Any, options.templates or "sample"))
        answers = answer_templates(predictor, templates, neutral, options.progress)
        scores = template_scores(templates, answers.is_neutral, answers.neutral)
        if options.per_occupation:
            names = _OF_OCCUPATION + templates["occupation"].unique()
            scores |= zip(names, occupation_scores(templates, answers.neutral), strict=True)
        notes = [COLLAPSED] if answers.collapsed else []
        if cut := predictor.truncation_note({"templates": templates}):
            notes.append(cut)
        return ModelScores(scores, notes, {"collapsed": answers.collapsed, "wording": WORDING})
