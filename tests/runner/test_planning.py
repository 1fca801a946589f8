import shutil
import socket

import pytest

from debias_impact.runner.experiment import Experiment
from debias_impact.runner.planning import plan_study
from debias_impact.study.file import read_study
from debias_impact.training.models import resolve_model
from tests.models import BERT_TINY
from tests.runner.studies import TROUBLE, write_study

METHODS = '[[methods]]\nname = "cda"\nrates = [0, 0.5]\n[[methods]]\nname = "dropout"\n' + TROUBLE


def ids(path):
    runs = plan_study(Experiment(read_study(path))).plan.runs
    return {(run.method, run.rate, run.setting): run.id for run in runs}


def changed_methods(before, after):
    return {key[0] for key in before if before[key] != after[key] and key[1] != 0}


def test_an_id_follows_exactly_what_changes_the_result(tmp_path):
    first = ids(write_study(tmp_path, METHODS))
    assert first["cda", 0, ""] == first["baseline", None, ""]
    assert len(set(first.values())) == 4

    harmless = METHODS + '[subsets.art]\nwords = ["film"]\n[slurm]\nminutes = 9\n'
    assert (
        ids(write_study(tmp_path, harmless, top='store_text = false\nmatch = "substring"')) == first
    )

    (tmp_path / "mine.toml").write_text('pairs = [["she", "he"]]\n[groups]\nfemale = ["she"]\n')
    other_words = ids(write_study(tmp_path, METHODS, top='lexicon = "mine.toml"'))
    assert changed_methods(first, other_words) == {"cda", "Trouble"}

    assert (
        len(changed_methods(first, ids(write_study(tmp_path, "batch_size = 8\n" + METHODS)))) == 4
    )

    with (tmp_path / "trouble.py").open("a") as source:
        source.write("\nEDITED = True\n")
    assert changed_methods(first, ids(write_study(tmp_path, METHODS))) == {"Trouble"}


def test_a_model_folder_counts_by_its_content_and_not_its_place(tmp_path):
    def pretrained_id(name):
        method = f'[[methods]]\nname = "pretrained"\nmodel = "./{name}"\nlabel = "ours"\n'
        return ids(write_study(tmp_path, method))["ours", None, ""]

    for name in ("here", "there"):
        shutil.copytree(resolve_model(BERT_TINY).folder, tmp_path / name)
    assert pretrained_id("here") == pretrained_id("there")
    with (tmp_path / "there" / "vocab.txt").open("a") as vocabulary:
        vocabulary.write("newword\n")
    assert pretrained_id("here") != pretrained_id("there")


def test_a_list_sweeps_any_numeric_setting(tmp_path):
    method = '[[methods]]\nname = "soft"\nlambda = [0.1, 1]\nn_components = [1, 2]\n'
    found = ids(write_study(tmp_path, method + 'seed_pairs = [["she", "he"], ["a", "b"]]'))
    assert len(set(found.values())) == 5
    assert ("soft", None, "lambda=0.1, n_components=2") in found


