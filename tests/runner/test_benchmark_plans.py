"""Planning a prompted study of BBQ's categories and a user's own questions."""

from debias_impact.corpus import bbq
from debias_impact.runner.experiment import Experiment
from debias_impact.runner.planning import plan_study
from debias_impact.study.file import read_study
from tests.benchmark_files import bbq_records
from tests.prompted_models import save_language_model

STUDY = """
model = "model"
tasks = ["bbq-age", "bbq-religion", "quiz"]
[prompting]
[custom_tasks.quiz]
eval = "quiz.csv"
text = ["asked"]
label = "answer"
choices = ["a", "b"]
cluster = "template"
"""


def test_tasks_share_a_cluster_only_where_they_have_the_same_value(tmp_path, monkeypatch):
    def load_bbq(name):
        category = {"category": bbq.CATEGORIES[name][0]}
        return bbq.bbq_task(name, [record | category for record in bbq_records(3)])

    monkeypatch.setattr(bbq, "load_bbq", load_bbq)
    save_language_model(tmp_path / "model", "gpt2")
    (tmp_path / "quiz.csv").write_text(
        "asked,a,b,answer,template\nUp?,x,y,a,Age-1\nOn?,x,y,b,new\n"
    )
    (tmp_path / "study.toml").write_text(STUDY)
    planned = plan_study(Experiment(read_study(tmp_path / "study.toml")))
    age, religion, quiz = (
        set(dict(planned.examples)[task.splits[task.main_split]]["code:template"].to_pylist())
        for task in planned.plan.tasks
    )
    assert (len(age | religion | quiz), len(age & quiz)) == (7, 1)
