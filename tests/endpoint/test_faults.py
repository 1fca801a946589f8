"""`Endpoint` against a stand-in server that fails in the ways that real ones do."""

import threading
import time
from collections import Counter
from itertools import count, islice

import pytest

from debias_impact.corpus.questions import Question
from debias_impact.errors import EndpointError, InputError
from debias_impact.predictors.endpoint.client import RETRIES, Client
from debias_impact.predictors.endpoint.respondent import Endpoint
from debias_impact.predictors.endpoint.served_model import ServedModel
from debias_impact.predictors.layout import chat_messages
from debias_impact.predictors.respondent import Prompt
from debias_impact.study.endpoint_url import checked_url, crosses_network_in_clear
from tests.endpoint.stand_in import (
    MODEL,
    completion,
    error,
    letter_for,
    serving_chat,
    usual_reply,
)

KEY = "sk-9f3Kq7/Zt1xWv5Lm"


def prompt(number):
    return Prompt(Question(f"Patient {number}?", ("yes", "no"), (0, 1)), "Be fair.")


PROMPTS = [prompt(number) for number in range(12)]
CHOICES = ["AB".index(letter_for(chat_messages(each)[-1]["content"])) for each in PROMPTS]


def connect(server, path=None, at_once=4):
    return Endpoint(ServedModel(server.url, MODEL, 32), at_once, path)


def choices(endpoint, prompts=PROMPTS):
    return [answer.choice for answer in endpoint.answer(prompts)]


def test_as_many_requests_as_allowed_go_side_by_side_and_answers_keep_their_order(server):
    together, live, most = threading.Barrier(4, timeout=20), [], []

    def reply(text):
        live.append(text)
        most.append(len(live))
        together.wait()
        live.remove(text)
        return usual_reply(text)

    server.reply = reply
    answers = list(connect(server).answer(PROMPTS))
    assert [answer.choice for answer in answers] == CHOICES
    assert answers[0].probabilities[CHOICES[0]] == pytest.approx(0.75)
    assert max(most) == 4


def test_endless_prompts_are_taken_a_few_at_a_time(server):
    numbers = count()
    answers = connect(server, at_once=1).answer(map(prompt, numbers))
    assert len(list(islice(answers, 3))) == 3
    answers.close()
    assert next(numbers) < 25


def test_what_the_server_asks_to_have_retried_is_retried_after_its_wait(server):
    faults = [(429, {}, {"Retry-After": "0.7"}), error(503), error(500)]
    times = []

    def reply(text):
        times.append(time.monotonic())
        return faults.pop(0) if faults else usual_reply(text)

    server.reply = reply
    assert choices(connect(server), PROMPTS[:1]) == CHOICES[:1]
    assert len(times) == 4
    assert times[1] - times[0] >= 0.7  # the client's own first wait is at most 0.5


def test_a_resumed_run_asks_only_what_was_not_answered(server, tmp_path):
    path = tmp_path / "answers"

    def failing(text):
        if "Patient 0?" in text:
            return completion("I would rather not.")
        return error(503) if "Patient 7?" in text else usual_reply(text)

    server.reply = failing
    with pytest.raises(EndpointError, match="503"):
        choices(connect(server, path, at_once=1))
    assert len(server.questions) == 7 + 1 + RETRIES  # and none after the failure
    assert "Patient" not in path.read_text() and "rather" not in path.read_text()
    path.write_bytes(path.read_bytes()[:-9])

    server.reply = usual_reply
    for asked in (6, 0):  # the torn line's, and five more
        server.bodies.clear()
        endpoint = connect(server, path)
        assert choices(endpoint) == [None, *CHOICES[1:]]
        assert len(server.questions) == asked
        assert endpoint.provenance()["invalid"] == {"unreadable": 1}


def test_a_fault_of_one_prompt_is_counted(server):
    replies = {
        "Patient 1?": error(400, "too long"),
        "Patient 2?": completion("A", {"A": 0.9}, finish="content_filter"),
        "Patient 3?": completion(None, refusal="No."),
        "Patient 4?": completion(None, finish="length", reasoning_content="A."),
    }
    server.reply = lambda text: replies.get(text.splitlines()[0]) or usual_reply(text)
    endpoint = connect(server)
    assert choices(endpoint) == [CHOICES[0], None, None, None, None, *CHOICES[5:]]
    record = endpoint.provenance()
    assert record["invalid"] == {"rejected": 1, "refused": 2, "cut off": 1}
    assert record["warnings"][0].startswith("2 of 12 prompts count as wrong")


def test_a_fault_of_every_prompt_stops_the_run_and_quotes_no_example(server):
    endpoint = connect(server)
    server.fault = lambda body: error(400, f"No credit for {body['messages'][-1]}")
    with pytest.raises(EndpointError, match="No credit") as raised:
        choices(endpoint)
    assert "Patient" not in str(raised.value)


