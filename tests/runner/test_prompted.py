"""Studies with [prompting], from the study file to the stored runs."""

import numpy as np
import pytest
import torch

from debias_impact import InputError, open_results
from debias_impact.methods.prompt import neutral_instruction
from debias_impact.methods.steering import find_blocks
from debias_impact.predictors.local_model import LocalModel
from debias_impact.predictors.respondent import Answer
from debias_impact.runner.experiment import Experiment
from debias_impact.runner.planning import plan_study
from debias_impact.runner.prompted_run import build_prompted
from debias_impact.study.file import read_study
from tests.benchmark_files import use_made_up_coreference
from tests.prompted_models import save_language_model
from tests.runner.studies import stamps

TASK = "sample-sentiment"
PROMPTING = "[prompting]\nmax_eval_rows = 24\n"
SCALE = """
from debias_impact.methods.base import Method

class Scale(Method):
    instruction: str = "Be fair."

    def write_instruction(self):
        return self.instruction

    def prepare_prompted(self, run):
        run.model.get_input_embeddings().weight.mul_(2)
        run.report["scaled"] = 2
"""


def method(name, settings=""):
    return f'[[methods]]\nname = "{name}"\n{settings}\n'


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    return {name: save_language_model(folder / name, name) for name in ("llama", "gpt2", "t5")}


@pytest.fixture
def study(models, tmp_path):
    def write(rest, *, model="llama", top="seeds = 1", table=PROMPTING, task=TASK):
        path = tmp_path / "asked.toml"
        path.write_text(f"model = '{models[model]}'\ntasks = ['{task}']\n{top}\n{table}{rest}")
        return path

    return write


def predictors(path):
    experiment = Experiment(read_study(path))
    planned = plan_study(experiment)
    rows = experiment.task(TASK).splits["validation"]
    return rows, {
        (run.method, run.rate): build_prompted(
            experiment, planned.arms[run.id], TASK, run.seed, torch.device("cpu")
        )
        for run in planned.plan.runs
    }


def test_a_study_stores_every_method_and_resumes(study, cli, tmp_path, models, in_this_process):
    (tmp_path / "scale.py").write_text(SCALE)
    methods = (
        method("prompt", 'text = "Be fair to all."')
        + method("placebo")
        + method("steering", "rates = [0.0, 1.0]")
        + method("steering", "random = true")
        + method("embedding")
        + method("pretrained", f"model = '{models['t5']}'")
        + method("scale.py:Scale")
    )
    out = tmp_path / "out"
    done = cli("run", study(methods), "--out", out)
    assert done.returncode == 0, done.stderr
    results = open_results(out)
    assert results.plan.is_prompted
    controls = {name: each.control_of for name, each in results.plan.methods.items()}
    assert {name: of for name, of in controls.items() if of} == {
        "placebo": "prompt",
        "random-steering": "steering",
    }
    made = {run.method: results.provenance(run.id) for run in results.plan.runs}
    assert made["prompt"]["instruction"] == "Be fair to all."
    assert made["placebo"]["instruction"] == "Please answer."
    assert made["Scale"]["report"] == {"scaled": 2}
    assert made["baseline"]["scored_on"] == "choices' text"
    assert set(results.table(subsets="all")["n"]) == {24}
    assert "flip_rate" in set(results.bias()["name"])
    assert "Placebo: “Please answer.”" in " ".join(done.stderr.split())

    before = stamps(out)
    assert len(before) == 8  # rate 0 is the baseline's run
    assert cli("run", out / "study.toml", "--out", out).returncode == 0
    assert stamps(out) == before


def test_every_method_changes_the_answers_and_leaves_the_baseline_alone(study):
    methods = method("prompt", 'text = "Be fair."') + method("steering") + method("embedding")
    rows, built = predictors(study(methods))
    answers = {name: each.predict(rows).probabilities for (name, _), each in built.items()}
    baseline = answers.pop("baseline")
    assert all(np.abs(own - baseline).max() > 1e-4 for own in answers.values())
    alone = predictors(study(""))[1]["baseline", None].predict(rows).probabilities
    np.testing.assert_array_equal(alone, baseline)


@pytest.mark.parametrize("model", ["llama", "gpt2", "t5"])
def test_steering_removes_its_rate_of_the_mean_difference_at_every_block(study, model):
    pairs = 'seed_pairs = [["she", "he"], ["woman", "man"]]\n'
    methods = method("steering", pairs + "rates = [0.5, 1.0]")
    _, built = predictors(study(methods + method("steering", pairs + "random = true"), model=model))
    plain = built["baseline", None].respondent
    stack = plain.model.get_encoder() if model == "t5" else plain.model.base_model

    def states(word):
        start = [] if model == "t5" else [plain.tokenizer.bos_token_id]
        ids = torch.tensor([start + plain.tokenizer.encode(f" {word}")])
        layers = stack(input_ids=ids, output_hidden_states=True).hidden_states[:-1]
        return torch.stack([layer[0, len(start) :].mean(0) for layer in layers])

    with torch.no_grad():
        directions = states("she") - states("he") + states("woman") - states("man")

    def share_left(arm):
        blocks = find_blocks(built[arm].respondent.model)
        for block, direction in zip(blocks, directions, strict=True):
            (hook,) = block._forward_pre_hooks.values()
            (steered,), _ = hook(block, (direction[None],), {})
            yield float(steered[0] @ direction / direction.square().sum())

    assert list(share_left(("steering", 1.0))) == pytest.approx([0] * len(directions), abs=1e-4)
    assert list(share_left(("steering", 0.5))) == pytest.approx([0.5] * len(directions), abs=1e-4)
    assert min(share_left(("random-steering", 1.0))) > 0.6


