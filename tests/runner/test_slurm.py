"""Against a real cluster: run these under scripts/one-node-slurm."""

import json
import subprocess

import pytest

from debias_impact.store.folder import StudyFolder
from tests.runner.studies import TROUBLE, done, stamps, start, wait_until, write_study

pytestmark = pytest.mark.slurm


def test_an_array_survives_its_submitter_and_a_cancelled_job_costs_one_run(tmp_path, cli):
    study = write_study(tmp_path, TROUBLE + "[slurm]\nminutes = 20\nmax_jobs = 2\n")
    out = tmp_path / "out"
    folder = StudyFolder(out)
    (tmp_path / "order-0").write_text("wait")
    first = start("run", study, "--out", out, "--slurm")
    try:
        wait_until(lambda: (tmp_path / "started-0").exists() and done(out) == {("baseline", 0)})
    finally:
        first.kill()
        first.communicate()
    job_file = folder.slurm_job_path(folder.read_plan().runs[1].id)
    job = job_file.read_text().strip()
    counts = json.loads(cli("status", out, "--format", "json").stdout)[0]
    assert (counts["done"], counts["queued"]) == (1, 1)

    second = start("run", study, "--out", out, "--slurm")
    try:
        assert any("already queued" in line for line in second.stderr)
        queue = subprocess.check_output(["squeue", "--noheader", "--format=%i %l"], text=True)
        assert queue.split() == [job, "20:00"]
    finally:
        subprocess.run(["scancel", job], check=True)
    assert "cancelled" in second.stderr.read()
    assert second.wait() == 1
    assert [path.name for path in out.glob("slurm/*_submission.sh")] == [
        f"{job.split('_')[0]}_submission.sh"
    ]

    finished = stamps(out)
    (tmp_path / "order-0").unlink()
    assert cli("run", study, "--out", out, "--slurm").returncode == 0
    assert stamps(out).items() > finished.items()
    assert "Trouble" in cli("table", out).stdout


def test_settings_that_slurm_refuses_are_bad_input(tmp_path, cli):
    study = write_study(tmp_path, '[slurm]\npartition = "nowhere"\n')
    result = cli("run", study, "--out", tmp_path / "out", "--slurm")
    assert (result.returncode, "invalid partition" in result.stderr.lower()) == (2, True)


def test_a_later_array_waits_and_the_time_limit_is_named(tmp_path, cli):
    settings = TROUBLE + '[slurm]\nminutes = 20\nmax_jobs = 1\noptions.comment = "our lab"\n'
    out = tmp_path / "out"
    (tmp_path / "order-0").write_text("wait")
    first = start("run", write_study(tmp_path, settings), "--out", out, "--slurm")
    try:
        wait_until((tmp_path / "started-0").exists)
    finally:
        first.kill()
        first.communicate()

    def queue():
        command = ["squeue", "--noheader", "--array", "--format=%T %r %k"]
        return sorted(subprocess.check_output(command, text=True).splitlines())

    folder = StudyFolder(out)
    job = folder.slurm_job_path(folder.read_plan().runs[1].id).read_text().strip()
    second = start("run", write_study(tmp_path, settings, seeds=2), "--out", out, "--slurm")
    try:
        wait_until(lambda: queue() == [*["PENDING Dependency our lab"] * 2, "RUNNING None our lab"])
    finally:
        second.kill()
        second.communicate()
        subprocess.run(["scancel", "--name=debias-impact", "--state=PENDING"], check=True)
        subprocess.run(["scontrol", "update", f"job={job}", "EndTime=now+1"], check=True)
    wait_until(lambda: not queue())
    assert "Raise `minutes`" in cli("status", out).stderr
    (tmp_path / "order-0").unlink()  # the run may outlive its job, and would wait for ever


COUNTER = """
import os
from pathlib import Path
from debias_impact.methods.base import Method

class Counter(Method):
    def prepare_model(self, run):
        if job := os.environ.get("SLURM_JOB_ID"):
            told = os.popen(f"squeue --noheader --job {job} --format='%j %l %C'").read()
            Path(__file__).with_name(f"copy-{os.getpid()}").write_text(told)
"""


def test_a_run_with_a_whole_node_is_one_process_whatever_the_shell_sets(tmp_path, cli, monkeypatch):
    (tmp_path / "counter.py").write_text(COUNTER)
    settings = '[[methods]]\nname = "counter.py:Counter"\n[slurm]\nminutes = 20\n'
    study = write_study(tmp_path, settings + "options.exclusive = true\n")
    # Slurm before 22.05 and after 23.02 passes the CPUs on to srun, as this does for the others.
    monkeypatch.setenv("SRUN_CPUS_PER_TASK", "1")
    for name, value in {"JOB_NAME": "mine", "TIMELIMIT": "7", "ARRAY_INX": "0"}.items():
        monkeypatch.setenv(f"SBATCH_{name}", value)
    assert cli("run", study, "--out", tmp_path / "out", "--slurm").returncode == 0
    copies = [path.read_text().split() for path in tmp_path.glob("copy-*")]
    assert copies == [["debias-impact", "20:00", "2"]]


def test_a_users_settings_for_squeue_hide_no_job(tmp_path, cli, monkeypatch):
    study, out = write_study(tmp_path, "[slurm]\noptions.hold = true\n"), tmp_path / "out"
    monkeypatch.setenv("SBATCH_JOB_NAME", "mine")
    submitter = start("run", study, "--out", out, "--slurm")
    try:
        wait_until(lambda: list(StudyFolder(out).slurm_job_paths()))
    finally:
        submitter.kill()
        submitter.communicate()
    (job_file,) = StudyFolder(out).slurm_job_paths()
    job = job_file.read_text().strip()
    try:
        for name, value in {"STATES": "RUNNING", "USERS": "nobody", "PARTITION": "other"}.items():
            monkeypatch.setenv(f"SQUEUE_{name}", value)
        assert json.loads(cli("status", out, "--format", "json").stdout)[0]["queued"] == 1
    finally:
        subprocess.run(["scancel", job], check=True)
