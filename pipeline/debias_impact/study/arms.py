"""From `[[methods]]` tables to arms: one per combination of the swept values."""

from dataclasses import dataclass
from itertools import product
from typing import Any

from debias_impact.errors import InputError
from debias_impact.study.settings import MethodEntry


@dataclass(frozen=True)
class ArmSpec:
    name: str  # a built-in method, or "file.py:Class"
    label: str  # its name in tables
    settings: dict[str, Any]
    setting: str  # the swept values other than the rate, such as "lambda=0.1"


def split_plug_in(name: str) -> tuple[str, str] | None:
    """The file and class of "file.py:Class"."""
    file, _, class_name = name.rpartition(":")
    return (file, class_name) if file else None


def expand(entry: MethodEntry) -> list[ArmSpec]:
    settings = dict(entry.model_extra or {})
    if entry.rates is not None:
        if "rate" in settings:
            raise InputError(f"Method '{entry.name}' has both rate and rates. Keep rates.")
        settings["rate"] = entry.rates
    swept = {key: values for key, values in sorted(settings.items()) if _is_sweep(values)}
    label = entry.label or entry.name.rpartition(":")[2]
    arms = []
    for values in product(*swept.values()):
        chosen = dict(zip(swept, values, strict=True))
        setting = ", ".join(f"{key}={value:.12g}" for key, value in chosen.items() if key != "rate")
        arms.append(ArmSpec(entry.name, label, settings | chosen, setting))
    return arms


def _is_sweep(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(type(v) in (int, float) for v in value)
