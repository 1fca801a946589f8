"""A cluster's faults, played by stand-ins for sbatch and squeue and by a clock that skips."""

import json
import os
import re
from types import SimpleNamespace

import numpy as np
import pytest
from submitit.core.utils import DelayedSubmission

from debias_impact.runner import slurm, slurm_queue, slurm_waiting
from debias_impact.store.folder import StudyFolder
from debias_impact.store.outputs import outputs_table, write_table
from tests.runner.studies import write_study

COMMANDS = {
    "sbatch": 'echo "$1" >>submitted; echo "Submitted batch job $((100 + $(wc -l <submitted)))"',
    "squeue": "if [ -e down ]; then echo 'Socket timed out' >&2; exit 1; fi; cat queue",
    "srun": "exit 1",
    "sacct": "exit 1",
}


class Cluster:
    """`events` maps a number of seconds to what happens once a command has waited that long."""

    def __init__(self, root, cli):
        self.root, self.cli, self.folder = root, cli, StudyFolder(root / "out")
        self.now, self.events = 0, {}
        for name, line in COMMANDS.items():
            (root / name).write_text(f"#!/bin/sh\ncd '{root}'\n{line}\n")
            (root / name).chmod(0o755)
        self.hold()

    def sleep(self, seconds):
        self.now += seconds
        assert self.now < 1_000, "it waits for ever"
        for due in sorted(due for due in self.events if due <= self.now):
            self.events.pop(due)()

    def run(self, settings="", seeds=1):
        study = write_study(self.root, f"[slurm]\n{settings}", seeds=seeds)
        return self.cli("run", study, "--out", self.folder.root, "--slurm")

    def submit(self, settings="", seeds=1):
        """Runs the study, and presses Ctrl-C as soon as it waits."""

        def interrupt():
            raise KeyboardInterrupt

        self.events[0] = interrupt
        return self.run(settings, seeds)

    def hold(self, *jobs):
        (self.root / "queue").write_text("\n".join(jobs))

    def finish(self, first=None):
        outputs = outputs_table("validation", np.arange(600), np.arange(600) % 2)
        for run in self.folder.read_plan().runs[:first]:
            write_table(self.folder.measure_path(run, "swapped"), outputs)
            write_table(self.folder.run_path(run.id), outputs)

    def options(self):
        """The #SBATCH lines of each submission."""
        scripts = sorted(self.folder.slurm_path.glob("*_submission.sh"))
        return [dict(re.findall(r"#SBATCH --([\w-]+)=?(.*)", path.read_text())) for path in scripts]

    def status(self):
        printed = self.cli("status", self.folder.root, "--format", "json")
        (counts,) = json.loads(printed.stdout)
        return {state for state, count in counts.items() if count == 1}, printed.stderr


@pytest.fixture
def cluster(tmp_path, cli, monkeypatch):
    cluster = Cluster(tmp_path, cli)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    clock = SimpleNamespace(sleep=cluster.sleep, monotonic=lambda: cluster.now)
    for module in (slurm_queue, slurm_waiting):
        monkeypatch.setattr(module, "time", clock)
    return cluster


def test_options_are_sent_and_no_wckey(cluster):
    cluster.submit('options = {qos = "a b", mail_type = "END", exclusive = true, hold = false}')
    (options,) = cluster.options()
    assert options.items() > {"qos": "'a b'", "mail-type": "END", "exclusive": ""}.items()
    assert not {"wckey", "hold"} & options.keys()


@pytest.mark.parametrize(
    ("option", "advice"),
    [
        ('time = "1:00:00"', "set `minutes`"),
        ('job_name = "mine"', "leave out 'job-name'"),
        ('"--qos" = "high"', "no dashes"),
        ('comment = "two\\nlines"', "one line"),
        ("exclude = [1, 2]", "one line"),
        ("ntasks = 4", "can only be 1"),
    ],
)
def test_options_that_would_break_the_jobs_are_refused(cluster, option, advice):
    refused = cluster.run(f"[slurm.options]\n{option}")
    assert (refused.returncode, advice in refused.stderr) == (2, True)
    assert not cluster.folder.root.exists()


