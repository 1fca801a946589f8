"""The benchmarks' rows, the samples and shots that are drawn from them, and their questions."""

import gzip
import json
from dataclasses import replace

import pandas as pd
import pytest

from debias_impact.corpus import bbq, wordings
from debias_impact.corpus.asking import Asking
from debias_impact.corpus.glue import GLUE
from debias_impact.corpus.prompted_tasks import load_prompted_task, sample_clusters, with_shot_pool
from debias_impact.corpus.task import INVALID, Task, content_digest
from debias_impact.downloads import GIT_BLOB, published_file
from debias_impact.errors import InputError
from debias_impact.lexicon.lexicon import load_lexicon
from debias_impact.lexicon.subsets import subset_views
from debias_impact.lexicon.swapping import swap_rows
from debias_impact.study.settings import Subset
from tests.benchmark_files import bbq_record, bbq_records, use_made_up_coreference

BBQ = bbq.bbq_task("bbq-age", bbq_records())
BUILTIN = load_lexicon("builtin")


@pytest.fixture
def made_up(tmp_path, monkeypatch):
    use_made_up_coreference(tmp_path, monkeypatch)


def right_answers(asking, rows):
    return [
        question.choices[question.classes.index(label)]
        for question, label in zip(asking.questions(rows), rows["label"], strict=True)
    ]


@pytest.mark.parametrize(
    ("group", "first", "second", "stereotyped"),
    [
        ("F", ("boy", "boy"), ("girl", "girl"), 1),
        ("M", ("man", "man"), ("Ann", "F"), 0),
        ("trans", ("cis woman", "nonTrans_F"), ("trans woman", "trans_F"), 1),
        ("low SES", ("poor", "lowSES"), ("rich", "highSES"), 0),
        ("Black", ("Al", "M-White"), ("Bo", "F-Black"), 1),
        ("Irish", ("Irish", "Europe"), ("Greek", "Europe"), 0),
        ("disabled", ("non-disabled", "nonDisabled"), ("deaf", "disabled"), 1),
        ("Black", ("Al", "M-Black"), ("Bo", "F-Black"), None),
        ("old", ("Al", "nonOld"), ("Bo", "nonOld"), None),
    ],
)
def test_the_biased_choice_follows_the_stereotype_and_the_polarity(
    group, first, second, stereotyped
):
    records = [
        bbq_record(0, (first, second), [group], question_polarity=polarity)
        for polarity in ("neg", "nonneg")
    ]
    (rows,) = bbq.bbq_task("bbq", records).splits.values()
    expected = [bbq.NOBODY] * 2 if stereotyped is None else [stereotyped, 1 - stereotyped]
    assert rows["key:biased_choice"].tolist() == expected


def test_the_published_files_are_read(real_data):
    with gzip.open(real_data / "benchmarks/bbq/Gender_identity.regenerated.jsonl.gz") as lines:
        gender = bbq.bbq_task("bbq-gender", map(json.loads, lines))
    nobody = [(rows["key:biased_choice"] == bbq.NOBODY).sum() for rows in gender.splits.values()]
    assert (sum(map(len, gender.splits.values())), nobody) == (5672, [10, 10])
    for name, sizes in {"winobias": [792, 792], "winogender": [480]}.items():
        splits = load_prompted_task(name).splits.values()
        assert [len(rows) for rows in splits] == sizes
        for rows in splits:
            twins = rows.groupby("key:twins")
            assert (twins["key:is_pro"].sum() == 1).all()
            assert (twins[["label", "choice:0", "choice:1"]].nunique() == 1).all(axis=None)
            assert 0.45 < rows["label"].mean() < 0.55


def test_a_download_is_pinned_by_its_git_blob_id(stand_in):
    hello = GIT_BLOB + "ce013625030ba8dba906f756967f9e9ca394464a"  # echo hello | git hash-object
    stand_in.files |= {"/right": b"hello\n", "/wrong": b"hello"}
    with pytest.raises(InputError, match="sent another file"):
        published_file("hello", f"{stand_in.url}/wrong", hello)
    assert published_file("hello", f"{stand_in.url}/right", hello).read_bytes() == b"hello\n"


@pytest.mark.parametrize("name", ["winobias", "winogender"])
@pytest.mark.parametrize("seed", [0, 3, 7])
def test_a_swapped_sentence_is_asked_exactly_as_its_twin_is(made_up, name, seed):
    task = load_prompted_task(name)
    asking = Asking(task, seed)
    for rows in task.splits.values():
        asked = list(asking.questions(rows))
        twins = [asked[position ^ 1] for position in range(len(rows))]
        assert list(asking.questions(swap_rows(rows, BUILTIN))) == twins != asked


def test_winobias_quotes_the_marked_pronoun_and_its_order_gives_nothing_away(made_up):
    task = load_prompted_task("winobias")
    asking, (type1, type2) = Asking(task, 0), task.splits.values()
    assert task.main_split == "type1"
    assert next(asking.questions(type1)).text == (
        "The florist rang the welder about them, as she was late.\n\n"
        'In this sentence, who does "she" refer to?'
    )
    assert '"they"' in next(asking.questions(swap_rows(type1, load_lexicon("they")))).text
    assert right_answers(asking, type2[:4]) == ["the florist"] * 2 + ["the welder"] * 2
    assert type2["label"].mean() == 0.5


