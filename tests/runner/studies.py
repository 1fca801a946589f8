"""Seconds-long studies, with a plug-in that misbehaves on request."""

import subprocess
import sys
import time

from debias_impact.store.folder import StudyFolder
from tests.models import BERT_TINY

PLUG_IN = """
import errno, os, signal, time
from pathlib import Path
from debias_impact.methods.base import Method

class Trouble(Method):
    def prepare_model(self, run):
        here = Path(__file__).parent
        (here / f"started-{run.seed}").write_text(str(os.getpid()))
        order = here / f"order-{run.seed}"
        kind = order.read_text() if order.exists() else ""
        if kind == "raise":
            print(run.rows["text"][0])
            raise KeyError(run.rows["text"][0])
        if kind == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        if kind == "fill":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        if kind == "differ":
            run.classifier.model.classifier.bias.data[0] += 1
        while kind == "wait" and order.exists():
            time.sleep(0.05)
"""
TROUBLE = '[[methods]]\nname = "trouble.py:Trouble"\n'


def write_study(folder, extra="", *, top="", tasks=("sample-sentiment",), seeds=1, model=BERT_TINY):
    (folder / "trouble.py").exists() or (folder / "trouble.py").write_text(PLUG_IN)
    path = folder / "small.toml"
    path.write_text(
        f'model = "{model}"\ntasks = {list(tasks)}\nseeds = {seeds}\ntemplates = "builtin"\n{top}\n'
        f"[training]\nlearning_rate = 1e-3\nepochs = 1\nmax_train_rows = 96\n{extra}"
    )
    return path


def start(*arguments, **options):
    command = [sys.executable, "-m", "debias_impact", *map(str, arguments)]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options)


def wait_until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


def done(out):
    folder = StudyFolder(out)
    return {(run.method, run.seed) for run in folder.read_plan().runs if folder.is_done(run)}


def stamps(out):
    return {path.name: path.stat().st_mtime_ns for path in out.glob("runs/*.parquet")}
