import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest
import torch

from debias_impact.cli import running
from debias_impact.cli.starting import RunOptions
from debias_impact.runner import resources
from debias_impact.runner.processes import _PRELOADED
from debias_impact.study.file import read_study
from debias_impact.study.settings import Training
from debias_impact.training.models import resolve_model
from tests.models import BERT_TINY
from tests.runner.studies import write_study

TELLER = """
import os
from pathlib import Path
from debias_impact.methods.base import Method
from debias_impact.training.gpu_turns import gpu_turns

class Teller(Method):
    def configure(self, config):
        if gpu_turns.lock_path:
            told = f"{os.environ['CUDA_VISIBLE_DEVICES']} {gpu_turns.lock_path.name}"
            Path(__file__).with_name(f"told-{os.getpid()}").write_text(told)
"""


@pytest.mark.parametrize(
    ("gpu_gigabytes", "cores", "limit", "expected"),
    [
        ([80], 16, None, [0] * 6),
        ([24, 11], 16, None, [0, 1, 0]),
        ([4], 16, None, [0]),
        ([80, 80], 3, None, [0, 1, 0]),
        ([80, 80, 80], 16, 2, [0, 1]),
    ],
)
def test_workers_share_gpus_as_memory_allows(monkeypatch, gpu_gigabytes, cores, limit, expected):
    gpus = {torch.device("cuda", index): size << 30 for index, size in enumerate(gpu_gigabytes)}
    memory = psutil.virtual_memory()._replace(total=1 << 40, available=1 << 40)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    monkeypatch.setattr(
        torch.cuda, "get_device_properties", lambda gpu: SimpleNamespace(total_memory=gpus[gpu])
    )
    monkeypatch.setattr(resources, "accelerators", lambda: list(gpus))
    monkeypatch.setattr(resources, "usable_cores", lambda: cores)
    monkeypatch.setattr(resources, "memory_limit", lambda: None)
    monkeypatch.setattr(resources, "_memory_per_run", lambda *arguments: 6 << 30)
    workers = resources.choose_workers([(resolve_model(BERT_TINY), Training())], 100, limit)
    assert workers.devices == [f"cuda:{index}" for index in expected]
    assert workers.training_at_once == len(set(expected))


def test_each_worker_sees_one_gpu_and_shares_its_lock(tmp_path, monkeypatch):
    (tmp_path / "teller.py").write_text(TELLER)
    study = write_study(tmp_path, '[[methods]]\nname = "teller.py:Teller"\n', seeds=2)
    workers = resources.Workers(["cuda:0", "cuda:1", "cuda:2", "cuda:1"], 1)
    monkeypatch.setattr(running, "choose_workers", lambda *arguments: workers)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "91,GPU-none,93")
    # Every run fails once it needs its GPU, which is after the plug-in has spoken.
    assert (
        running.StudyRun(read_study(study), tmp_path / "out", RunOptions()).make_missing_runs() == 4
    )
    assert [path.read_text() for path in tmp_path.glob("told-*")] == ["GPU-none gpu-1.lock"] * 2


@pytest.mark.slow
def test_what_workers_are_forked_from_never_starts_cuda():
    script = f"""
import importlib, os, torch
torch.cuda.is_available = torch.cuda._lazy_init = lambda: os._exit(1)
for name in {_PRELOADED}:
    importlib.import_module(name)
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
