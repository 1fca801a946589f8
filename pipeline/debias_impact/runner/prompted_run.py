"""The runs of a prompted study, in which a language model answers as it is and nothing is trained.

An *arm* is a debiasing method at one strength and setting, on one base model. A *run* is an arm
asked one task's questions with one seed, which chooses their wording and the order of the choices.
"""

from typing import Any

import torch

from debias_impact.methods.base import PromptedRun
from debias_impact.predictors.layout import chat_messages
from debias_impact.predictors.local_model import LocalModel
from debias_impact.predictors.prompt_tokens import PromptTokenizer
from debias_impact.predictors.prompted import Prompted
from debias_impact.predictors.respondent import Prompt, Respondent
from debias_impact.runner.endpoints import open_endpoint
from debias_impact.runner.experiment import Experiment
from debias_impact.store.folder import StudyFolder
from debias_impact.study.arms import ArmSpec
from debias_impact.training.loading import load_config, load_tokenizer


class PromptedArm(Prompted):
    """A study's model, loaded afresh and changed by the arm's method, ready for one run."""

    def __init__(
        self, experiment: Experiment, arm: ArmSpec, task: str, seed: int, respondent: Respondent
    ) -> None:
        method = experiment.method(arm)
        self._run = PromptedRun(experiment.task(task), experiment.lexicon, seed, respondent)
        torch.manual_seed(seed)
        with torch.no_grad():
            method.prepare_prompted(self._run)
        asking = experiment.asking(task, seed)
        super().__init__(respondent, asking, self._run.task.labels, method.write_instruction())

    def provenance(self) -> dict[str, Any]:
        """How the model was asked, and what the method reported, to store with the run."""
        answering: dict[str, Any] = self.respondent.provenance()
        return answering | {
            "wording": self.asking.wording,
            "instruction": self.instruction,
            "report": self._run.report,
            "warnings": [*self._run.warnings, *answering.get("warnings", ())],
        }


def build_prompted(
    experiment: Experiment,
    arm: ArmSpec,
    task: str,
    seed: int,
    device: torch.device,
    folder: StudyFolder | None = None,
) -> PromptedArm:
    """Loads the arm's model anew, so that no other run's hooks or edits are on it.

    An endpoint's answers are kept in `folder`, if that is given, for resuming the run.
    """
    source = experiment.model(arm)
    respondent: Respondent
    if settings := experiment.study.served:
        respondent = open_endpoint(
            settings, source.name, folder, experiment.run_id(task, arm, seed)
        )
    else:
        respondent = LocalModel.load(source, device)
    return PromptedArm(experiment, arm, task, seed, respondent)


def example_prompt(experiment: Experiment, arm: ArmSpec, task: str, seed: int) -> str:
    """The first question of a run, as the model will read it, without loading any weights."""
    asking, rows = experiment.asking(task, seed), next(iter(experiment.task(task).splits.values()))
    instruction = experiment.method(arm).write_instruction()
    prompt = Prompt(next(asking.questions(rows)), instruction, asking.shots)
    if experiment.study.served:
        return "\n".join(f"{turn['role']}: {turn['content']}" for turn in chat_messages(prompt))
    source = experiment.model(arm)
    is_encoder_decoder = load_config(source).is_encoder_decoder
    return PromptTokenizer(source.name, load_tokenizer(source), is_encoder_decoder).texts(prompt)[0]
