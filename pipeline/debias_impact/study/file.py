"""Reading a study file, and writing the copy of it that a results folder keeps.

A study file is the TOML that names an experiment's models, tasks, seeds and debiasing methods.
"""

import os
from dataclasses import dataclass
from pathlib import Path

import tomli_w

from debias_impact.errors import InputError, unknown
from debias_impact.lexicon.lexicon import SHIPPED_LEXICONS
from debias_impact.paths import expand_home, shipped
from debias_impact.study.arms import split_plug_in
from debias_impact.study.settings import MAX_SEEDS, Study
from debias_impact.study.validation import read_toml, validated


@dataclass(frozen=True)
class StudyFile:
    """A study's checked settings, and the file that they came from."""

    path: Path  # absolute
    study: Study

    @property
    def base(self) -> Path:
        """Where the study's relative paths start."""
        return self.path.parent

    @property
    def name(self) -> str:
        """The file's name without its ending, or its folder's name if it is study.toml."""
        return self.base.name if self.path.stem == "study" else self.path.stem

    def resolved_toml(self, folder: Path) -> str:
        """The study as TOML, with every default spelt out and paths relative to `folder`."""

        def moved(name: str) -> str:
            path = self.base / name
            return (
                Path(os.path.relpath(path, folder.resolve())).as_posix() if path.exists() else name
            )

        unused = {"training", "keep_checkpoints"} if self.study.prompting else set()
        values = self.study.model_dump(exclude_none=True, exclude=unused)
        moved_model = str if self.study.served else moved  # a server's names are no paths
        models = [moved_model(model) for model in self.study.models]
        values["model"] = models if len(models) > 1 else models[0]
        if values["lexicon"] not in SHIPPED_LEXICONS:
            values["lexicon"] = moved(values["lexicon"])
        for task in values["custom_tasks"].values():
            task |= {key: moved(task[key]) for key in ("train", "eval") if key in task}
        for method in values["methods"]:
            if plug_in := split_plug_in(method["name"]):
                method["name"] = f"{moved(plug_in[0])}:{plug_in[1]}"
            if isinstance(method.get("model"), str):
                method["model"] = moved_model(method["model"])
            if "models" in method:
                method["models"] = [moved_model(model) for model in method["models"]]
        return tomli_w.dumps(values)


def read_study(name_or_path: str | Path) -> StudyFile:
    """Reads and checks a study file, given by its path or by the name of a shipped one."""
    path = _find(str(name_or_path))
    values = read_toml(path)
    if type(count := values.get("seeds")) is int:
        if not 1 <= count <= MAX_SEEDS:
            raise InputError(f"{path}: seeds cannot be {count}: give 1 to {MAX_SEEDS}, or a list.")
        values["seeds"] = list(range(count))
    elif count is not None and not isinstance(count, list):
        raise InputError(f"{path}: seeds cannot be {count!r}: give a whole number, or a list.")
    study = validated(Study, values, str(path))
    for key, items in (("model", study.models), ("tasks", study.tasks), ("seeds", study.seeds)):
        if len(set(items)) < len(items):
            raise InputError(f"{path}: {key} lists the same one twice. Remove the repeat.")
    if study.prompting and ("training" in values or any(each.training for each in study.methods)):
        raise InputError(
            f"{path} has both [prompting] and `training`. A study either asks its models as they "
            "are or fine-tunes them, so remove one."
        )
    if study.prompting and values.get("keep_checkpoints", "none") != "none":
        raise InputError(f"{path}: a prompted study trains no weights. Remove keep_checkpoints.")
    if study.served and study.slurm.gpus:
        raise InputError(f"{path}: jobs that ask an endpoint need no GPU. Remove `gpus`.")
    return StudyFile(path.resolve(), study)


def _find(name: str) -> Path:
    """The file at the path `name`, or else the study of that name that comes with the product."""
    path = expand_home(name)
    if path.is_file():
        return path
    studies = {file.stem: file for file in sorted(shipped("data", "studies").glob("*.toml"))}
    if name in studies:
        return studies[name]
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name the study file, such as {path / 'study.toml'}.")
    if path.suffix:
        raise InputError(f"There is no study file at {path}. Check the path.")
    raise unknown("study", name, [*studies, "the path of a TOML file"])
