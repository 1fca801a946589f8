import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from tests.predictions import predictions
from tests.runner.studies import start, wait_until, write_study


def test_output_is_utf8_whatever_the_code_page(tmp_path, cli):
    rows = predictions([0, 1] * 5, [0, 1] * 5, [1] * 10).replace("new", "λ≥1")
    rows.to_csv(tmp_path / "a.csv")
    cli("import", tmp_path / "a.csv", "--out", tmp_path / "out")
    command = [sys.executable, "-m", "debias_impact", "table", tmp_path / "out"]
    printed = subprocess.check_output(
        [*command, "--format", "markdown"], env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert "λ≥1" in printed.decode()


@pytest.mark.skipif(sys.platform != "linux", reason="the fork server is used on Linux")
@pytest.mark.slow
def test_ctrl_c_while_the_libraries_load_prints_one_line(tmp_path):
    process = start(
        *("run", write_study(tmp_path), "--out", tmp_path / "out"),
        process_group=0,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    wait_until(lambda: len(psutil.Process(process.pid).children()) == 2)  # tracker and server
    time.sleep(0.3)
    os.killpg(process.pid, signal.SIGINT)  # as a terminal does
    (line,) = process.communicate()[1].splitlines()
    assert (process.returncode, line.startswith("Stopped.")) == (130, True)