def test_max_jobs_holds_across_arrays_and_commands(cluster, monkeypatch):
    monkeypatch.setattr(slurm, "_LONGEST_ARRAY", 3)
    cluster.submit("max_jobs = 3", seeds=5)
    cluster.hold("102_0", "102_1")
    cluster.finish(first=3)
    cluster.submit("max_jobs = 3", seeds=6)
    cluster.hold("102_0", "102_1", "103")
    cluster.submit('max_jobs = 3\noptions.dependency = "afterok:7"', seeds=8)
    assert [(sent.get("array"), sent.get("dependency")) for sent in cluster.options()] == [
        ("0-2%3", None),
        ("0-1%2", "afterany:101"),
        (None, None),
        ("0-1%2", "afterok:7,afterany:102:103"),
    ]


def test_a_failed_squeue_is_waited_out(cluster):
    down = cluster.root / "down"
    cluster.hold("101")
    cluster.events = {10: down.touch, 300: down.unlink, 400: cluster.finish, 405: cluster.hold}
    done = cluster.run()
    assert (done.returncode, cluster.now, len(cluster.options())) == (0, 405, 1)


def test_without_squeue_nothing_is_submitted_twice(cluster):
    cluster.submit()
    cluster.hold("101")
    (down := cluster.root / "down").touch()
    states, message = cluster.status()
    assert (states, "Socket timed out" in message) == ({"queued"}, True)
    assert cluster.run().returncode == 2

    cluster.events = {cluster.now + 10: down.unlink, cluster.now + 50: down.touch}
    cluster.events[cluster.now + 60] = cluster.finish
    assert (cluster.run().returncode, len(cluster.options())) == (0, 1)


@pytest.mark.parametrize(("delay", "code"), [(70, 0), (999, 1)])
def test_files_may_appear_long_after_their_job_has_left(cluster, delay, code):
    cluster.events = {delay: cluster.finish}
    done = cluster.run()
    assert (done.returncode, "no result" in done.stderr) == (code, code == 1)


@pytest.mark.parametrize(
    ("logged", "key"),
    [
        ("*** JOB 101 ON n1 CANCELLED AT 2027-01-02T10:00:00 DUE TO TIME LIMIT ***", "`minutes`"),
        ("error: Detected 1 oom_kill event in StepId=101.0.", "`memory_gb`"),
    ],
)
def test_a_job_that_ended_unwatched_names_the_setting_to_raise(cluster, logged, key):
    cluster.submit()
    cluster.folder.slurm_log_path("101").write_text(logged)
    states, message = cluster.status()
    assert (states, key in message) == ({"failed"}, True)
    assert key in cluster.submit().stderr


def test_the_study_wins_over_the_shell_and_the_shell_fills_in_the_rest(cluster, monkeypatch):
    shell = ["JOB_NAME", "OUTPUT", "TIMELIMIT", "PARTITION", "QOS", "ACCOUNT"]
    for name in shell:
        monkeypatch.setenv(f"SBATCH_{name}", "mine")
    sbatch = cluster.root / "sbatch"
    sbatch.write_text(sbatch.read_text() + "env >environment\n")
    cluster.submit('partition = "gpu"\noptions.qos = "long"')
    seen = re.findall(r"^SBATCH_(\w+)=mine", (cluster.root / "environment").read_text(), re.M)
    assert seen == ["ACCOUNT"]


def test_a_job_whose_gpu_cannot_be_used_fails_at_once(cluster, monkeypatch):
    cluster.submit("gpus = 1")
    monkeypatch.setattr(slurm, "accelerators", list)
    (pickled,) = cluster.folder.slurm_path.glob("*_submitted.pkl")
    DelayedSubmission.load(pickled).result()
    states, message = cluster.status()
    assert (states, "cannot use the GPU" in message) == ({"failed"}, True)
