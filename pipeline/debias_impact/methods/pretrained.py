"""The method `pretrained`: a model or adapter that was debiased elsewhere replaces the study's."""

from pydantic import Field

from debias_impact.methods.base import UsesNoLexicon


class Pretrained(UsesNoLexicon):
    title = "Pretrained"
    summary = "Starts from a model that was debiased elsewhere."

    # A folder or hub name. It is left out of the hash that identifies a run, which holds
    # the model's revision instead, so that moving the folder does not have runs made again.
    model: str = Field(min_length=1, exclude=True)

    def encoder(self) -> str:
        return self.model
