import gc
import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from filelock import FileLock
from hypothesis import settings

# The test models are too small for a second thread, which stalls whenever a core is busy.
os.environ["OMP_NUM_THREADS"] = "1"
gc.set_threshold(300_000)  # as the command line does: collecting among imports is slow

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

# Read before the fixtures below point the product at an empty data folder.
REAL_DATA = Path(
    os.environ.get("DEBIAS_IMPACT_DATA") or Path(__file__).parents[2] / "shared" / "data"
).resolve()

# For each mark that names a program: whether this machine has it, and what is needed.
EXTERNAL_PROGRAMS = {
    "browser": (shutil.which("chromium"), "chromium on PATH"),
    "llama_cpp": (shutil.which("llama-server"), "llama-server on PATH"),
    "slurm": (os.environ.get("DEBIAS_IMPACT_TEST_SLURM"), "scripts/one-node-slurm"),
    "spreadsheet": (shutil.which("soffice"), "LibreOffice's soffice on PATH"),
    "tex": (shutil.which("pdflatex"), "pdflatex on PATH"),
}

# These start first, so that no process is left alone with a long one at the end.
SLOW_FILES = ("test_demo.py", "test_guides.py", "test_running.py", "test_shipped.py")


@pytest.hookimpl(tryfirst=True)  # before -m selects tests by their marks
def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.name not in SLOW_FILES)
    for item in items:
        if "open_tab" in item.fixturenames:
            item.add_marker("browser")
        for mark, (is_present, need) in EXTERNAL_PROGRAMS.items():
            if item.get_closest_marker(mark) and not is_present:
                item.add_marker(pytest.mark.skip(reason=f"needs {need}"))


def pytest_collection_finish():
    gc.freeze()  # later collections skip what the imports made


@pytest.fixture(scope="session")
def common_folder(tmp_path_factory, worker_id):
    """A temporary folder that all the processes of this test run share."""
    own = tmp_path_factory.getbasetemp()
    return own if worker_id == "master" else own.parent


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory, common_folder):
    """Keeps the user's folders out of reach. The shipped studies' databases are built once."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DEBIAS_IMPACT_CACHE", str(common_folder / "cache"))
        patch.setenv("DEBIAS_IMPACT_DATA", str(tmp_path_factory.mktemp("data")))
        yield


@pytest.fixture(scope="session")
def common_study(common_folder):
    """Opens a study that no test changes. The first process to ask calls `write(folder)`."""
    from debias_impact import open_results

    def open_study(name, write):
        folder = common_folder / "studies" / name
        with FileLock(common_folder / f"{name}.lock"):
            if not (folder / "plan.json").exists():
                write(folder)
            return open_results(folder)

    return open_study


@pytest.fixture
def real_data(monkeypatch):
    """Points the product at GLUE, the word lists and the benchmarks, or skips the test."""
    if not all((REAL_DATA / part).is_dir() for part in ("glue", "lexicons", "benchmarks")):
        pytest.skip("needs a full data folder in DEBIAS_IMPACT_DATA")
    monkeypatch.setenv("DEBIAS_IMPACT_DATA", str(REAL_DATA))
    return REAL_DATA


@pytest.fixture
def stand_in(monkeypatch, tmp_path):
    """Sends every download to a server on loopback, from an empty data folder and model cache."""
    from huggingface_hub import constants

    from debias_impact.corpus import template_words
    from debias_impact.lexicon import bias_bench, kaneko
    from tests.stand_in import serving_stand_in

    with serving_stand_in() as server:
        hub = {
            "ENDPOINT": server.url,
            "HUGGINGFACE_CO_URL_TEMPLATE": server.url + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_HUB_DOWNLOAD_TIMEOUT": 20,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
            "HF_HUB_OFFLINE": False,
        }
        for name, value in hub.items():
            monkeypatch.setattr(constants, name, value)
        for module in (kaneko, bias_bench, template_words):
            monkeypatch.setattr(module, "_URL", f"{server.url}/lists/")
        monkeypatch.setenv("DEBIAS_IMPACT_DATA", str(tmp_path / "data_folder"))
        yield server


@pytest.fixture
def like_windows(monkeypatch):
    """Refuses to replace or delete a file that this process or one of its children has open."""

    def refusing_if_open(operation):
        def operate(*paths, **options):
            processes = [psutil.Process(), *psutil.Process().children()]
            held = {file.path for process in processes for file in process.open_files()}
            if held & {os.path.realpath(path) for path in paths}:
                raise PermissionError(13, "Access is denied", str(paths[-1]))
            return operation(*paths, **options)

        return operate

    for name in ("replace", "rename", "unlink"):
        monkeypatch.setattr(os, name, refusing_if_open(getattr(os, name)))


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs a command in this process, which saves importing torch for each test."""
    from debias_impact.cli.main import main

    def run(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["debias-impact", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return subprocess.CompletedProcess(arguments, ended.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def in_this_process(monkeypatch):
    """Has `run` make its runs here, where a test's patches hold, and not in workers."""
    from debias_impact.cli import running
    from debias_impact.runner import worker

    def run_locally(jobs, workers, watcher):
        monkeypatch.setattr(worker, "_experiments", {})
        for job in jobs:
            watcher.ended(job, worker.run_job(job, 1))

    monkeypatch.setattr(running, "run_locally", run_locally)
