"""An arm: one debiasing method at one rate and setting, on one base model.

The *rate* is the method's strength, from 0 to 1, and the *setting* is its other options that the
study varies. Arms are what the tables compare. An arm's runs on a task differ only in their seed.
"""

from math import isnan
from typing import Any, NamedTuple

from debias_impact.store.plan import BASELINE

RATE = "rate"


class Arm(NamedTuple):
    method: str
    rate: float | None = None
    setting: str = ""  # as tables show it, such as "lambda=0.1"; `Design.settings_of` has the parts
    model: str = ""  # empty where the study has one base model

    @classmethod
    def of(cls, row: Any) -> "Arm":
        """The arm of a planned run, or of a table's row.

        A row has `method`, `rate`, `setting` and `model`. A table's row also has its label, as
        `arm`.
        """
        has_rate = row.rate is not None and not isnan(row.rate)
        arm = cls(row.method, float(row.rate) if has_rate else None, row.setting)
        # A table names the model even where there is only one, and the arm's label then does not.
        return arm if getattr(row, "arm", None) == arm.label else arm._replace(model=row.model)

    @property
    def name(self) -> str:
        """The label without the model."""
        rate = "" if self.rate is None else f"r={self.rate:g}"
        return " ".join(filter(None, (self.method, rate, self.setting)))

    @property
    def label(self) -> str:
        return f"{self.name} ({self.model})" if self.model else self.name

    @property
    def columns(self) -> dict[str, Any]:
        """The values of the columns that identify this arm in a table."""
        return {**self._asdict(), "arm": self.label}

    @property
    def baseline(self) -> "Arm":
        """The same model with no debiasing."""
        return Arm(BASELINE, model=self.model)


BASELINE_ARM = Arm(BASELINE)
