import sys
from unittest.mock import Mock

import pytest
from streamlit.components.v2.component_manager import BidiComponentManager
from streamlit.testing.v1 import AppTest
from streamlit.util import calc_hash

from debias_impact.paths import shipped


@pytest.fixture
def open_page(monkeypatch):
    """Runs app.py on some studies, at a page and with a query as the URL would give them."""
    # AppTest leaves app.py as the main module, which later tests' workers would then import.
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    # Each AppTest would search every installed package for components, and the app uses none.
    monkeypatch.setattr(BidiComponentManager, "discover_and_register_components", Mock())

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
