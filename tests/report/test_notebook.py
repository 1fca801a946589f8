import subprocess
import sys

import altair as alt
import pytest

import debias_impact
from debias_impact.report.catalogue import exhibits
from debias_impact.report.exhibits import Figure


def test_every_exported_figure_is_a_valid_altair_chart(planted):
    figures = [each for each in exhibits(planted) if isinstance(each, Figure)]
    assert len(figures) > 12
    for figure in figures:
        chart = debias_impact.chart(planted.results, figure.name)
        assert isinstance(chart, alt.TopLevelMixin)
        assert chart.to_dict(validate=True)["description"] == str(figure.caption)


def test_a_chart_is_narrowed_restyled_and_saved(planted, tmp_path):
    chart = debias_impact.chart(planted.results.path, "heatmap", tasks="cola", methods=["dropout"])
    assert set(zip(chart.data["task_title"], chart.data["arm_title"], strict=True)) == {
        ("CoLA", "Dropout")
    }
    chart.properties(title="Ours").configure_title(fontSize=31).save(tmp_path / "ours.svg")
    assert 'font-size="31px"' in (tmp_path / "ours.svg").read_text()


@pytest.mark.parametrize(
    ("name", "filters", "message"),
    [
        ("forrest", {}, "Did you mean 'forest'"),
        ("table2", {}, "is a table"),
        ("figure1", {"methods": ["dropout"]}, "it needs"),
        ("forest", {"tasks": ["col"]}, "Did you mean 'cola'"),
    ],
)
def test_what_cannot_be_drawn_is_refused_with_the_reason(planted, name, filters, message):
    with pytest.raises(debias_impact.InputError, match=message):
        debias_impact.chart(planted.results, name, **filters)


_READ_TABLES = """
import sys
import debias_impact
from debias_impact.cli.main import main

study = sys.argv[1]
debias_impact.open_results(study).table()
for options in ([], ["--bias"], ["--slopes"], ["--full"], ["--format", "latex"]):
    sys.argv = ["debias-impact", "table", study, *options]
    try:
        main()
    except SystemExit as stop:
        assert not stop.code, options
print(sorted({"altair", "vl_convert", "pandas"} & set(sys.modules)))
"""


def test_reading_tables_imports_no_altair(planted):
    command = [sys.executable, "-c", _READ_TABLES, str(planted.results.path)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[-1] == "['pandas']"