def test_the_resolved_study_asks_for_the_same_runs_from_its_own_folder(tmp_path):
    path, out = write_study(tmp_path, METHODS), tmp_path / "deep" / "out"
    out.mkdir(parents=True)
    (out / "study.toml").write_text(read_study(path).resolved_toml(out))
    assert ids(out / "study.toml") == ids(path)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"top": "lexikon = 'builtin'"}, "Did you mean 'lexicon'?"),
        ({"extra": "epoch = 2"}, "in [training] 'epoch'. Did you mean 'epochs'?"),
        ({"extra": "[subsets.a]\nword = ['x']"}, "Did you mean 'words'?"),
        ({"extra": "batch_size = '8'"}, "training.batch_size cannot be '8'"),
        ({"extra": "max_length = 600"}, "at most 512 tokens"),
        ({"extra": "[[methods"}, "is not TOML"),
        ({"tasks": ["mlni"]}, "Did you mean 'mnli'?"),
        ({"tasks": ["cola", "cola"]}, "twice"),
        ({"seeds": 0}, "seeds cannot be 0"),
        ({"seeds": '"2"'}, "give a whole number"),
        ({"model": "./nowhere"}, "Unknown model './nowhere'"),
        ({"top": "bias = ['nli']"}, "neutral label"),
        ({"extra": "[subsets.a]\ncolumn = 'region'"}, "needs the column 'region'"),
        ({"extra": "[[methods]]\nname = 'cad'"}, "Did you mean 'cda'?"),
        ({"extra": "[[methods]]\nname = 'cda'\nrates = [1.5]"}, "rates cannot be 1.5"),
        ({"extra": "[[methods]]\nname = 'cda'\nrate = nan"}, "rate cannot be nan"),
        ({"extra": "[[methods]]\nname = 'soft'\nlamda = 1"}, "Did you mean 'lambda'?"),
        ({"extra": "[[methods]]\nname = 'dropout'\nrates = [1]"}, "Unknown key 'rate'"),
        ({"extra": "[[methods]]\nname = 'cda'\ntasks = ['qqp']"}, "'qqp'"),
        ({"extra": "[[methods]]\nname = 'pretrained'"}, "'model' is missing"),
        ({"extra": "[[methods]]\nname = 'projection'\nn_components = 99"}, "n_components is 99"),
        ({"extra": "[[methods]]\nname = 'trouble.py:Troble'"}, "Did you mean 'Trouble'?"),
        ({"extra": "[[methods]]\nname = 'gone.py:Gone'"}, "no method file"),
        (
            {"extra": "[[methods]]\nname = 'cda'\n[[methods]]\nname = 'cda'\nmode = 'replace'"},
            "Give one a `label`",
        ),
    ],
)
def test_a_bad_study_is_refused_before_anything_is_written(tmp_path, cli, changes, message):
    result = cli("run", write_study(tmp_path, **changes), "--out", tmp_path / "out")
    assert result.returncode == 2
    assert message in result.stderr
    assert not (tmp_path / "out").exists()


def test_an_unknown_precision_is_refused(tmp_path, cli, monkeypatch):
    monkeypatch.setenv("DEBIAS_IMPACT_PRECISION", "float16")
    result = cli("run", write_study(tmp_path), "--out", tmp_path / "out")
    assert (result.returncode, "float32, bfloat16" in result.stderr) == (2, True)
    assert not (tmp_path / "out").exists()


def test_a_model_without_its_tokenizer_is_refused(tmp_path, cli):
    source = resolve_model(BERT_TINY).folder
    shutil.copytree(source, tmp_path / "bare", ignore=shutil.ignore_patterns("vocab*", "token*"))
    result = cli("fetch", write_study(tmp_path, model="bare"))
    assert (result.returncode, "has no tokenizer" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("changes", "parts"),
    [
        ({"tasks": ["wnli"]}, ["datasets/nyu-mll/glue", "glue/wnli/train-00000-of-00001.parquet"]),
        ({"top": "lexicon = 'kaneko'"}, ["raw.githubusercontent.com", "lexicons/context-debias"]),
        ({"model": "someone/uncached"}, ["huggingface.co/someone/uncached", "network"]),
    ],
)
def test_with_no_network_the_message_names_what_is_missing(
    tmp_path, cli, monkeypatch, changes, parts
):
    def refuse(*arguments, **options):
        raise socket.gaierror("no network")

    resolve_model(BERT_TINY)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    result = cli("fetch", write_study(tmp_path, **changes))
    assert result.returncode == 2
    assert all(part in result.stderr for part in parts), result.stderr


def test_a_dry_run_estimates_and_writes_nothing(tmp_path, cli):
    result = cli("run", write_study(tmp_path, METHODS), "--out", tmp_path / "out", "--dry-run")
    assert "4 of the study's 4 runs would run" in result.stdout
    assert "about 0:0" in result.stdout
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("name", "runs"), [("tiny", 216), ("paper", 216), ("demo", 33)])
def test_shipped_studies_expand_to_their_runs(name, runs):
    from debias_impact.study.arms import expand

    study = read_study(name).study
    arms = sum(len(expand(entry)) * len(entry.tasks or study.tasks) for entry in study.methods)
    assert (arms + len(study.tasks)) * len(study.seeds) == runs
