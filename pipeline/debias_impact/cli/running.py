"""Running a study and telling the user about it, for the commands `run` and `demo`.

A study file is expanded into a *plan* of *runs*, each of which fine-tunes or prompts one model with
one debiasing method on one task and seed. Only the runs that the output folder lacks are done,
locally or on Slurm, so repeating the command resumes it.
"""

from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from textwrap import indent

from debias_impact.cli.printing import printable, say
from debias_impact.cli.progress import StudyProgress
from debias_impact.cli.starting import RunOptions
from debias_impact.errors import InputError, unknown
from debias_impact.results import open_results
from debias_impact.runner.endpoints import check_endpoint
from debias_impact.runner.experiment import Experiment
from debias_impact.runner.forecast import forecast_cost, work
from debias_impact.runner.job import Job, asked_rows
from debias_impact.runner.local import run_locally
from debias_impact.runner.out_folder import (
    check_folder,
    fit_to_folder,
    missing_jobs,
    prepare_folder,
)
from debias_impact.runner.planning import plan_study
from debias_impact.runner.prompted_run import example_prompt
from debias_impact.runner.resources import choose_workers
from debias_impact.runner.slurm import require_slurm, submit_jobs
from debias_impact.runner.slurm_queue import forget_ended_jobs, insist_on_queue
from debias_impact.runner.slurm_waiting import wait_for_jobs
from debias_impact.store.folder import StudyFolder
from debias_impact.study.endpoint_url import crosses_network_in_clear
from debias_impact.study.file import StudyFile


class StudyRun:
    """One `run` command. Making it plans and checks the study, and writes nothing."""

    def __init__(self, file: StudyFile, out: Path, options: RunOptions) -> None:
        if options.slurm:
            require_slurm()
        self._out, self._options = out, options
        self._folder = StudyFolder(out.resolve())
        for task in options.only.tasks:  # before planning, which may download every task
            if task not in file.study.tasks:
                raise unknown("task", task, file.study.tasks)
        self._file = as_run = fit_to_folder(self._folder, file)
        if options.keep_checkpoints and file.study.prompting:
            raise InputError("A prompted study trains no weights. Leave out --keep-checkpoints.")
        if options.keep_checkpoints:
            as_run = replace(
                as_run, study=as_run.study.model_copy(update={"keep_checkpoints": "all"})
            )
        self._experiment = Experiment(as_run)
        self._planned = planned = plan_study(self._experiment)
        self._runs = options.only.pick(planned.plan)
        for note in (*self._check_folder(), *planned.plan.notes, *self._checkpoint_notes()):
            say(note)
        self._workers = choose_workers(planned.workloads, len(planned.arms), options.workers)

    def print_estimate(self) -> None:
        """Prints how many runs are missing, the time and disk that they need, and a prompt."""
        jobs, workers = self._missing_jobs(), self._workers
        print(f"{len(jobs)} of the study's {len(self._planned.arms)} runs would run.")
        if jobs and (served := self._experiment.study.served):
            rows = (rows for job in jobs for rows in asked_rows(self._experiment, job.run))
            requests = sum(map(len, rows))
            seconds = requests * self._check_endpoint(jobs) / served.requests_at_once
            print(
                f"Up to {requests:,} requests to {served.endpoint}, {served.requests_at_once} at "
                f"a time: about {timedelta(seconds=round(seconds))} if each is as quick as a "
                "short test question was."
            )
        elif jobs:
            cost = forecast_cost(self._experiment, jobs, workers)
            doing = "Scoring" if self._experiment.is_prompted else "Training and scoring"
            print(
                f"{doing}: about {timedelta(seconds=round(cost.seconds))} with "
                f"{len(workers.devices)} worker(s) on {workers.devices[0]}. A method's own stage "
                f"and the bias tests add to that.\nDisk: about {cost.disk_bytes / 1e6:,.1f} MB."
            )
        if jobs and self._experiment.is_prompted:
            # A run with an instruction shows more of what the model will read.
            job = max(
                jobs, key=lambda job: bool(self._experiment.method(job.arm).write_instruction())
            )
            text = example_prompt(self._experiment, job.arm, job.run.task, job.run.seed)
            print(
                f"The first question of {job.run.description}:\n{indent(printable(text), '  | ')}"
            )

    def make_missing_runs(self) -> int:
        """Does the runs that the folder lacks, builds its database, and returns how many failed."""
        folder = self._folder
        with folder.locked():
            queued = insist_on_queue(folder)
            self._check_folder()  # another command may have written here before we had the lock
            self._check_endpoint(self._missing_jobs())
            prepare_folder(folder, self._file, self._planned, others_write=bool(queued))
            jobs = self._missing_jobs()
            if queued:
                say(f"{len(queued)} runs are already queued on Slurm, and are not started again.")
            if self._options.slurm:
                endings = forget_ended_jobs(folder, queued)
                for job in (job for job in jobs if job.run.id in endings):
                    say(f"Trying {job.run.description} again. {endings[job.run.id]}")
            else:
                jobs = [job for job in jobs if job.run.id not in queued]
            say(f"{len(jobs)} of the study's {len(self._planned.arms)} runs to do, in {self._out}.")
            if jobs and (served := self._experiment.study.served):
                how = ", unencrypted," if crosses_network_in_clear(str(served.endpoint)) else ""
                say(f"Their examples are sent{how} to {served.endpoint}.")
            failed = self._run_jobs(jobs, queued) if jobs else 0
            if failed:
                say(
                    f"{failed} of {len(jobs)} runs failed. `debias-impact status` shows why. "
                    "Once that is put right, the same command tries them again."
                )
            open_results(folder.root)  # builds results.duckdb
        return failed

    def _run_jobs(self, jobs: list[Job], queued: Mapping[str, str]) -> int:
        with StudyProgress({job.run.id: work(self._experiment, job) for job in jobs}) as progress:
            if self._options.slurm:
                submit_jobs(jobs, queued)
                wait_for_jobs(jobs, progress)
            else:
                run_locally(jobs, self._workers, progress)
        return len(progress.failures)

    def _check_folder(self) -> list[str]:
        """Refuses an output folder that this study must not write to. Returns notes to print."""
        retrain = self._options.retrain
        return check_folder(self._folder, self._experiment, self._planned, retrain=retrain)

    def _check_endpoint(self, jobs: list[Job]) -> float:
        """Refuses any endpoint that cannot do the jobs. Returns its seconds for a test question."""
        if not (served := self._experiment.study.served):
            return 0
        needed = {self._experiment.model(job.arm).name for job in jobs}
        names = [model.name for model in self._planned.models]
        models = check_endpoint(served, self._folder, names, needed)
        return max((model.test_seconds for model in models), default=0)

    def _missing_jobs(self) -> list[Job]:
        return missing_jobs(self._folder, self._experiment.file, self._planned, self._runs)

    def _checkpoint_notes(self) -> list[str]:
        """A note if --keep-checkpoints comes too late for runs that have already finished."""
        finished = {run.id for run in self._runs if self._folder.is_done(run)}
        lacking = [
            run_id for run_id in finished if not self._folder.checkpoint_path(run_id).exists()
        ]
        if not (lacking and self._options.keep_checkpoints):
            return []
        return [
            f"{len(lacking)} finished runs have no checkpoint, and are not trained again. To get "
            "their weights, repeat the command with a new --out."
        ]
