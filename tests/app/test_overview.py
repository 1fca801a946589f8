from benchmarks.synthetic import write_study
from debias_impact import Arm


def test_the_lead_and_the_plot_follow_the_view_in_the_url(open_page, tmp_path):
    write_study(tmp_path, ["rte"], [Arm("cda", 1.0)], seeds=2, rows=3_000, effect=0.2)
    view = "builtin/substring"
    app = open_page("overview", tmp_path, view=view)
    assert "builtin lexicon, substrings" in "".join(html.proto.body for html in app.get("html"))
    assert app.text[1].value != open_page("overview", tmp_path).text[1].value
