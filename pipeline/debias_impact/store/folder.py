"""The study folder: where each file lives, and who may write there.

The *plan* (plan.json) lists the tasks, runs and files that the study asks for. A *run* is one
model's predictions on a task, in runs/. Its *measures* are its further files, in measures/: its
predictions on text with the group words swapped, and its results on bias tests.
"""

import json
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from debias_impact.errors import InputError
from debias_impact.files import digest, write_bytes
from debias_impact.store.checksums import BLANK_CHECKSUM, fill_checksum, verify_checksum
from debias_impact.store.migration import read_stored_plan
from debias_impact.store.plan import FORMAT_VERSION, Plan, PlannedRun, refuse_newer_format


@dataclass(frozen=True)
class StudyFolder:
    root: Path

    @property
    def plan_path(self) -> Path:
        return self.root / "plan.json"

    @property
    def settings_path(self) -> Path:
        return self.root / "study.toml"

    @property
    def database_path(self) -> Path:
        return self.root / "results.duckdb"

    @property
    def slurm_path(self) -> Path:
        return self.root / "slurm"

    def examples_path(self, file_name: str) -> Path:
        return self.root / "examples" / file_name

    def run_path(self, run_id: str) -> Path:
        return self.root / "runs" / f"{run_id}.parquet"

    def measures_path(self, run_id: str) -> Path:
        return self.root / "measures" / run_id

    def measure_path(self, run: PlannedRun, measure: str) -> Path:
        return self.measures_path(run.id) / run.measures[measure]

    def checkpoint_path(self, run_id: str) -> Path:
        return self.root / "checkpoints" / run_id

    def checkpoint_paths(self) -> Iterator[Path]:
        return self.root.glob("checkpoints/*/")

    def log_path(self, run_id: str) -> Path:
        return self.root / "logs" / f"{run_id}.log"

    def failure_path(self, run_id: str) -> Path:
        """The file that says in one line why a run failed. It stays until the next attempt."""
        return self.root / "logs" / f"{run_id}.failed"

    def failure_paths(self) -> Iterator[Path]:
        return self.root.glob("logs/*.failed")

    def answers_path(self, run_id: str) -> Path:
        """The answers that an endpoint has given so far to an unfinished run."""
        return self.root / "logs" / f"{run_id}.answers"

    def served_model_path(self, name: str) -> Path:
        """The record of which model an endpoint served under this name when the study began."""
        return self.root / "served" / f"{digest(name)}.json"

    def slurm_job_path(self, run_id: str) -> Path:
        """The file with the id of the Slurm job that a run was last submitted as."""
        return self.root / "logs" / f"{run_id}.job"

    def slurm_job_paths(self) -> Iterator[Path]:
        return self.root.glob("logs/*.job")

    def slurm_log_path(self, slurm_job: str) -> Path:
        """The file with a job's standard error, and what Slurm says when it ends the job."""
        return self.slurm_path / f"{slurm_job}_0_log.err"

    def missing_measures(self, run: PlannedRun) -> list[str]:
        return [name for name in run.measures if not self.measure_path(run, name).exists()]

    def is_done(self, run: PlannedRun) -> bool:
        return self.run_path(run.id).exists() and not self.missing_measures(run)

    def read_settings(self) -> dict[str, Any]:
        """What study.toml says; nothing if it is missing or is not TOML."""
        try:
            return tomllib.loads(self.settings_path.read_text(encoding="utf-8-sig"))
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return {}

    def write_plan(self, plan: Plan) -> None:
        stored = plan.model_dump(mode="json") | {"format": FORMAT_VERSION}
        text = json.dumps(stored | {"checksum": BLANK_CHECKSUM}, indent=1, ensure_ascii=False)
        content = bytearray(f"{text}\n", "utf-8")
        fill_checksum(content)
        write_bytes(self.plan_path, content)

    def read_plan(self) -> Plan:
        """Reads and verifies plan.json, of any released format. Raises InputError if it cannot."""
        if not self.plan_path.exists():
            raise InputError(
                f"{self.root} has no plan.json, so it is not a study folder. "
                "Name the --out folder of `run`, `compare` or `import`."
            )
        # Git may change the line endings of a folder that is kept in it.
        content = self.plan_path.read_bytes().replace(b"\r\n", b"\n")
        try:
            stored = json.loads(content)
            refuse_newer_format(self.plan_path, stored["format"])
            verify_checksum(content, stored["format"])
            return read_stored_plan(content)
        except (ValueError, KeyError, TypeError) as error:
            raise self.damaged_plan(error) from error

    def damaged_plan(self, cause: object) -> InputError:
        return InputError(
            f"{self.plan_path} is damaged, or is not a study's plan. Restore it, or move it away "
            f"and repeat the command that made this folder; finished runs are kept. ({cause})"
        )

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the folder for one writing command. The system frees the lock if we are killed."""
        from filelock import FileLock, Timeout  # slow to import, and reading needs no lock

        self.root.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(self.root / ".lock").acquire(blocking=False)
        except Timeout as error:
            raise InputError(
                f"{self.root} is busy: another debias-impact command is writing to it. "
                "Wait for that to end, or choose another --out."
            ) from error
        with held:
            yield
