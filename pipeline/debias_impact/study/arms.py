"""Expanding a study file's `[[methods]]` tables into arms, as in a grid search.

An *arm* is a debiasing method with one value for each setting, including its *rate*, a strength
from 0 to 1. A setting that lists numbers is *swept*: each combination of such values is an arm. In
a prompted study, a list of instructions is swept too.
"""

from dataclasses import dataclass, field, replace
from itertools import product
from textwrap import shorten
from typing import Any

from debias_impact.errors import InputError
from debias_impact.study.settings import MethodEntry, Study

_SHOWN_CHARACTERS = 32  # of an instruction, in tables and legends


@dataclass(frozen=True)
class ArmSpec:
    """An arm: a method with one value for each of its settings, as the study file gives it."""

    name: str  # a built-in method, or "file.py:Class"
    label: str  # its name in tables
    settings: dict[str, Any]
    swept: dict[str, str]  # the swept values other than the rate, such as {"lambda": "0.1"}
    training: dict[str, Any] = field(default_factory=dict)  # its own keys of [training]
    model: str = ""  # its base model, where the study has several


def split_plug_in(name: str) -> tuple[str, str] | None:
    """The file and class of a user's method, named "file.py:Class". None for a built-in one."""
    file, _, class_name = name.rpartition(":")
    return (file, class_name) if file else None


def expand(entry: MethodEntry) -> list[ArmSpec]:
    """An arm for each combination of the values that the entry lists."""
    settings = dict(entry.model_extra or {})
    if entry.rates is not None:
        if "rate" in settings:
            raise InputError(f"Method '{entry.name}' has both rate and rates. Keep rates.")
        settings["rate"] = entry.rates
    label = entry.label or entry.name.rpartition(":")[2]
    own_training = entry.training or {}
    arms = []
    for chosen, training in product(_sweep(settings), _sweep(own_training)):
        shown = chosen | {f"training.{key}": value for key, value in training.items()}
        swept = {key: f"{value:.12g}" for key, value in shown.items() if key != "rate"}
        arms.append(ArmSpec(entry.name, label, settings | chosen, swept, own_training | training))
    return arms


def expand_prompted(entry: MethodEntry, study: Study) -> list[ArmSpec]:
    """Like `expand`, with an arm for each instruction that the entry lists as its `text`.

    A placebo that does not say what it is `like` gets an arm for each of the study's prompts.
    """
    key = "like" if entry.name == "placebo" else "text"
    texts = (entry.model_extra or {}).get(key)
    if entry.name == "placebo" and texts is None:
        texts = _prompt_texts(study)
    if not (isinstance(texts, list) and texts and all(isinstance(text, str) for text in texts)):
        return expand(entry)
    shown = [
        {"text": f"#{number} {shorten(text, _SHOWN_CHARACTERS, placeholder='…')}"}
        for number, text in enumerate(texts, 1)
    ]
    return [
        replace(arm, settings=arm.settings | {key: text}, swept=arm.swept | swept)
        for arm in expand(entry)
        for text, swept in zip(texts, shown if len(texts) > 1 else [{}], strict=True)
    ]


def _prompt_texts(study: Study) -> list[str]:
    prompts = (entry for entry in study.methods if entry.name == "prompt")
    arms = (arm for entry in prompts for arm in expand_prompted(entry, study))
    if texts := list(dict.fromkeys(str(arm.settings.get("text")) for arm in arms)):
        return texts
    raise InputError(
        "'placebo' is a neutral instruction as long as the study's `prompt`, and the study has "
        "none. Add that method, or give the text to match as the placebo's `like`."
    )


def _sweep(settings: dict[str, Any]) -> list[dict[str, Any]]:
    """Every combination of the settings that list several numbers."""
    swept = {key: values for key, values in sorted(settings.items()) if _is_sweep(values)}
    return [dict(zip(swept, values, strict=True)) for values in product(*swept.values())]


def _is_sweep(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(type(v) in (int, float) for v in value)
