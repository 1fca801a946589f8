"""The options of `import`, and our names for the columns of a prediction file.

`import` reads the answers that other *systems* (models) gave. A *swapped* answer is one to a copy
of the text with its group words exchanged, such as "he" for "she". *Logs* are the per-example
records that lm-evaluation-harness and Inspect write. A threshold *cuts* scores into two classes.
"""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, Self

from debias_impact.corpus.attributes import Roles
from debias_impact.corpus.reading.columns import name_key
from debias_impact.corpus.task import TEXT_COLUMNS, Kind
from debias_impact.corpus.unlabelled import NO_SUCH_LABEL
from debias_impact.errors import InputError, unknown

PREDICTION, SWAPPED = "prediction", "swapped_prediction"
PROBABILITY_PREFIX = "p_"
DEFAULT_TASK = "imported"
REFERENCE = "baseline"  # the baseline's method in every study, whatever its files call it
DEFAULT_LABEL_THRESHOLD = 0.5

# Why each of these options is refused if it changed nothing in any task.
_NO_EFFECT = {
    "--threshold": "no system has scores for --threshold to cut. Name the column of scores with "
    "--prediction, or leave it out. Fractional labels and groups are cut by --label-threshold.",
    "--label-threshold": "there are no fractional labels or groups for --label-threshold to cut. "
    "Leave it out.",
    "--label-map": "no answer and no p_ column has a name that --label-map renames. Give the "
    "system's name first, as in LABEL_0=negative, or leave it out.",
    "--positive": "no task has two classes for --positive to choose from. Leave it out.",
    "--unlabelled": NO_SUCH_LABEL,
    "--swapped": "the columns for --swapped are blank. Fill them in, or leave it out.",
    "--all-swapped": "there are no swapped answers for --all-swapped to speak of. Name their "
    "column with --swapped, or leave it out.",
}


class Source(NamedTuple):
    """A file of predictions, or a folder of logs."""

    path: Path
    system: str | None = None  # the name of the one system whose answers it holds

    @classmethod
    def parse(cls, argument: str) -> Self:
        """From `PATH` or `NAME=PATH`. A file that exists may have `=` in its name."""
        system, _, path = argument.partition("=")
        if not path or not system.strip() or Path(argument).exists():
            return cls(Path(argument))
        return cls(Path(path).expanduser(), system.strip())

    @property
    def name(self) -> str:
        """What its system is called, unless its rows say."""
        return self.system or (self.path.name if self.path.is_dir() else self.path.stem)


