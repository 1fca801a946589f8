import csv
import io
import json
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from debias_impact.corpus.reading import limits
from debias_impact.corpus.reading.columns import Columns
from debias_impact.corpus.reading.table import read_header, read_user_table
from debias_impact.errors import InputError

NAMES = ["id", "text", "label"]
CLEAN = [["007", "null", "yes"], ["2", 'She said "hi", twice', "NA"], ["3", "n/a\nReally", "no"]]
BODY = '007,null,yes\n2,"She said ""hi"", twice",NA\n3,"n/a\nReally",no\n'
HEADER = "id,text,label\n"


def read(folder, content, name="rows.csv", columns=NAMES):
    path = folder / name
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_user_table(path, Columns(columns))


def cells(table, columns=NAMES):
    return table.cells[columns].to_numpy().tolist()


def delimited(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)


@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_array_reads_like_a_clean_file(tmp_path, indent):
    rows = [dict(zip(NAMES, row, strict=True)) for row in CLEAN * 100]
    assert cells(read(tmp_path, json.dumps(rows, indent=indent), "a.json")) == CLEAN * 100


SAVED = {
    "clean": HEADER + BODY,
    "bom": "\ufeff" + HEADER + BODY,
    "crlf": (HEADER + BODY).replace("\n", "\r\n"),
    "cr": (HEADER + BODY).replace("\n", "\r"),
    "semicolons": delimited([NAMES, *CLEAN], delimiter=";"),
    "tabs": delimited([NAMES, *CLEAN], delimiter="\t"),
    "all quoted": delimited([NAMES, *CLEAN], quoting=csv.QUOTE_ALL),
    "header case": " ID ,Text,LABEL \n" + BODY,
    "title": 'Tickets, "May\n\n' + HEADER + BODY,
    "separator line": "sep=,\n" + HEADER + BODY,
    "empty rows": HEADER + "\n,,\n  \n" + BODY + ",,\n\n",
    "index column": pd.DataFrame(CLEAN, columns=NAMES).to_csv(),
    "trailing separator": delimited([[*row, ""] for row in [NAMES, *CLEAN]]),
    "spaced": 'id, text, label\n007, null, yes\n2, "She said ""hi"", twice", NA\n'
    '3, "n/a\nReally", no',
}


@pytest.mark.parametrize("saved", SAVED)
def test_however_a_csv_was_saved_it_gives_the_same_cells(tmp_path, saved):
    assert cells(read(tmp_path, SAVED[saved])) == CLEAN


def test_skipped_titles_are_reported_without_quoting_them(tmp_path):
    assert read(tmp_path, SAVED["title"]).notes == (
        "rows.csv: skipped 1 row(s) above the header, as a title.",
    )


def test_quotes_in_a_plain_tsv_are_text(tmp_path):
    content = 'text\tlabel\n"She said hi\t1\nHe left"\t0\nOk\t1\n"Yes"\t1\n'
    table = read(tmp_path, content, "rows.tsv", ["text", "label"])
    assert cells(table, ["text"]) == [['"She said hi'], ['He left"'], ["Ok"], ['"Yes"']]


