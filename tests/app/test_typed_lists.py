import pytest

from debias_impact.app.typed_lists import split_lines, split_list


@pytest.mark.parametrize(
    ("typed", "entries"),
    [
        ("", []),
        (" , ;\n", []),
        ("mother,father; New  York\r\nmother,", ["mother", "father", "New York"]),
        ('"Paris, Texas" , Rome', ["Paris, Texas", "Rome"]),
        ('-1, ""', ["-1", ""]),
        ('5" nail, "so" what', ['5" nail', '"so" what']),
    ],
)
def test_a_list_is_split_at_commas_semicolons_and_line_breaks(typed, entries):
    assert split_list(typed) == entries


def test_sentences_keep_their_commas():
    assert split_lines("Well, yes.\r\n\n No; never. \nWell, yes.") == ["Well, yes.", "No; never."]
