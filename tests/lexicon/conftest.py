import pytest

from debias_impact.lexicon.lexicon import load_lexicon


@pytest.fixture(scope="session")
def builtin():
    return load_lexicon("builtin")


@pytest.fixture
def kaneko(real_data):
    return load_lexicon("kaneko")


@pytest.fixture
def own(tmp_path):
    def load(text, name="mine.toml"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_lexicon(name, tmp_path)

    return load
