"""The pages of an import with several attributes, and of one system alone."""

import pytest

from tests.app.test_pages import PAGES, answer, html
from tests.hiring import applicants, import_rows

GROUPS = "--group sex --group race --intersect --threshold 0.5"
SWITCHES = dict.fromkeys(["groups", "thresholds", "tradeoff", "needed", "matchings"], "true")


@pytest.fixture(scope="module", params=["--prediction old --prediction new", "--prediction new"])
def folder(request, tmp_path_factory):
    options = f"{request.param} {GROUPS}"
    return import_rows(applicants(2_000), tmp_path_factory.mktemp("hiring"), options).folder.root


@pytest.mark.parametrize("page", PAGES)
def test_no_page_fails_and_the_leads_give_the_ratio(open_page, folder, page):
    app = open_page(page, folder, **SWITCHES)
    assert not app.error
    if page in ("overview", "bias"):
        assert any("By sex, new selects F at 0." in text.value for text in app.text)
    if page == "subsets":
        assert "sex" in answer(app)
    if page == "bias":
        assert "rare (too small to judge)" in html(app)
        assert any("at every threshold" in title.value for title in app.markdown)
