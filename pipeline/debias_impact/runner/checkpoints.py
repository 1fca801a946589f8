"""Saving a plug-in's model as a checkpoint, but only if loading it gives back the same model.

A *plug-in* is a debiasing method that the user wrote. Built-in methods leave all their work in the
weights. A plug-in may leave some of it in a torch hook, a module of its own or an attribute, none
of which a checkpoint holds.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from debias_impact.errors import InputError
from debias_impact.files import written_whole
from debias_impact.training.classifier import Classifier
from debias_impact.training.hooks import modules_with_own_code

_TOLERANCE = 1e-4  # in probabilities, or in a regression's values


class NotInWeights(Exception):
    """A checkpoint would be another model than the run's. The message says why."""


def save_checked(classifier: Classifier, folder: Path, rows: pd.DataFrame) -> None:
    """Writes `folder` if a copy loaded from it answers `rows` alike, or raises NotInWeights."""
    # A hook may act only on words that `rows` lack, so no test of answers could clear it.
    if names := modules_with_own_code(classifier.model):
        place = names[0] or "the model"
        raise NotInWeights(f"the method left a hook or a module of its own in {place}")
    with written_whole(folder) as draft:
        classifier.save(draft)
        if not _reloads_alike(classifier, draft, rows):
            raise NotInWeights("the saved weights alone do not give the run's answers")


def _reloads_alike(classifier: Classifier, folder: Path, rows: pd.DataFrame) -> bool:
    try:
        reloaded = Classifier.load(folder, classifier.model.device)
    except InputError:
        return False
    if not classifier.can_pack():
        reloaded.stop_packing()  # so that both round alike
    return np.allclose(reloaded.predict(rows), classifier.predict(rows), atol=_TOLERANCE)
