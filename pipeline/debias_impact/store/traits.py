"""A debiasing method's traits: the title, summary and properties that reports need.

plan.json keeps them, so that reading results never has to load a method's code.
"""

from pydantic import BaseModel


class MethodTraits(BaseModel):
    title: str
    summary: str = ""
    acts_at_head: bool = False  # it acts at the task head, so tests of the encoder cannot see it
    control_of: str | None = None  # the method whose control it is, by its name in the plan


# Plans of format 1 hold no traits, and imports have no methods to ask. This list never grows.
_KNOWN_BY_NAME = {
    "baseline": MethodTraits(title="Baseline"),
    "cda": MethodTraits(title="CDA", summary="Adds swapped copies of the training examples."),
    "placebo": MethodTraits(
        title="Placebo", summary="Adds CDA's copies unswapped, as a control for its extra training."
    ),
    "dropout": MethodTraits(
        title="Dropout", summary="Raises the dropout rates during fine-tuning."
    ),
    "context": MethodTraits(
        title="Context", summary="First trains stereotyped words away from the groups' directions."
    ),
    "projection": MethodTraits(
        title="Projection",
        summary="Removes the bias directions from the task head's input.",
        acts_at_head=True,
    ),
    "soft": MethodTraits(
        title="Soft", summary="Penalises the bias directions in the task head's input."
    ),
    "adversarial": MethodTraits(
        title="Adversarial", summary="Trains the encoder to hide the group from a second head."
    ),
    "leace": MethodTraits(
        title="LEACE",
        summary="After training, erases the group from the task head's input.",
        acts_at_head=True,
    ),
}


def traits_by_name(label: str, name: str) -> MethodTraits:
    """The traits of a method that the plan does not describe, looked up by its `name`.

    If the study gave the method another `label`, that becomes its title.
    """
    traits = _KNOWN_BY_NAME.get(name, MethodTraits(title=label))
    return traits if label == name else traits.model_copy(update={"title": label})
