"""Connecting a study to its endpoint, the OpenAI-compatible server that holds its models.

A run's id does not cover the server's address, so a study goes on when its server moves. Instead,
the study's folder records which model answered first, and every later connection is checked
against that. The openai package is slow to import, so it is imported only when it is needed.
"""

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from debias_impact.predictors.endpoint.identity import is_recorded_elsewhere
from debias_impact.predictors.respondent import Respondent
from debias_impact.store.folder import StudyFolder
from debias_impact.study.settings import Prompting

if TYPE_CHECKING:
    from debias_impact.predictors.endpoint.served_model import ServedModel


def check_endpoint(
    settings: Prompting, folder: StudyFolder, names: Iterable[str], needed: Collection[str]
) -> "list[ServedModel]":
    """Connects to each of the models `names` that is `needed` or has a new address.

    A finished study needs no server, but must not pass for the results of another one.
    """
    return [
        _connect(settings, name, folder)
        for name in names
        if name in needed
        or is_recorded_elsewhere(folder.served_model_path(name), str(settings.endpoint))
    ]


def open_endpoint(
    settings: Prompting, name: str, folder: StudyFolder | None, run_id: str
) -> Respondent:
    """The model that answers a run's questions. Without a `folder`, nothing is recorded."""
    from debias_impact.predictors.endpoint.respondent import Endpoint

    model = _connect(settings, name, folder)
    if folder is None:
        return Endpoint(model, settings.requests_at_once)
    model.identity.record(folder.served_model_path(name))
    return Endpoint(model, settings.requests_at_once, folder.answers_path(run_id))


def _connect(settings: Prompting, name: str, folder: StudyFolder | None) -> "ServedModel":
    from debias_impact.predictors.endpoint.served_model import ServedModel

    model = ServedModel(str(settings.endpoint), name, settings.max_reply_tokens)
    if folder:
        model.identity.check_against(folder.served_model_path(name))
    return model
