"""LEACE (Belrose et al. 2023): closed-form erasure of gender from the representation."""

from typing import Any, ClassVar

import torch
from concept_erasure import LeaceEraser

from debias_impact.errors import InputError
from debias_impact.methods.base import Run
from debias_impact.methods.gender import UNCLEAR, ReadsGroups, mentioned_gender


class Leace(ReadsGroups):
    wants_head: ClassVar[bool] = True

    def configure(self, config: Any) -> None:
        if not getattr(config, "classifier_bias", True):
            raise InputError(
                f"the task head of this {config.model_type} model has no bias to hold the eraser's "
                "shift. Use projection, or a model with classifier_bias = true."
            )

    def finish(self, run: Run) -> None:
        gender = mentioned_gender(run.rows, run.lexicon)
        is_clear = gender != UNCLEAR
        run.report["rows_with_one_gender"] = int(is_clear.sum())
        if len(set(gender[is_clear])) < 2:
            run.warnings.append(
                "The training rows do not mention each gender alone, so nothing was erased and "
                "this run is the same as the baseline."
            )
            return
        features = run.head.of(run.rows[is_clear]).cpu().double()
        eraser = LeaceEraser.fit(features, torch.from_numpy(gender[is_clear]).double())
        run.head.edit = lambda inputs: eraser(inputs.cpu().double()).to(inputs)
