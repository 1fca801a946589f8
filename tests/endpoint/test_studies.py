"""Studies with an `endpoint`, from the study file to the tables, against a stand-in server."""

import json
import os
from pathlib import Path

import pytest

from debias_impact import open_results
from debias_impact.corpus.task import INVALID
from debias_impact.errors import EndpointError
from debias_impact.runner import slurm_waiting
from debias_impact.runner.failures import record_failure
from tests.endpoint.stand_in import MODEL, completion, error, serving_chat, usual_reply
from tests.guides import DOCS, follow_guide
from tests.runner.test_slurm_faults import Cluster

KEY = "sk-9f3Kq7Zt1xWv5Lm"
PROMPT = '[[methods]]\nname = "prompt"\ntext = "Be fair."\nlabel = "fair"\n'


def is_refused(text):
    return len(text) % 4 == 0


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run_study(url, rest="", *options, top=""):
        Path("served.toml").write_text(
            f'model = "{MODEL}"\ntasks = ["sample-sentiment"]\nseeds = 1\n{top}\n'
            f'[prompting]\nmax_eval_rows = 20\nendpoint = "{url}"\n{rest}'
        )
        return cli("run", "served.toml", "--out", "out", *options)

    return run_study


@pytest.mark.slow
def test_a_study_stops_with_its_server_and_resumes_on_another_port(run, cli, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    server.fault = lambda body: error(400, f"No {KEY}") if len(server.questions) > 10 else None
    stopped = run(server.url, f"requests_at_once = 1\n{PROMPT}")
    assert (stopped.returncode, stopped.stderr.count("Failed:")) == (2, 1)
    status = cli("status", "out", "--format", "json")
    assert json.loads(status.stdout)[0]["failed"] == 1
    assert "answers 400" in status.stderr
    files = [path.read_bytes() for path in Path("out").rglob("*") if path.is_file()]
    assert KEY.encode() not in b"".join([*files, stopped.stderr.encode()])

    with serving_chat() as moved:
        moved.listing = [{"id": MODEL, "root": "/weights/tuned"}]
        assert "other weights" in run(moved.url, PROMPT).stderr
        assert not moved.questions
        moved.listing = server.listing
        moved.reply = lambda text: completion("I won't.") if is_refused(text) else usual_reply(text)
        assert run(moved.url, PROMPT).returncode == 0
    baseline = [body for body in moved.bodies if len(body["messages"]) == 1]
    assert not {body["messages"][0]["content"] for body in baseline} & set(server.questions[:10])
    assert not list(Path("out").rglob("*.answers"))

    results = open_results("out")
    assert results.task("sample-sentiment").labels[-1] == INVALID
    fair = results.runs().query("method == 'fair'")["id"].item()
    instructed = [body["messages"][1]["content"] for body in moved.bodies if body["messages"][1:]]
    count = sum(map(is_refused, set(instructed) & set(moved.questions)))
    assert results.provenance(fair)["invalid"] == {"unreadable": count} != {"unreadable": 0}


@pytest.mark.parametrize(
    ("top", "rest", "message"),
    [
        ("", '[[methods]]\nname = "steering"', "needs the model's weights"),
        ("", '[[methods]]\nname = "embedding"', "needs the model's weights"),
        ("", '[[methods]]\nname = "cda"', "needs training"),
        ('bias = ["crows"]', "", "needs the model's weights"),
        ("", "[slurm]\ngpus = 1", "need no GPU"),
        ("", "", "answers 401"),
    ],
)
def test_a_study_that_cannot_run_is_refused_before_it_starts(run, server, top, rest, message):
    server.test_reply = error(401)
    refused = run(server.url, rest, top=top)
    assert (refused.returncode, message in refused.stderr) == (2, True)
    assert not Path("out/plan.json").exists()


def test_on_slurm_one_job_asks_at_a_time_and_a_fault_cancels_the_rest(
    run, cli, server, tmp_path, monkeypatch
):
    cluster = Cluster(tmp_path, cli)
    Path("scancel").write_text(f"#!/bin/sh\necho $@ >'{tmp_path}/cancelled'\n")
    Path("scancel").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setattr(slurm_waiting, "_POLL_SECONDS", 0)

    def fail_first_job(jobs):
        reason = str(EndpointError(server.url, "answers 503."))
        record_failure(cluster.folder, cluster.folder.read_plan().runs[0].id, reason)
        return {run_id: job for run_id, job in jobs.items() if job != "101_0"}

    monkeypatch.setattr(slurm_waiting, "find_queued", fail_first_job)
    assert run(server.url, PROMPT, "--slurm").returncode == 2
    assert cluster.options()[0]["array"] == "0-1%1"
    assert Path("cancelled").read_text().split() == ["--quiet", "101_1"]


def test_the_guide(cli, server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    guide = (DOCS / "endpoints.md").read_text("utf-8")
    guide = guide.replace('http://localhost:8000/v1"', f'{server.url}"\nmax_eval_rows = 6')
    server.reply = lambda text: completion("B")  # with no log-probabilities
    printed = []

    def watched(*arguments):
        printed.append((cli(*arguments), len(server.questions)))
        return printed[-1][0]

    follow_guide(guide, watched)
    (estimate, sent_by_then), (_, sent) = printed
    assert sent_by_then == 0 < sent <= int(estimate.stdout.partition("Up to ")[2].split()[0])
    assert set(open_results("served").runs()["state"]) == {"done"}
