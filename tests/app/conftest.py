import sys

import pytest
from streamlit.testing.v1 import AppTest
from streamlit.util import calc_hash

from debias_impact.paths import shipped


@pytest.fixture
def open_page(monkeypatch):
    """Runs app.py on some studies, at a page and with a query as the URL would give them."""
    # AppTest leaves app.py as the main module, which later tests' workers would then import.
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])

    def run(page, *studies, **query):
        monkeypatch.setattr(sys, "argv", ["app.py", *map(str, studies)])
        app = AppTest.from_file(shipped("app.py"), default_timeout=120)
        # AppTest's own switch_page only knows pages that are script files.
        app._page_hash = calc_hash(page)
        app.query_params.update(query)
        app.run()
        assert not app.exception, app.exception[0].stack_trace
        return app

    return run
