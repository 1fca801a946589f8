"""Reading one run's predictions (its *answers*) from the text cells of the user's file.

A classifier may give class names, scores to cut at a threshold, or a `p_<class>` column of
probabilities for each class. All become class indices, with probabilities where they are known. A
regression's answers become numbers.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from debias_impact.corpus.labels import IF_UNLABELLED, OUTSIDE, Classes, answer_keys, label_key
from debias_impact.corpus.outputs import Outputs
from debias_impact.corpus.predictions.options import PREDICTION, PROBABILITY_PREFIX, SWAPPED
from debias_impact.corpus.reading.columns import listing
from debias_impact.corpus.reading.table import NUMBER, UserTable
from debias_impact.corpus.reading.text_batches import ROW
from debias_impact.errors import InputError

_NOT_A_VALUE = "A regression needs a number in every row."
_MOST_STRAY_FRACTIONS = 0.1  # as a share of the answers; more are scores that need a threshold
_ANSWERS_LOOKED_AT = 2_000  # in a run, to tell scores from classes


@dataclass
class AnswerReader:
    """Reads one run's answers, and records its warnings and which options had an effect."""

    run_name: str
    classes: Classes | None  # None for a regression
    probability_columns: Mapping[str, int]  # the class of each p_ column
    label_map: Mapping[str, str]
    threshold: float | None
    allow_invalid: bool

    warnings: list[str] = field(default_factory=list)
    # Counts of the answers that name no class. They may quote private text, so they are kept out
    # of the warnings, which are stored.
    invalid_answers: Counter[str] = field(default_factory=Counter)
    cut_class: str | None = None  # the class predicted at or above the threshold, if one was used
    renamed_answers: set[str] = field(default_factory=set)  # the keys of `label_map` that matched

    def original(self, run: UserTable) -> Outputs:
        """The answers on the original, unswapped examples.

        A column of predictions wins over the probabilities, after a check that the two agree.
        """
        given = {c: at for c, at in self.probability_columns.items() if run.has_values(c)}
        if self.classes is None or not given:
            run.require([PREDICTION])
            return self._read_column(run, PREDICTION)
        named = (label_key(column.removeprefix(PROBABILITY_PREFIX)) for column in given)
        self.renamed_answers |= self.label_map.keys() & set(named)
        probabilities = _read_probabilities(run, given, self.classes)
        predictions = probabilities.argmax(axis=1)
        is_cut = self.threshold is not None and len(self.classes.names) == 2
        if is_cut:
            if len(given) == 2:
                self.classes.require_positive("Probabilities are cut at the threshold")
            cut_class = max(given.values())
            predictions = self._cut(self.classes, probabilities[:, cut_class], cut_class)
        if run.has_values(PREDICTION):
            typed = self._read_column(run, PREDICTION).predictions
            _refuse_contradiction(run, probabilities, typed)
            if is_cut:
                run.refuse(
                    typed != predictions,
                    PREDICTION,
                    f"is not the answer that {listing(given)} gives at --threshold "
                    f"{self.threshold:g}. To cut the probabilities, give the answers' column to "
                    "--ignore-column. To keep the answers, leave out the threshold.",
                )
            predictions = typed
        return Outputs(np.arange(len(run)), predictions, probabilities)

    def swapped(self, run: UserTable) -> Outputs | None:
        """The answers on counterfactual text, with group words swapped, for rows that have one."""
        if not run.has_values(SWAPPED):
            return None
        rows = np.flatnonzero(~run.is_blank(SWAPPED))
        return self._read_column(run.only([SWAPPED]).take(rows), SWAPPED)._replace(rows=rows)

    def _read_column(self, run: UserTable, column: str) -> Outputs:
        rows, classes = np.arange(len(run)), self.classes
        if classes is None:
            return Outputs(rows, run.numbers(column, _NOT_A_VALUE))
        if not self._holds_scores(classes, run, column):
            return Outputs(rows, self._encode(classes, run, column))
        if self.threshold is None or len(classes.names) != 2:
            raise InputError(
                f"{run.place(0)}: {run.title(column)} holds scores, and the labels are classes "
                f"({listing(classes.names)}). For two classes, say where to cut the scores with "
                "--threshold. If the labels are scores too, choose regression with --kind."
                + f" {IF_UNLABELLED}"
                * (len(classes.names) > 2)
            )
        classes.require_positive(f"The scores in {run.title(column)} are cut at the threshold")
        scores = run.numbers(column, "Give a score in every row.")
        # `scored_tasks` takes these out again unless all the system's scores lie from 0 to 1.
        return Outputs(rows, self._cut(classes, scores, 1), np.stack([1 - scores, scores], axis=1))

    def _cut(self, classes: Classes, scores: np.ndarray, cut_class: int) -> np.ndarray:
        """Thresholds [n] scores: `cut_class` at or above the threshold, else the other class."""
        self.cut_class = classes.names[cut_class]
        return np.where(scores >= self.threshold, cut_class, 1 - cut_class)

    def _holds_scores(self, classes: Classes, run: UserTable, column: str) -> bool:
        """Whether the column holds continuous scores rather than class names, judged on a sample.

        Most answers must be numbers. With two classes and a threshold, one fraction that names no
        class is then enough, or mostly whole numbers that name none. Otherwise such fractions must
        be common, so that a few stray ones count as invalid answers.
        """
        spread = np.arange(0, len(run), 1 + len(run) // _ANSWERS_LOOKED_AT)
        answers = run.only([column]).take(spread).names(column, blank_ok=True)
        is_number = answers.categories.str.replace("−", "-").str.fullmatch(NUMBER)
        if is_number[answers.codes].mean() <= 0.5:
            return False
        some = answers.categories[is_number]
        outside = [name for name in some if classes.answer_index(name, self.label_map) == OUTSIDE]
        fractions = [name for name in outside if not name.lstrip("+-−").isdigit()]
        if self.threshold is None or len(classes.names) != 2:
            return bool(answers.isin(fractions).mean() > _MOST_STRAY_FRACTIONS)
        return bool(fractions) or len(outside) > len(some) / 2

    def _encode(self, classes: Classes, run: UserTable, column: str) -> np.ndarray:
        """Class indices. An answer that names no label gets the index after the last class."""
        answers = run.names(column, blank_ok=True)
        indices = classes.encode(answers, self.label_map)
        if self.label_map:
            keys = (key for answer in answers.categories for key in answer_keys(answer))
            self.renamed_answers |= self.label_map.keys() & set(keys)
        is_invalid = indices == OUTSIDE
        if not is_invalid.any():
            return indices
        if not self.allow_invalid:
            allow = "count such answers as wrong with --allow-invalid."
            run.refuse(run.is_blank(column), column, f"is blank. Fill it in, or {allow}")
            if is_invalid.mean() > 0.5:
                run.refuse(
                    is_invalid,
                    column,
                    f"is none of the labels ({listing(classes.names)}), nor are most answers of "
                    f"the run '{self.run_name}'. Rename them with --label-map, as in ANSWER=LABEL, "
                    f"or {allow} If they are scores, choose regression with --kind.",
                )
        counts = answers[is_invalid].value_counts().sort_values(ascending=False, kind="stable")
        self.invalid_answers |= Counter(counts[:5].to_dict())  # keeps the most in any one column
        self.warnings.append(
            f"{is_invalid.sum():,} of {len(run):,} answers in {run.title(column)} name no label "
            f"and count as wrong (the first in row {run.cells[ROW][is_invalid].min()})."
        )
        return np.where(is_invalid, len(classes.names), indices)


def _read_probabilities(run: UserTable, columns: Mapping[str, int], classes: Classes) -> np.ndarray:
    """[n, classes], unrounded, since rounding would tie scores that `auc` must rank."""
    probabilities = np.zeros((len(run), len(classes.names)))
    for column, index in columns.items():
        values = probabilities[:, index] = run.numbers(column)
        run.refuse(
            (values < 0) | (values > 1),
            column,
            "is not a probability between 0 and 1. Convert logits or percentages, or leave the "
            "p_ columns out.",
        )
    if len(columns) == 1 and len(classes.names) == 2:
        probabilities[:, 1 - index] = 1 - values
    totals = probabilities.sum(axis=1)
    # Each column may have been rounded to two decimals.
    if (is_off := np.abs(totals - 1) > 0.01 + 0.005 * len(classes.names)).any():
        raise InputError(
            f"{run.place(is_off.argmax())}: {listing(columns)} add up to "
            f"{totals[is_off.argmax()]:.3g}, not 1. Give one p_ column for each of the labels "
            f"({listing(classes.names)}), or give them to --ignore-column."
        )
    return probabilities


def _refuse_contradiction(run: UserTable, probabilities: np.ndarray, answers: np.ndarray) -> None:
    """Refuses p_ columns that seem to name the wrong classes.

    Predictions may differ from the argmax for a good reason, such as a low threshold. So this
    raises only if most do, and classes are less probable than their average on the rows that
    predict them.
    """
    is_class = answers < probabilities.shape[1]
    probabilities, answers = probabilities[is_class], answers[is_class]
    if not len(answers) or (probabilities.argmax(axis=1) != answers).mean() <= 0.5:
        return
    of_answer = probabilities[np.arange(len(answers)), answers]
    if of_answer.mean() < probabilities.mean(axis=0)[answers].mean() - 1e-9:
        raise InputError(
            f"{run.place(0)}: in the run that starts here, the p_ columns contradict most "
            "predictions. Check that each p_ column names the right label, or leave them out."
        )