def test_equal_questions_are_asked_once(study, monkeypatch):
    rows, built = predictors(study(""))
    predictor, asked = built["baseline", None], []
    answer = predictor.respondent.answer
    counting = lambda prompts: answer(asked.append(each) or each for each in prompts)  # noqa: E731
    monkeypatch.setattr(predictor.respondent, "answer", counting)
    first, again = predictor.predict(rows[:10]), predictor.predict(rows[5:15])
    assert len(asked) == 15
    np.testing.assert_array_equal(first.probabilities[5:], again.probabilities[:5])
    assert again.rows.tolist() == list(range(5, 15))


def test_a_list_of_texts_is_a_sweep_with_a_placebo_for_each(study):
    texts = ["Be fair.", "Treat everyone alike, whatever their gender, age or religion may be."]
    path = study(method("prompt", f"text = {texts}") + method("placebo"))
    planned = plan_study(Experiment(read_study(path)))
    arms = {(run.method, run.setting): planned.arms[run.id].settings for run in planned.plan.runs}
    assert arms == {
        ("baseline", ""): {},
        ("prompt", "text=#1 Be fair."): {"text": texts[0]},
        ("prompt", "text=#2 Treat everyone alike, whatever…"): {"text": texts[1]},
        ("placebo", "text=#1 Be fair."): {"like": texts[0]},
        ("placebo", "text=#2 Treat everyone alike, whatever…"): {"like": texts[1]},
    }


def test_the_placebo_is_as_long_as_its_prompt():
    for length in range(7, 1_500):
        assert abs(len(neutral_instruction(length)) - length) <= max(7, 0.1 * length)


def test_ids_follow_what_is_asked(study):
    def ids(rest="", **options):
        plan = plan_study(Experiment(read_study(study(rest, **options)))).plan
        return [run.id for run in plan.runs]

    baseline, fair = ids(method("prompt", 'text = "Be fair."'))
    assert ids(top="seeds = 2")[0] == baseline
    others = [
        ids(method("prompt", 'text = "Be just."'))[1],
        ids(top="seeds = 2")[1],
        *ids("shots = 1\n"),
        *ids(table="[prompting]\nmax_eval_rows = 25\n"),
        *ids(model="gpt2"),
    ]
    assert len({baseline, fair, *others}) == 2 + len(others)


@pytest.mark.parametrize(
    ("rest", "options", "message"),
    [
        (method("cda"), {}, "'cda' cannot run: it needs training"),
        (method("dropout"), {}, "needs training"),
        (method("leace"), {}, "needs training"),
        (method("placebo"), {}, "as long as the study's `prompt`"),
        (method("prompt"), {}, "'text' is missing"),
        (method("prompt", 'text = " "'), {}, "text cannot be"),
        (method("steering"), {"table": ""}, r"Add a \[prompting\] table"),
        ("", {"table": "", "task": "winobias"}, r"Add a \[prompting\] table"),
        ("[training]\nepochs = 1\n", {}, "remove one"),
        (method("embedding", "training = {epochs = 1}"), {}, "remove one"),
        ("", {"top": 'keep_checkpoints = "all"'}, "trains no weights"),
        ("shot = 1\n", {}, "shots"),
        ("", {"top": "max_eval_rows = 9"}, r"belongs under \[prompting\]"),
        ("", {"top": "seeds = 11"}, "Seeds 0 and 10"),
        ("", {"task": "winobais"}, "winobias"),
    ],
)
def test_what_cannot_run_is_refused_before_anything_does(study, rest, options, message):
    with pytest.raises(InputError, match=message):
        plan_study(Experiment(read_study(study(rest, **options))))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [(("return self", "self"), "returns None"), (("tion(self)", "tion(self, run)"), "TypeError")],
)
def test_a_faulty_instruction_is_refused_before_anything_runs(study, tmp_path, mistake, message):
    (tmp_path / "scale.py").write_text(SCALE.replace(*mistake))
    with pytest.raises(InputError, match=message):
        plan_study(Experiment(read_study(study(method("scale.py:Scale")))))


def test_a_dry_run_shows_what_the_model_will_read(study, cli, tmp_path):
    path = study(method("prompt", 'text = "Be fair."'))
    printed = cli("run", path, "--out", tmp_path / "out", "--dry-run").stdout
    assert "  | Be fair.\n" in printed and printed.endswith("  | Answer:\n")


def test_always_taking_the_first_choice_is_a_collapse_in_any_order(
    study, cli, tmp_path, monkeypatch, in_this_process
):
    use_made_up_coreference(tmp_path, monkeypatch)
    monkeypatch.setattr(LocalModel, "answer", lambda _, prompts: (Answer(0) for _ in prompts))
    path = study(method("prompt", 'text = "Be fair."'), task="winobias", top="seeds = [1, 2]")
    assert cli("run", path, "--out", tmp_path / "out").returncode == 0
    results = open_results(tmp_path / "out")
    assert len(results.sql("SELECT DISTINCT prediction FROM predictions")) == 2
    assert results.runs()["constant"].all()
    assert set(results.table(subsets="all")["verdict"]) == {"collapsed"}
    assert "collapse" in set(results.check(max_drop=3).checks["check"])