def test_cola_has_no_header(tmp_path):
    content = 'ab01\t1\t\tThe cat "sat.\nab01\t0\t*\tCat the sat.'
    table = read(tmp_path, content, "dev.tsv", ["sentence", "label"])
    assert cells(table, ["sentence", "label"]) == [['The cat "sat.', "1"], ["Cat the sat.", "0"]]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", HEADER + "1,a,x\n2,b, c,y\n3,b, c,y\n4,b, c,y\n", r"a.csv, row 3: it has 4 cell"),
        ("a.csv", "id,text,label,\n1,a,x,\n2,b, c,y\n", "row 3: it has 4 cell"),
        ("a.csv", HEADER + "\n1,a,x\n2,b\n", "row 4: it has 2 cell"),
        ("a.csv", HEADER + '1,"open,x\n2,b,y\n', "row 2: a quote is never closed"),
        ("a.csv", HEADER + '1,a,x\n2,"open,x\n3,"b",y\n', "row 3: a quote is never closed"),
        ("a.csv", (HEADER + "1,a,x\n2,café,y\n").encode("cp1252"), "line 3: .* not UTF-8"),
        ("a.csv", (HEADER + BODY).encode("utf-16"), "line 1: .* not UTF-8"),
        ("a.csv", "id,txt,label\n1,a,x\n", "no column 'text'.*Did you mean 'txt'"),
        ("a.csv", "id,text,label,Label\n1,a,x,y\n", "row 2: label 'x' differs from the second"),
        ("a.csv", HEADER, "no rows of data"),
        ("a.csv", "\n\n", "is empty"),
        ("a.csv", None, "does not exist"),
        ("a.csv.gz", "x", "must end in one of"),
        (
            "a.jsonl",
            '{"id": 1, "text": "a", "label": 0}\n\n{"id": 2,\n',
            "row 3: expected one JSON",
        ),
        ("a.jsonl", '{"id": 1, "text": "a", "label": 0} {"id": 2}', "row 1: expected one JSON"),
        ("a.jsonl", '[{"id": 1, "text": "a", "label": 0}]', "row 1: expected one JSON"),
        ("a.json", '[{"id": 1, "text": "a", "label": 0},\n 2]', "row 2 .*expected an array"),
        ("a.json", '[{"id": 1, "text": "a", "label": 0}', "row 2 .*expected an array"),
        ("a.json", "[ ]", "no rows"),
        ("a.jsonl", "[" * 50_000, "row 1: expected one JSON"),
        ("a.jsonl", '{"id": 1, "text": "a", "label": [0, 1]}', "row 1: 'label' holds a list"),
        ("a.jsonl", '{"id": 1, "text": "a\\ud83d", "label": 0}', "row 1: 'text' holds half"),
        ("a.parquet", "id,text,label", "not a readable Parquet"),
        ("a.xlsx", "id,text,label", "not a readable workbook"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_is_ambiguous_is_refused_with_its_place(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content, name)


def test_rows_are_counted_as_a_spreadsheet_shows_them(tmp_path):
    table = read(tmp_path, "Title\n\n" + HEADER + BODY + "\n" + "4,a,x\n" * 3_000 + "5, ,x\n")
    with pytest.raises(InputError, match=r"rows\.csv, row 3008: text is blank"):
        table.texts("text")


def test_typed_formats_give_what_csv_would(tmp_path):
    rows = [[12345678901234, "007", True], [2.0, "null", False]]
    expected = [["12345678901234", "007", "true"], ["2", "null", "false"]]
    workbook(tmp_path / "a.xlsx", notes=[["See data"]], data=[["Title"], [], NAMES, *rows])
    pd.DataFrame(rows, columns=NAMES).astype({"id": int, "text": "category"}).to_parquet(
        tmp_path / "a.parquet"
    )
    assert cells(read(tmp_path, None, "a.xlsx")) == expected
    assert cells(read(tmp_path, None, "a.parquet")) == expected
    line = '{"id": 123456789012345678901234, "text": "007", "label": true}'
    assert cells(read(tmp_path, line, "a.jsonl")) == [["123456789012345678901234", "007", "true"]]


def test_missing_values_of_typed_formats_are_blank(tmp_path):
    pq.write_table(pa.table({"id": [1], "text": [None], "label": [np.nan]}), tmp_path / "a.parquet")
    assert cells(read(tmp_path, None, "a.parquet")) == [["1", "", ""]]
    line = '{"id": 1, "text": null, "label": NaN}'
    assert cells(read(tmp_path, line, "a.jsonl")) == [["1", "", ""]]


def test_a_key_that_appears_late_is_not_lost(tmp_path):
    path = tmp_path / "a.jsonl"
    path.write_text(
        '{"id": 1}\n' * 2_500 + '{"id": 2, "region": "north"}\n{"id": 3, "Region": "x"}'
    )
    with pytest.raises(InputError, match="differs from the second column"):
        read_user_table(path, Columns(["id"], ["region"]))
    path.write_text('{"id": 1}\n' * 2_500 + '{"id": 2, "region": "north"}\n')
    regions = read_user_table(path, Columns(["id"], ["region"])).cells["region"]
    assert regions.tolist() == [""] * 2_500 + ["north"]


def test_two_sheets_with_data_are_refused(tmp_path):
    workbook(tmp_path / "a.xlsx", train=[NAMES, *CLEAN], dev=[NAMES, *CLEAN])
    with pytest.raises(InputError, match=r"several sheets .'train', 'dev'"):
        read(tmp_path, None, "a.xlsx")


@pytest.mark.parametrize(
    ("typed", "values"),
    [
        (["0,25", "3", " 1,5e1"], [0.25, 3, 15]),
        (["4,750", "0,000"], [4.75, 0]),
        (["+.5", "-2.", "1E-2"], [0.5, -2, 0.01]),
    ],
)
def test_numbers_may_have_a_decimal_comma(tmp_path, typed, values):
    table = read(tmp_path, "id;x\n" + "".join(f"1;{x}\n" for x in typed), columns=["id", "x"])
    assert table.numbers("x").tolist() == values


@pytest.mark.parametrize("typed", ["1,234", "1.234,5", "nan", "inf", "1e99", "#DIV/0!", "", "５"])  # noqa: RUF001
def test_doubtful_numbers_are_refused(tmp_path, typed):
    with pytest.raises(InputError, match="row 3: x"):
        read(tmp_path, f"id;x\n1;2\n2;{typed}\n", columns=["id", "x"]).numbers("x")


def test_names_lose_only_what_saving_adds(tmp_path):
    table = read(tmp_path, "id,x\n1, 1.0\n2,1\n3,007\n4,cafe\u0301\n5,1.50", columns=["id", "x"])
    assert list(table.names("x")) == ["1", "1", "007", "café", "1.50"]


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.jsonl"])
@pytest.mark.parametrize("excess", [1, 100_000])
def test_a_text_over_the_limit_is_refused(tmp_path, name, excess):
    def content(length):
        row = ["1", "a" * length, "x"]
        if name == "a.jsonl":
            return "\n" + json.dumps(dict(zip(NAMES, row, strict=True)))
        return delimited([NAMES, row], delimiter="," if name == "a.csv" else "\t")

    assert len(read(tmp_path, content(limits.MAX_CELL_CHARACTERS), name)) == 1
    with pytest.raises(InputError, match=r"row 2: .* limit of 100,000 characters"):
        read(tmp_path, content(limits.MAX_CELL_CHARACTERS + excess), name)


def test_size_limits_count_unpacked_bytes_and_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_WHOLE_BYTES", 10_000)
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 10_000)
    monkeypatch.setattr(limits, "MAX_ROWS", 2)
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", " " * 20_000)
    for name, content in [("a.xlsx", None), ("a.csv", HEADER + BODY * 500)]:
        with pytest.raises(InputError, match="the limit for its format"):
            read(tmp_path, content, name)
    with pytest.raises(InputError, match="over 2 rows"):
        read(tmp_path, HEADER + BODY)


