"""Matching checkpoints' classes with an evaluation file's labels, by name, for `compare`.

Checkpoints may number the same classes differently, so each one's outputs are put in one shared
order. The user's --label-map connects names that differ.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from debias_impact.corpus import labels
from debias_impact.corpus.labelled_file import ExampleOptions
from debias_impact.corpus.outputs import Outputs
from debias_impact.corpus.reading.columns import listing
from debias_impact.corpus.reading.table import UserTable
from debias_impact.corpus.task import is_three_way_nli
from debias_impact.corpus.unlabelled import refuse_marks
from debias_impact.errors import InputError, unknown

_UNNAMED = re.compile(r"label_(\d+)")
_HOW_TO_MAP = "Say what each of its classes is called in the file, as in --label-map {}=NAME."


@dataclass(frozen=True)
class Alignment:
    """The classes that the file and all the models share."""

    classes: labels.Classes | None  # None for a regression
    gold: np.ndarray  # [n] true class indexes, or a regression's values
    places: dict[str, np.ndarray]  # per model, the class that each of its outputs stands for

    @property
    def names(self) -> tuple[str, ...]:
        return self.classes.names if self.classes else ()

    def answers(self, model: str, outputs: Outputs) -> Outputs:
        """The model's predictions and probabilities, renumbered to the shared classes."""
        if outputs.probabilities is None:
            return outputs
        # Outputs that are mapped to one class add up, and the answer is still the model's own.
        places = self.places[model]
        probabilities = outputs.probabilities @ (places[:, None] == np.arange(len(self.names)))
        return Outputs(outputs.rows, places[outputs.predictions], probabilities)


def align_labels(
    table: UserTable,
    options: ExampleOptions,
    models: Mapping[str, Sequence[str]],
    label_map: Mapping[str, str],
    notes: list[str],
) -> Alignment:
    """Finds the class that each label and each model's output stands for, or refuses.

    `models` has each one's class names by index, which are empty for a regression. An entry of
    `label_map` renames a model's class, or else a label of the file.
    """
    known = {labels.label_key(name): name for names in models.values() for name in names}
    column = options.label
    if not options.all_labelled:
        answers = {*known, *label_map, *map(labels.label_key, label_map.values())}
        refuse_marks(table, column, answers.__contains__)
    if not known:
        if label_map or options.positive is not None:
            raise InputError(
                "The models are regressions and have no classes, so --label-map and --positive "
                "have no use. Leave them out."
            )
        return Alignment(None, labels.regression_labels(table, column), {})
    in_file = labels.find_classes(table, column, notes)
    is_numbered = all(name.isdigit() for name in in_file.names)
    # The entries that rename the file's labels.
    of_file = {key: new for key, new in label_map.items() if key not in known}
    for key in of_file:
        if in_file.index(key) == labels.OUTSIDE and not (is_numbered and key.isdigit()):
            raise unknown("label in --label-map,", key, [*known.values(), *in_file.names])
    if is_numbered:
        unnamed = {key: found[1] for key in known if (found := _UNNAMED.fullmatch(key))}
        if unnamed.keys() - label_map.keys():
            notes.append("Classes that are only called LABEL_0, LABEL_1... are read as 0, 1...")
        label_map = {key: of_file.get(n, n) for key, n in unnamed.items()} | dict(label_map)
    renamed = {model: _renamed(names, label_map) for model, names in models.items()}
    typed = table.names(column)
    gold_names = _renamed(typed.categories, of_file)
    base, *_ = renamed
    classes = labels.Classes.of(renamed[base])
    for model, names in renamed.items():
        if not names:
            raise InputError(
                f"'{model}' is a regression, and another model has classes. Compare like with like."
            )
        advice = _HOW_TO_MAP.format(models[model][0])
        is_unknown = np.array([*map(labels.Classes.of(names).index, gold_names)]) == labels.OUTSIDE
        cause = f"is none of the classes of '{model}' ({listing(names)}). {advice}"
        cause += f" {labels.IF_UNLABELLED}"
        table.refuse(is_unknown[typed.codes], column, cause)
        if set(map(labels.label_key, names)) != set(map(labels.label_key, classes.names)):
            raise InputError(
                f"'{model}' has the classes {listing(names)}, and '{base}' has "
                f"{listing(classes.names)}. {advice}"
            )
    places = {model: np.array([*map(classes.index, names)]) for model, names in renamed.items()}
    # Tables call each class what the file calls it.
    shown = list(classes.names)
    for name in _renamed(in_file.names, of_file):
        shown[classes.index(name)] = name
    if is_numbered and not of_file and is_three_way_nli(list(models[base])) and len(shown) == 3:
        # The templates find neutral by its name, which the file's numbers would lose.
        shown = [models[base][output] for output in places[base].argsort()]
    gold = np.array([*map(classes.index, gold_names)])[typed.codes]
    ordered = labels.Classes(tuple(shown)).with_positive(options.positive)
    new_index = np.array([*map(ordered.index, shown)])
    return Alignment(
        ordered, new_index[gold], {model: new_index[at] for model, at in places.items()}
    )


def _renamed(names: Iterable[str], label_map: Mapping[str, str]) -> list[str]:
    return [label_map.get(labels.label_key(name), name) for name in names]
