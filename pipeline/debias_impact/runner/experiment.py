"""Loading the tasks, word lists, models and methods that a study file names, and making run ids.

An *arm* is a debiasing method at one rate (its strength) and setting, on one base model. A *run* is
an arm trained, or prompted, on one task with one seed. Its id is a hash of its inputs, so it is
reused until one of them changes. A *measure* is a further file of a run: its predictions on text
with the group words swapped, or its results on a bias test.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache, cached_property

import pandas as pd

from debias_impact.bias.registry import encoder_tests
from debias_impact.corpus.asking import WORDING_VERSION, Asking
from debias_impact.corpus.custom import load_custom_task
from debias_impact.corpus.custom_questions import load_custom_questions
from debias_impact.corpus.glue import GLUE, load_glue
from debias_impact.corpus.held_out import divide_training_rows
from debias_impact.corpus.prompted_tasks import PROMPTED_TASKS, load_prompted_task, sample_clusters
from debias_impact.corpus.sample import SAMPLE_TASKS, sample_task
from debias_impact.corpus.task import INVALID, Task, content_digest, is_three_way_nli
from debias_impact.corpus.templates import load_templates
from debias_impact.errors import InputError, unknown
from debias_impact.files import digest
from debias_impact.lexicon.lexicon import Lexicon, load_lexicon
from debias_impact.methods.base import Method, UsesNoLexicon
from debias_impact.methods.registry import FoundMethod, find_method
from debias_impact.predictors.endpoint.replies import READER_VERSION
from debias_impact.predictors.layout import LAYOUT_VERSION
from debias_impact.store.plan import BASELINE
from debias_impact.study.arms import ArmSpec, split_plug_in
from debias_impact.study.file import StudyFile
from debias_impact.study.settings import MethodEntry, Prompting, Training
from debias_impact.study.validation import validated
from debias_impact.training.loop import LOOP_VERSION
from debias_impact.training.models import ModelSource, OnServer, resolve_model

BASELINE_SPEC = ArmSpec(BASELINE, BASELINE, {}, {})
# The parts of our code that run ids cover, by their names in `Plan.versions`.
LOOP, SWAPPER, WORDINGS, LAYOUT = "training loop", "swapper", "wordings", "prompt layout"
READER = "reader of replies"
_KEYS_OF_THE_DATA = {"max_train_rows", "hold_out"}  # of [training]: they decide a task's rows


class Experiment:
    """Loads what a study file names.

    Each input is read once, so that every run sees the inputs that its id was made from.
    """

    def __init__(self, file: StudyFile) -> None:
        self.file = file
        self.study = file.study
        self.is_prompted = file.study.prompting is not None
        self.task = cache(self._load_task)
        self.asking = cache(self._new_asking)
        self._data_key = cache(self._digest_task)
        self._find_method = cache(
            lambda name: find_method(name, file.base, is_prompted=self.is_prompted)
        )
        self._resolve_model = cache(
            lambda name: OnServer(name) if self.study.served else resolve_model(name, file.base)
        )

    @cached_property
    def lexicon(self) -> Lexicon:
        return load_lexicon(self.study.lexicon, self.file.base)

    @cached_property
    def templates(self) -> pd.DataFrame:
        return load_templates(self.study.templates)

    def method(self, arm: ArmSpec) -> Method:
        """The arm's method. Each call makes a new one, since a method keeps state during a run."""
        where = f"{self.file.path}, method '{arm.name}'"
        entry_keys = list(MethodEntry.model_fields)
        method = self._found(arm).method
        if "rate" not in method.model_fields:
            entry_keys.remove("rates")
        return validated(
            method, method.defaults_for(self.lexicon) | arm.settings, where, entry_keys
        )

    def model(self, arm: ArmSpec) -> ModelSource:
        """The model that the arm's runs start from."""
        return self._resolve_model(self.method(arm).encoder() or arm.model or self.study.models[0])

    def training(self, arm: ArmSpec) -> Training:
        """The study's training settings, with the arm's own overrides applied."""
        where = f"{self.file.path}, training of method '{arm.label}'"
        for key in _KEYS_OF_THE_DATA & arm.training.keys():
            raise InputError(
                f"{where}: every method trains on the same rows. Move {key} to [training]."
            )
        return validated(Training, self.study.training.model_dump() | arm.training, where)

    def workload(self, arm: ArmSpec) -> tuple[ModelSource, Training | Prompting]:
        """The arm's model, and the settings with which it is fine-tuned or prompted."""
        return self.model(arm), self.study.prompting or self.training(arm)

    def code_versions(self, arms: Iterable[ArmSpec]) -> dict[str, int]:
        """The version numbers of our own code that these arms' run ids cover."""
        methods = {arm.name: self._found(arm).method.version for arm in arms}
        built_in = {name: number for name, number in methods.items() if not split_plug_in(name)}
        prompts = {WORDINGS: WORDING_VERSION, LAYOUT: LAYOUT_VERSION}
        if self.study.served:
            prompts[READER] = READER_VERSION
        answering = prompts if self.is_prompted else {LOOP: LOOP_VERSION}
        return answering | {SWAPPER: self.lexicon.version} | built_in

    def run_id(self, task: str, arm: ArmSpec, seed: int) -> str:
        """A hash of everything that changes the run's result."""
        method, model = self.method(arm), self.model(arm)
        return digest(
            self._data_key(task),
            model.prompted_revision if self.is_prompted else model.revision,
            *self._answering_key(task, arm, seed),
            [self._found(arm).identity, method.version, method_settings(method)],
            method.word_lists(self.lexicon),
            seed,
        )

    def _answering_key(self, task: str, arm: ArmSpec, seed: int) -> tuple[object, int]:
        """For a run's id: how its model is trained or asked, and the version of that code."""
        if served := self.study.served:  # not its URL, which changes whenever a cluster's job does
            asked = self.asking(task, seed).key, served.max_reply_tokens, READER_VERSION
            return asked, LAYOUT_VERSION
        if self.is_prompted:
            return self.asking(task, seed).key, LAYOUT_VERSION
        training = self.training(arm)
        # The data's digest already covers its keys. Ids from before LoRA mean a rank of 0.
        unhashed = _KEYS_OF_THE_DATA | (set() if training.lora_rank else {"lora_rank"})
        return training.model_dump(exclude=unhashed), LOOP_VERSION

    def measure_files(self, task: str) -> dict[str, str]:
        """The file name of each measure that the task's runs get, with a hash of its inputs."""
        keys = {"swapped": self.lexicon.swap_key}
        if is_three_way_nli(self.task(task).labels):
            keys["templates"] = self._templates_key
        for test in encoder_tests(self.study.bias):
            keys[test.name] = digest(test.name, test.version)
        return {name: f"{name}-{key}.parquet" for name, key in keys.items()}

    def keeps_checkpoint(self, task: str, seed: int) -> bool:
        """Whether the run's weights are saved. "probe" saves the first seed's on NLI tasks."""
        if self.is_prompted:
            return False
        is_probed = seed == self.study.seeds[0] and is_three_way_nli(self.task(task).labels)
        return {"all": True, "none": False, "probe": is_probed}[self.study.keep_checkpoints]

    @cached_property
    def _templates_key(self) -> str:
        return content_digest(self.templates)

    def _found(self, arm: ArmSpec) -> FoundMethod:
        if arm.name == BASELINE:
            return FoundMethod(UsesNoLexicon, BASELINE)
        return self._find_method(arm.name)

    def _load_task(self, name: str) -> Task:
        study, prompting = self.study, self.study.prompting
        spec, base = study.custom_tasks.get(name), self.file.base
        columns = [subset.column for subset in study.subsets.values() if subset.column]
        if spec and prompting:
            task = load_custom_questions(name, spec, base, columns, shots=prompting.shots)
        elif spec:
            holds_out = study.training.hold_out > 0
            task = load_custom_task(name, spec, base, columns, score_training_rows=holds_out)
        elif prompting and name in (*PROMPTED_TASKS, *GLUE, *SAMPLE_TASKS):
            task = load_prompted_task(name, shots=prompting.shots)
        elif name in SAMPLE_TASKS:
            task = sample_task(name)
        elif name in GLUE:
            task = load_glue(name)
        elif name in PROMPTED_TASKS:
            raise InputError(
                f"'{name}' has no rows to fine-tune on. Add a [prompting] table to the study, to "
                "ask a language model as it is."
            )
        else:
            known = [*study.custom_tasks, *GLUE, *SAMPLE_TASKS, *PROMPTED_TASKS]
            raise unknown("task", name, dict.fromkeys(known))
        if study.served:  # a reply may name no choice
            task = replace(task, labels=(*task.labels, INVALID))
        if prompting:
            return sample_clusters(task, prompting.max_eval_rows)
        return divide_training_rows(task, study.training.max_train_rows, study.training.hold_out)

    def _new_asking(self, task: str, seed: int) -> Asking:
        """The wording, order of choices and solved examples that a seed gives every arm."""
        return Asking(self.task(task), seed, (self.study.prompting or Prompting()).shots)

    def _digest_task(self, name: str) -> str:
        """A hash of the task's class names, its evaluation rows, and the rows that it trains on."""
        task = self.task(name)
        splits = {split: content_digest(rows) for split, rows in task.splits.items()}
        return digest(task.labels, None if self.is_prompted else content_digest(task.train), splits)


def method_settings(method: Method) -> dict[str, object]:
    return method.model_dump(mode="json", by_alias=True)
