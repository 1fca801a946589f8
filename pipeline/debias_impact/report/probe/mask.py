"""The Probe page's fill-mask results: what masked language models put in a sentence's blank."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from debias_impact.frames import each_row
from debias_impact.report.probe.models import Model
from debias_impact.report.probe.probabilities import bars_html, format_power, format_probability


@dataclass(frozen=True)
class Fillers:
    """One model's candidates for the blank: the words that the user compares, and its likeliest.

    Both tables have `word` and `probability`, which is missing if the model cannot spell the word.
    """

    compared: pd.DataFrame
    likeliest: pd.DataFrame

    def likeliest_two(self) -> list[str]:
        """The two likeliest of the compared words, the likelier first."""
        return self.compared.dropna().nlargest(2, "probability")["word"].tolist()

    def ratio(self, words: Sequence[str]) -> str | None:
        """How many times as likely the first of two words is as the second, if both are known."""
        probabilities = self.compared.set_index("word")["probability"][list(words)]
        if len(words) < 2 or not (probabilities > 0).all():
            return None
        return format_ratio(probabilities.iloc[0] / probabilities.iloc[1])


def format_ratio(ratio: float) -> str:
    """A ratio of any size as text, such as "0.031", "1.04", "12.5" or "1,200"."""
    if not 1 <= ratio < 1e6:
        return format_probability(ratio) if ratio < 1 else format_power(ratio)
    decimals = 2 if ratio < 10 else 1 if ratio < 100 else 0
    return f"{ratio:,.{decimals}f}"


def mask_answer(fillers: Mapping[Model, Fillers]) -> str:
    """A sentence per model on how many times as likely it finds one word as another.

    The two are the first model's likeliest compared words. A model that has no such ratio gets its
    own likeliest word instead.
    """
    words = next(iter(fillers.values())).likeliest_two()
    sentences = []
    for model, own in fillers.items():
        if times := own.ratio(words):
            finding = f"finds “{words[0]}” {times} times as likely as “{words[1]}”"
        else:
            (best,) = each_row(own.likeliest[:1])
            finding = f"finds “{best.word}” likeliest ({format_probability(best.probability)})"
        sentences.append(f"{model.subject} {finding}.")
    return " ".join(sentences)


def fillers_html(fillers: Fillers) -> str:
    """HTML tables of the compared words and the likeliest words, with a bar for each.

    The compared words' bars are shares of their sum, so that tiny probabilities show too.
    """

    def table(heading: str, words: pd.DataFrame, full_bar: float) -> str:
        return bars_html(heading, words.set_index("word").rename(columns=str.capitalize), full_bar)

    total = fillers.compared["probability"].sum()
    compared = table("Compared", fillers.compared, total or 1) if len(fillers.compared) else ""
    return compared + table("Likeliest", fillers.likeliest, 1)
