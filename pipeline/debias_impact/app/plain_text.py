"""Showing text as it is, in the Streamlit elements that read their text as Markdown."""

import re

from debias_impact.report.render.escaping import escape_markdown

# Streamlit turns `:smile:` and `->` into symbols after it has read Markdown's backslashes, so those
# cannot protect them. An empty link inside them does, and shows as nothing.
_EMPTY_LINK = "[]()"
_BEFORE_LINK = re.compile(
    r"""
    (?P<url> (?<!\\)<http[^>]*> )
    | :(?=[a-z]|[\w\\+-]+:)            # :red, :smile:, :+1:
    | (?<![^\s<]) -(?=(-|\\>)(\s|$))   # --, ->, <->
    | (?<!\S) \\[<>~](?=[-=])          # <-, <=, >=, ~=
    """,
    re.VERBOSE,
)
_LIST_MARKER = re.compile(r"^(\d*)(?=[-+.)])")


def as_markdown(text: str) -> str:
    """Escapes `text`, so that st.caption, st.error, st.markdown or a label shows it literally."""
    escaped = _BEFORE_LINK.sub(
        lambda found: found["url"] or found[0] + _EMPTY_LINK, escape_markdown(text)
    )
    return _LIST_MARKER.sub(r"\1\\", escaped)
