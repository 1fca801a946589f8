"""Showing text as it is, in the Streamlit elements that read their text as Markdown."""

import re

from debias_impact.report.render.escaping import escape_markdown

# Streamlit turns `:smile:` and `->` into symbols after it has read Markdown's backslashes, so those
# cannot protect them. An empty link after the first character does, and shows as nothing.
_EMPTY_LINK = "[]()"
_SYMBOL_STARTS = re.compile(
    r"""
    (?P<url> (?<!\\)<http[^>]*> )
    | :(?=[\w\\/+-]+:)                            # :smile:
    | (?<!\S) (-|\\[<>~]) (?=(-|=|-?\\>)(\s|$))   # -> <- <-> -- >= <= ~=
    """,
    re.VERBOSE,
)
_LIST_MARKER = re.compile(r"^(\d*)(?=[-+.)])")


def as_markdown(text: str) -> str:
    """For st.caption, st.error, st.markdown and a widget's label."""
    escaped = _SYMBOL_STARTS.sub(
        lambda found: found["url"] or found[0] + _EMPTY_LINK, escape_markdown(text)
    )
    return _LIST_MARKER.sub(r"\1\\", escaped)