TEXT = st.text(st.sampled_from([*"ab1 ,;\t\n\"'\\é中😀", "\u2028"]), max_size=8)
ROWS = st.lists(st.tuples(st.sampled_from(["1", "007", "NA"]), TEXT, TEXT).map(list), min_size=1)


@given(
    rows=ROWS,
    delimiter=st.sampled_from(",;\t"),
    ending=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    above=st.sampled_from(["", "\ufeff", "A title\n\n"]),
)
def test_what_a_csv_writer_wrote_is_read_back(
    tmp_path_factory, rows, delimiter, ending, quoting, above
):
    content = delimited([NAMES, *rows], delimiter=delimiter, lineterminator=ending, quoting=quoting)
    assert cells(read(tmp_path_factory.getbasetemp(), above + content)) == rows


@given(rows=ROWS, name=st.sampled_from(["a.jsonl", "a.parquet"]))
def test_what_pandas_wrote_is_read_back(tmp_path_factory, rows, name):
    frame = pd.DataFrame(rows, columns=NAMES)
    is_json = name == "a.jsonl"
    content = frame.to_json(orient="records", lines=True) if is_json else frame.to_parquet()
    assert cells(read(tmp_path_factory.getbasetemp(), content, name)) == rows


@given(st.lists(st.text('ab "', max_size=6).map(lambda text: text + "x"), min_size=1))
def test_a_plain_tsv_has_one_row_per_line(tmp_path_factory, texts):
    content = "id\ttext\tlabel\n" + "".join(f"1\t{text}\ty\n" for text in texts)
    table = read(tmp_path_factory.getbasetemp(), content, "a.tsv")
    assert table.cells["text"].tolist() == texts


@given(
    noise=st.one_of(st.binary(max_size=40), st.text('a,;\t\n\r"{}:\x00').map(str.encode)),
    start=st.sampled_from(["", HEADER, "id\ttext\tlabel\n"]),
    name=st.sampled_from(["a.csv", "a.jsonl", "a.xlsx", "a.parquet"]),
)
def test_any_bytes_give_rows_or_a_message(tmp_path_factory, noise, start, name):
    try:
        assert len(read(tmp_path_factory.getbasetemp(), start.encode() + noise, name)) > 0
    except InputError as error:
        assert name in str(error)


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_the_header_is_found_without_knowing_its_names(tmp_path, content):
    (tmp_path / "a.csv").write_bytes(content.encode())
    assert [name.strip().lower() for name in read_header(tmp_path / "a.csv")] == NAMES


def test_the_header_of_each_other_format(tmp_path):
    workbook(tmp_path / "a.xlsx", about=[["Made in May"]], rows=[["Title"], NAMES, *CLEAN])
    rows = pd.DataFrame(CLEAN, columns=NAMES)
    rows.to_parquet(tmp_path / "a.parquet")
    rows.to_json(tmp_path / "a.json", orient="records")
    assert [read_header(path) for path in tmp_path.iterdir()] == [NAMES] * 3
    (tmp_path / "a.csv").write_text("\n\n")
    with pytest.raises(InputError, match="is empty"):
        read_header(tmp_path / "a.csv")