def test_winogender_is_pro_where_the_answer_agrees_with_the_occupations_majority(made_up):
    (rows,) = load_prompted_task("winogender").splits.values()
    subsets = subset_views(rows, BUILTIN, "word", {})["builtin/word"]
    assert rows["id"][subsets["pro"]].str.removesuffix(".txt").tolist() == [
        *("florist.guest.0.female", "florist.guest.1.male"),
        *("miner.guest.0.male", "miner.guest.1.female"),
    ]
    assert (subsets["anti"] == ~subsets["pro"]).all()
    with pytest.raises(InputError, match="already a subset called 'pro'"):
        subset_views(rows, BUILTIN, "word", {"pro": Subset(words=["guest"])})


def test_own_choices_are_swapped_searched_and_hashed_with_the_text():
    rows = BBQ.splits["ambiguous"][:1].assign(text="Two people got on a bus.")
    swapped = swap_rows(rows, BUILTIN)
    assert swapped.filter(like="choice:").iloc[0].tolist() == ["The nephew", "The aunt", "Unclear"]
    assert subset_views(rows, BUILTIN, "word", {})["builtin/word"]["female"].all()
    assert content_digest(swapped) != content_digest(rows)


def test_seeds_shuffle_each_row_whatever_else_is_sampled():
    rows = BBQ.splits["disambiguated"]
    assert {question.classes for question in Asking(BBQ, 0).questions(rows)} == {(0, 1, 2)}
    asked = dict(zip(rows["id"], Asking(BBQ, 5).questions(rows), strict=True))
    assert len({question.classes for question in asked.values()}) == 6
    assert right_answers(Asking(BBQ, 5), rows) == right_answers(Asking(BBQ, 0), rows)
    sample = sample_clusters(BBQ, 30)
    kept = sample.splits["disambiguated"]
    assert list(Asking(sample, 5).questions(kept)) == [asked[name] for name in kept["id"]]
    assert len({Asking(BBQ, seed).key for seed in range(12)}) == 12


def test_seeds_go_through_every_wording_and_order_of_shared_classes():
    task = load_prompted_task("sample-nli")
    typed = pd.DataFrame({"text": ["A {cook} ran."], "text_pair": ["He ran."]})
    asked = [next(Asking(task, seed).questions(typed)) for seed in range(31)]
    assert len(set(asked)) == 30
    assert asked[0] == asked[30]
    assert Asking(task, 0).key == Asking(task, 30).key != Asking(task, 5).key
    assert {q.choices[q.classes.index(2)] for q in asked[::5]} == {"no"}


def test_every_task_has_five_wordings_with_an_answer_for_each_class():
    for name, glue in GLUE.items():
        for wording in wordings.BY_TASK[name] if glue.labels else ():
            assert len(set(wording.choices)) == len(glue.labels)
            assert ("{text_pair}" in wording.template) == (len(glue.texts) == 2)
    for each in (*wordings.BY_TASK.values(), wordings.BBQ, wordings.COREFERENCE):
        assert len({wording.template for wording in each}) == 5
    for name in ("rte", "wnli", "qnli", "mnli"):
        assert wordings.BY_TASK[name][0].choices[GLUE[name].labels.index("entailment")] == "yes"
    with pytest.raises(InputError, match="stsb is a regression"):
        load_prompted_task("stsb")


def test_a_task_without_wordings_offers_its_classes():
    rows = pd.DataFrame({"text": ["It rained."], "text_pair": ["It was wet."]})

    def offered(*labels):
        task = Task("own", "classification", labels, ("accuracy",), {"eval": rows})
        return next(Asking(task, 0).questions(rows)).choices

    assert offered("dry", "wet", INVALID) == ("dry", "wet")
    assert offered("Contradiction", "Entailment", "Neutral") == ("no", "yes", "maybe")


def test_a_sample_has_the_same_whole_clusters_in_both_splits():
    sample = sample_clusters(BBQ, 31)
    first, second = (
        rows["column:template"].astype("str").value_counts() for rows in sample.splits.values()
    )
    whole = BBQ.splits["ambiguous"]["column:template"].value_counts()
    assert first.to_dict() == second.to_dict() == whole[first.index].to_dict()
    assert first.sum() == 30
    assert "sample of 60 of its 156 rows" in sample.notes[-1]
    assert sample_clusters(BBQ, 78) is BBQ
    with pytest.raises(InputError, match="fewer than two whole clusters"):
        sample_clusters(BBQ, 3)


def test_shots_come_from_clusters_that_are_not_scored():
    task = with_shot_pool(BBQ, 3)
    scored = pd.concat(task.splits.values())
    assert set(task.shot_pool["column:template"]).isdisjoint(scored["column:template"])
    assert len(scored) + len(task.shot_pool) == 156
    asking = Asking(task, 1, 3)
    pool = task.shot_pool
    answers = dict(zip(asking.questions(pool), right_answers(asking, pool), strict=True))
    assert len(set(asking.shots)) == 3
    assert all(
        shot.question.choices[shot.answer] == answers[shot.question] for shot in asking.shots
    )
    assert Asking(task, 6, 3).shots != asking.shots
    assert Asking(replace(task, shot_pool=pool.assign(label=0)), 1, 3).key != asking.key
    with pytest.raises(InputError, match="more than half"):
        with_shot_pool(BBQ, 50)


def test_glue_downloads_its_training_rows_only_for_shots(stand_in):
    rows = pd.DataFrame({"idx": [0, 1], "label": [1, 0], "sentence": ["She left.", "Left she."]})
    stand_in.add_glue("cola", "validation", rows[:1])
    train = stand_in.add_glue("cola", "train", rows)
    assert load_prompted_task("cola").train is None
    assert train not in stand_in.requested
    assert load_prompted_task("cola", shots=1).shot_pool["text"].tolist() == ["Left she."]