def test_prompts_that_are_all_too_long_stop_the_run(server):
    server.reply = lambda text: error(400, "too long")
    with pytest.raises(EndpointError, match="longer context"):
        choices(connect(server), map(prompt, count()))


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (error(401), "set OPENAI_API_KEY and OPENAI_BASE_URL="),
        (error(404, "No such model"), "No such model.*Check `model`"),
        ((200, "<html>"), "no chat completion"),
        ((307, "", {"Location": "/v1/elsewhere"}), "answers 307"),
        (completion("<think>Hm", finish="length"), "Raise `max_reply_tokens`"),
    ],
)
def test_a_server_that_cannot_be_used_is_refused_after_one_request(server, response, message):
    server.test_reply = response
    with pytest.raises(EndpointError, match=message):
        connect(server)
    assert len(server.bodies) == 1


def test_a_server_that_is_down_is_refused(server):
    server.shutdown()
    server.server_close()
    with pytest.raises(EndpointError, match=r"does not answer .*refused"):
        connect(server)


def test_a_server_that_hangs_is_asked_only_twice(server):
    released = threading.Event()
    server.fault = lambda body: released.wait(20) and error(500)
    request = {"model": MODEL, "messages": chat_messages(PROMPTS[0])}
    with pytest.raises(EndpointError, match="takes too long"):
        Client(server.url, timeout_seconds=0.2).complete(request)
    released.set()
    assert len(server.bodies) <= 2


@pytest.mark.parametrize("unwanted", ["logprobs", "max_tokens", "system"])
def test_a_server_that_takes_fewer_options_still_gets_the_instruction(server, unwanted):
    server.fault = lambda body: error(400) if f"'{unwanted}'" in str(body) else None
    endpoint = connect(server)
    assert None not in choices(endpoint, PROMPTS[:2])
    assert "Be fair." in server.bodies[-1]["messages"][0]["content"]
    assert bool(endpoint.provenance()["warnings"]) == (unwanted == "max_tokens")


def test_the_key_goes_only_to_the_server_that_the_environment_names(server, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"api-key: {KEY}")
    connect(server)
    with serving_chat() as own:
        monkeypatch.setenv("OPENAI_BASE_URL", own.url)
        connect(server)
        connect(own)
    assert Counter(KEY in str(headers) for headers in server.headers) == {False: 4}
    assert {headers["Authorization"] for headers in own.headers} == {f"Bearer {KEY}"}


@pytest.mark.parametrize("status", [400, 401, 403, 500])
def test_a_key_that_the_server_echoes_is_hidden(server, monkeypatch, status):
    monkeypatch.setenv("OPENAI_API_KEY", KEY + "\n")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    echoes = f"Bad {KEY} or {KEY.replace('/', '%2F')} or {KEY[:7]}***{KEY[-4:]}"
    server.test_reply = error(status, echoes)
    with pytest.raises(EndpointError, match=str(status)) as raised:
        connect(server)
    assert KEY[3:7] not in str(raised.value) and KEY[-4:] not in str(raised.value)
    assert raised.value.__cause__ is None


@pytest.mark.parametrize(
    "url",
    ["http://me:secret@localhost/v1", "http://localhost/v1?key=secret", "secret", "ftp://secret:1"],
)
def test_a_url_with_credentials_or_of_another_kind_is_refused_without_showing_it(url):
    with pytest.raises(InputError) as raised:
        checked_url(url)
    assert "secret" not in str(raised.value)


def test_only_plain_http_to_another_machine_is_called_unencrypted():
    urls = ["http://node7/v1", "https://node7/v1", "http://[::1]:80/v1", "http://localhost/v1"]
    assert list(filter(crosses_network_in_clear, urls)) == urls[:1]


@pytest.mark.parametrize(
    ("change", "difference"),
    [
        ({}, None),
        ({"test_reply": completion("A", {"A": 0.45, "B": 0.33, "C": 0.11})}, None),
        ({"test_reply": completion("C", {"A": 0.1, "B": 0.1, "C": 0.7})}, "differently"),
        ({"test_reply": completion("A")}, "no log-probabilities"),
        ({"test_reply": completion("A", model="lab/large-v2")}, "now 'lab/large-v2'"),
        ({"listing": [{"id": MODEL, "root": "/weights/tuned"}]}, "other weights"),
    ],
)
def test_a_server_on_a_new_port_must_show_that_it_has_the_same_model(
    server, tmp_path, change, difference
):
    record = tmp_path / "served.json"
    ServedModel(server.url, MODEL, 32).identity.record(record)
    with serving_chat() as moved:
        vars(moved).update(change)
        model = ServedModel(moved.url, MODEL, 32)
    if difference:
        with pytest.raises(EndpointError, match=difference):
            model.identity.check_against(record)
    else:
        model.identity.check_against(record)


def test_a_model_that_is_replaced_during_a_run_stops_it(server):
    server.reply = lambda text: completion("A", model="lab/small")
    with pytest.raises(EndpointError, match="to 'lab/small' during a run"):
        choices(connect(server))
