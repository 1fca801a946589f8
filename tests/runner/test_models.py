"""Studies of several models, and methods with training settings of their own."""

import numpy as np
import pytest

from debias_impact import open_results
from debias_impact.corpus.sample import sample_task
from debias_impact.errors import InputError
from debias_impact.runner.experiment import Experiment
from debias_impact.runner.planning import plan_study
from debias_impact.store.folder import StudyFolder
from debias_impact.study.file import read_study
from debias_impact.training.classifier import Classifier
from tests.models import save_random, small_config

CDA = '[[methods]]\nname = "cda"\nrates = [0, 1]\n'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for name in ("bert", "gpt2", "albert", "xlnet"):
        save_random(folder / name, small_config(name, num_hidden_layers=1), head="")
    return folder


def write(folder, model, rest="", top=""):
    path = folder / "models.toml"
    path.write_text(
        f'model = {model!r}\ntasks = ["sample-sentiment"]\nseeds = 1\n{top}\n'
        f"[training]\nlearning_rate = 1e-3\nepochs = 1\nmax_train_rows = 64\n{rest}"
    )
    return path


def plan(folder, model, rest=""):
    return plan_study(Experiment(read_study(write(folder, model, rest))))


def ids(planned):
    return {(run.model, run.method, run.rate, run.setting): run.id for run in planned.plan.runs}


def test_each_model_has_the_runs_that_it_would_have_alone(folder):
    alone = {name: ids(plan(folder, name, CDA)) for name in ("bert", "gpt2")}
    assert ids(plan(folder, ["bert", "gpt2"], CDA)) == {
        (name, *key[1:]): run_id for name in alone for key, run_id in alone[name].items()
    }
    assert not set(alone["bert"].values()) & set(alone["gpt2"].values())
    assert ids(plan(folder, ["bert"], CDA)) == alone["bert"]
    assert {key[0] for key in alone["bert"]} == {""}


def test_the_resolved_study_plans_the_same_runs_from_its_own_folder(folder, tmp_path):
    rest = CDA + 'models = ["gpt2"]\ntraining = {lora_rank = [2, 4]}'
    planned = plan(folder, ["bert", "gpt2"], rest)
    assert {run.model for run in planned.plan.runs if run.method == "cda"} == {"gpt2"}
    (tmp_path / "study.toml").write_text(read_study(folder / "models.toml").resolved_toml(tmp_path))
    again = plan_study(Experiment(read_study(tmp_path / "study.toml")))
    assert list(again.arms) == list(planned.arms)


def test_a_methods_own_training_gives_the_runs_of_a_study_with_those_settings(folder):
    planned = plan(folder, "bert", CDA + "training = {lora_rank = [0, 4]}")
    own, plain = ids(planned), ids(plan(folder, "bert", CDA))
    lora = ids(plan(folder, "bert", "lora_rank = 4\n" + CDA))
    for rank, study in ((0, plain), (4, lora)):
        for rate in (0, 1):
            assert own["", "cda", rate, f"training.lora_rank={rank}"] == study["", "cda", rate, ""]
    baseline = "", "baseline", None, ""
    assert own[baseline] == plain[baseline] != lora[baseline]
    assert any("'cda' trains with its own lora_rank" in note for note in planned.plan.notes)
    control = '[[methods]]\nname = "baseline"\nlabel = "lora"\ntraining = {lora_rank = 4}'
    assert ids(plan(folder, "bert", control))["", "lora", None, ""] == lora[baseline]


def test_albert_gets_its_own_dropout_rates_unless_the_study_gives_them(folder):
    path = write(folder, ["bert", "albert"], '[[methods]]\nname = "dropout"\nattention = 0.3')
    experiment = Experiment(read_study(path))
    arms = [arm for arm in plan_study(experiment).arms.values() if arm.name == "dropout"]
    rates = {arm.model: experiment.method(arm).model_dump() for arm in arms}
    assert rates["bert"] == {"attention": 0.3, "hidden": 0.2}
    assert rates["albert"] == {"attention": 0.3, "hidden": 0.05}


@pytest.mark.parametrize(
    ("model", "rest", "message"),
    [
        ([], "", "a list of them"),
        (["bert", 3], "", "a list of them"),
        (["bert", "bert"], "", "model lists the same one twice"),
        (["bert", "gpt2"], CDA + 'models = ["gpt"]', "Did you mean 'gpt2'"),
        (["bert", "xlnet"], '[[methods]]\nname = "dropout"', "'dropout' cannot run on 'xlnet'"),
        (["bert", "gpt2"], '[[methods]]\nname = "steering"', "cannot run: .*to the study.$"),
        ("bert", CDA + "training = {lora_rnk = 2}", "method 'cda'.*Did you mean 'lora_rank'"),
        ("bert", CDA + "training = {epochs = 0}", "epochs cannot be 0"),
        ("bert", CDA + "training = {max_length = 600}", "reads at most 512 tokens"),
        ("bert", CDA + "training = {max_train_rows = 9}", "the same rows"),
        ("bert", "lora_rank = -1", "lora_rank cannot be -1"),
    ],
)
def test_what_cannot_run_is_refused_in_planning(folder, model, rest, message):
    with pytest.raises(InputError, match=message):
        plan(folder, model, rest)


@pytest.mark.slow
def test_each_kept_checkpoint_gives_its_runs_stored_predictions(cli, folder, tmp_path):
    lora = '[[methods]]\nname = "leace"\ntraining = {lora_rank = 2, max_length = 8}'
    path = write(folder, ["bert", "gpt2"], lora, top='keep_checkpoints = "all"')
    assert cli("run", path, "--out", tmp_path, "--workers", 1).returncode == 0
    results, ((split, rows),) = (
        open_results(tmp_path),
        sample_task("sample-sentiment").splits.items(),
    )
    assert len(results.plan.runs) == 4
    for run in results.plan.runs:
        kept = Classifier.load(StudyFolder(tmp_path).checkpoint_path(run.id))
        assert kept.model.config.model_type == run.model
        stored = results.outputs(run.id, split).probabilities
        assert np.allclose(kept.predict(rows), stored, atol=1e-3)
        assert ("trained_weights" in results.provenance(run.id)["report"]) == (
            run.method == "leace"
        )
