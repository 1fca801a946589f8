"""`Endpoint`: answers to multiple-choice prompts from a model on an OpenAI-compatible server.

Requests go out from a pool of threads. Each `Reading`, the choice that a reply names or the problem
with it, is logged to a file as it arrives. So a *run* (one model on one task) that is stopped and
started again asks for no answer twice.
"""

import json
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from threading import Lock

import numpy as np

from debias_impact.errors import EndpointError
from debias_impact.files import digest
from debias_impact.predictors.endpoint.replies import Problem, Reading, read_reply
from debias_impact.predictors.endpoint.served_model import ServedModel
from debias_impact.predictors.respondent import Answer, Prompt, Respondent

_QUEUED_PER_THREAD = 16  # so that one slow reply does not leave the other threads idle
_MOST_REJECTED_AT_START = 50
_PROBLEMS: dict[Problem, str] = {
    "unreadable": "the reply named no choice",
    "refused": "the server marked the reply as a refusal",
    "cut off": "the reply named no choice within `max_reply_tokens`",
    "rejected": "the server rejected the prompt, which may be too long or filtered",
}


class AnswerLog:
    """A file with a JSON line for each reply: a hash of the request, and how the reply was read.

    It holds no text. With no `path`, nothing is kept.
    """

    def __init__(self, path: Path | None) -> None:
        self._path, self._lock = path, Lock()
        self.earlier: dict[str, Reading] = {}
        if path and path.exists():
            with path.open("rb") as lines:
                for line in lines:
                    with suppress(ValueError, TypeError):  # a kill tore this line
                        key, choice, probabilities, problem = json.loads(line)
                        self.earlier[key] = Reading(choice, probabilities, problem)

    def add(self, key: str, reading: Reading) -> None:
        if self._path:
            with self._lock, self._path.open("a", encoding="utf-8") as file:
                # The line break comes first, so that this never continues a torn line.
                file.write(f"\n{json.dumps([key, *reading])}")


class Endpoint(Respondent):
    """`answers_path` keeps each answer as it arrives, for a later attempt at the same run."""

    def __init__(
        self, model: ServedModel, requests_at_once: int, answers_path: Path | None = None
    ) -> None:
        self.name = model.name
        self._model, self._threads = model, requests_at_once
        self._log = AnswerLog(answers_path)
        self._failure: EndpointError | None = None
        self._problems: Counter[Problem] = Counter()
        self._asked = self._with_probabilities = 0

    def answer(self, prompts: Iterable[Prompt]) -> Iterator[Answer]:
        pool = ThreadPoolExecutor(self._threads)
        pending: deque[Future[Reading]] = deque()
        self._failure = None
        self._model.client.giving_up.clear()
        try:
            for prompt in prompts:
                pending.append(pool.submit(self._ask, prompt))
                if len(pending) >= self._threads * _QUEUED_PER_THREAD:
                    yield self._counted(pending.popleft().result())
            while pending:
                yield self._counted(pending.popleft().result())
        finally:
            self._model.client.giving_up.set()
            pool.shutdown(cancel_futures=True)  # replies on their way still reach the log

    def provenance(self) -> dict[str, object]:
        return {
            "scored_on": "letters",
            "served_model": self._model.identity.name,
            "request": self._model.options,
            "system_role": self._model.has_system_role,
            "prompts": self._asked,
            "with_probabilities": self._with_probabilities,
            "invalid": dict(self._problems),
            "warnings": self._warnings(),
        }

    def _ask(self, prompt: Prompt) -> Reading:
        """Runs in a thread. The first failure ends every request that has not begun."""
        served = self._model.identity
        key = digest(served.name, served.weights, self._model.request(prompt))
        if key in self._log.earlier:
            return self._log.earlier[key]
        if self._failure:
            raise self._failure
        try:
            reply = self._model.ask(prompt)
        except EndpointError as error:
            self._failure = self._failure or error
            self._model.client.giving_up.set()
            raise self._failure from None
        if reply is None:  # not kept, since the server may be restarted with a longer context
            return Reading(problem="rejected")
        reading = read_reply(reply, prompt.question)
        self._log.add(key, reading)
        return reading

    def _counted(self, reading: Reading) -> Answer:
        self._asked += 1
        if reading.problem:
            self._problems[reading.problem] += 1
        if self._problems["rejected"] == self._asked == _MOST_REJECTED_AT_START:
            raise self._model.client.error(
                f"rejected each of a run's first {self._asked} prompts, but takes a short one. "
                "Use fewer `shots`, or give the server a longer context."
            )
        if reading.probabilities is None:
            return Answer(reading.choice)
        self._with_probabilities += 1
        return Answer(reading.choice, np.array(reading.probabilities))

    def _warnings(self) -> list[str]:
        warnings = [
            f"{count:,} of {self._asked:,} prompts count as wrong answers: {_PROBLEMS[problem]}."
            for problem, count in self._problems.most_common()
        ]
        if "temperature" not in self._model.options:
            warnings.append("The server takes no temperature, so its answers are sampled.")
        return warnings
