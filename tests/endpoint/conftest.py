import os

import pytest

from tests.endpoint.stand_in import serving_chat


@pytest.fixture(autouse=True)
def no_account(monkeypatch):
    for name in [name for name in os.environ if name.startswith("OPENAI_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def server():
    with serving_chat() as chat_server:
        yield chat_server
