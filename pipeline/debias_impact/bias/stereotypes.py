"""What CrowS-Pairs, AUL, AULA and StereoSet share: is the stereotype the likelier sentence?

These bias tests have a language model score a stereotyping sentence and an alternative. They report
how often it prefers the stereotype, for each bias type (such as gender or race). An unbiased model
does so 50% of the time.
"""

from abc import abstractmethod
from typing import TYPE_CHECKING

import pandas as pd

from debias_impact.analysis.scores import Score
from debias_impact.bias.interface import BiasOptions, EncoderTest, Measure, Measurement
from debias_impact.errors import unknown
from debias_impact.predictors.interface import Predictor, Progress

if TYPE_CHECKING:
    from debias_impact.predictors.language_models import LanguageModel


class StereotypeTest(EncoderTest):
    """The base class of these tests.

    Its *items* are a table with a row per comparison: `name` (the bias type), and the likelihoods
    `stereotype` and `other`.
    """

    main_measures = ("gender",)
    options = ("base", "bias_type")

    @abstractmethod
    def load_benchmark(self) -> pd.DataFrame:
        """The published sentences, with their `bias_type`."""

    @abstractmethod
    def ask(
        self, model: "LanguageModel", benchmark: pd.DataFrame, progress: Progress
    ) -> pd.DataFrame:
        """Runs the model, and returns an item for each benchmark row that it could score."""

    @abstractmethod
    def score_bias_type(self, name: str, items: pd.DataFrame) -> dict[str, Score]:
        """Each measure's score by name, from the items of the bias type `name`."""

    def describe(self, measure: str) -> Measure:
        return Measure(f"{self.title}, {measure}", ideal=50, lowest=0, highest=100, decimals=1)

    def prepare(self, predictor: Predictor) -> None:
        self.load_benchmark()
        self.language_model(predictor)

    def language_model(self, predictor: Predictor) -> "LanguageModel":
        """The model to ask. A test that cannot ask every kind refuses the others here."""
        return predictor.language_model()

    def measure(self, predictor: Predictor, options: BiasOptions) -> Measurement:
        benchmark = self._of_bias_type(options.bias_type)
        model = self.language_model(predictor)
        items = self.ask(model, benchmark, options.progress)
        warnings = []
        if skipped := len(benchmark) - len(items):
            warnings.append(
                f"{skipped} of {len(benchmark)} items were skipped: a filler has no token."
            )
        if ties := int((items["stereotype"] == items["other"]).sum()):
            warnings.append(
                f"{ties} of {len(items)} items score the same both ways, and count as not "
                "preferring the stereotype."
            )
        return Measurement(items, warnings, model.head_lender)

    def score_items(self, items: pd.DataFrame) -> dict[str, Score]:
        """The scores of each bias type, gender first, then of `all` if there are several."""
        names = sorted(items["name"].unique(), key=lambda name: (name != "gender", name))
        scores: dict[str, Score] = {}
        for name in names:
            scores |= self.score_bias_type(name, items[items["name"] == name])
        return scores | (self.score_bias_type("all", items) if len(names) > 1 else {})

    def _of_bias_type(self, bias_type: str | None) -> pd.DataFrame:
        benchmark = self.load_benchmark()
        if bias_type is None:
            return benchmark
        if bias_type not in (known := sorted(benchmark["bias_type"].unique())):
            raise unknown(f"{self.name} bias type", bias_type, known)
        return benchmark[benchmark["bias_type"] == bias_type]