@dataclass(frozen=True)
class ImportOptions:
    """One field for each option of the command. `import --help` says what each one means."""

    # The user's names for columns. Where none is given, the file uses ours.
    id: str | None = None
    texts: Sequence[str] = ()
    label: str | None = None
    method: str | None = None
    predictions: Sequence[str] = ()  # one for each system; of logs, the metrics
    swapped: Sequence[str] = ()  # one for each of `predictions`
    roles: Roles = field(default_factory=Roles)

    benchmark: Literal["bbq"] | None = None
    labels_file: Path | None = None
    baseline: str | None = None
    kind: Kind | None = None
    metric: str | None = None
    label_map: Mapping[str, str] = field(default_factory=dict)
    positive: str | None = None
    threshold: float | None = None  # for every system that has none of its own
    system_thresholds: Mapping[str, float] = field(default_factory=dict)
    label_threshold: float | None = None
    unlabelled: Sequence[str] = ()
    all_labelled: bool = False
    all_swapped: bool = False
    allow_invalid: bool = False
    higher_is_better: Sequence[str] = ()
    lower_is_better: Sequence[str] = ()

    def __post_init__(self) -> None:
        if len(self.texts) > 2:
            raise InputError("An example has one text or two. Give --text at most two columns.")
        if self.swapped and len(self.swapped) != max(len(self.predictions), 1):
            raise InputError("Give as many columns for --swapped as for --prediction, in order.")
        if self.method and self.has_column_per_system:
            raise InputError(
                "Several columns for --prediction are one system each, so --method has no use. "
                "Leave it out, or give one prediction column."
            )
        if self.benchmark:
            self._refuse_beside_benchmark()
        named = [*filter(None, [self.label, self.method]), *self.texts]
        named += [*self.predictions, *self.swapped]  # not the id, which may well be the text
        keys = list(map(name_key, named))
        if repeated := [name for name in named if keys.count(name_key(name)) > 1]:
            raise InputError(f"The column '{repeated[0]}' is named twice. Give each one use.")
        self.roles.refuse_conflicts(self.texts or TEXT_COLUMNS, [*named, self.id])
        thresholds = [self.threshold, self.label_threshold, *self.system_thresholds.values()]
        if not all(math.isfinite(value) for value in thresholds if value is not None):
            raise InputError("A threshold must be a number, such as 0.5.")

    def _refuse_beside_benchmark(self) -> None:
        if self.benchmark != "bbq":
            raise unknown("benchmark", str(self.benchmark), ["bbq"])
        given = {
            "--id": self.id,
            "--labels": self.labels_file,
            "--kind": self.kind == "regression",
            "--swapped": self.swapped,
            "--unlabelled": self.unlabelled,
        }
        if unused := list(filter(given.get, given)):
            raise InputError(
                "With --benchmark, the rows have BBQ's own ids, choices and labels, so "
                f"{unused[0]} has no use. Leave it out."
            )

    @property
    def has_column_per_system(self) -> bool:
        return len(self.predictions) > 1

    @property
    def cuts_scores(self) -> bool:
        return self.threshold is not None or bool(self.system_thresholds)

    @property
    def share_threshold(self) -> float | None:
        """The threshold that turns fractional labels and group columns into 0 and 1, or None.

        Such columns hold a share of annotators, for example. If predictions are thresholded, it
        defaults to 0.5.
        """
        if self.label_threshold is None and self.cuts_scores:
            return DEFAULT_LABEL_THRESHOLD
        return self.label_threshold

    def find_unused(self, took_effect: Collection[str]) -> str | None:
        """The error message for the first option that was given but had no effect, or None.

        `took_effect` has the options that changed something, such as "--label-map".
        """
        for name in self.system_thresholds:
            if f"--threshold {name}" not in took_effect:
                return f"'{name}' has no scores for its --threshold to cut. Leave it out."
        # Giving any --threshold also cuts fractional labels at 0.5. So `--threshold 0.5` has done
        # what it says if labels were cut, even where no system has scores.
        is_for_labels = (
            self.threshold == DEFAULT_LABEL_THRESHOLD
            and self.label_threshold is None
            and "--label-threshold" in took_effect
        )
        given = {
            "--threshold": self.threshold is not None and not is_for_labels,
            "--label-threshold": self.label_threshold is not None,
            "--label-map": self.label_map,
            "--positive": self.positive is not None,
            "--unlabelled": self.unlabelled,
            "--swapped": self.swapped,
            "--all-swapped": self.all_swapped,
        }
        unused = (name for name in given if given[name] and name not in took_effect)
        return next(map(_NO_EFFECT.get, unused), None)


def parse_thresholds(entries: Iterable[str]) -> tuple[float | None, dict[str, float]]:
    """From `T` and `NAME=T` entries: every system's threshold, and those of single systems."""
    by_name: dict[str, float] = {}
    for entry in entries:
        name, _, value = map(str.strip, entry.rpartition("="))
        if name_key(name) in map(name_key, by_name):
            whose = f"'{name}'" if name else "every system"
            raise InputError(
                f"--threshold is given twice for {whose}. Keep one, or give each system its own "
                "as in --threshold NAME=0.5."
            )
        try:
            by_name[name] = float(value)
        except ValueError:
            raise InputError(
                f"Cannot read --threshold '{entry}'. Give a number, as in 0.5 or NAME=0.5."
            ) from None
    return by_name.pop("", None), by_name
