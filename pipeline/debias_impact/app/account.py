"""Shows a study's *account*: the record of how the user's files were read when it was made.

It lets the user check that the right columns were taken for labels, answers and groups.
"""

import streamlit as st

from debias_impact.report.render.escaping import escape_html
from debias_impact.results import Results


def show_account(results: Results, *, is_open: bool = False) -> None:
    """Draws a collapsible section for each open study that has an account."""
    for plan in results.plans:
        if plan.account is None:
            continue
        lines = "".join(
            f"<dt>{escape_html(heading)}</dt><dd>{escape_html(text)}</dd>"
            for heading, text in plan.account.lines(full=True)
        )
        st.html(
            f'<details class="account"{" open" * is_open}><summary>How the files of '
            f"{escape_html(plan.name)} were read</summary><dl>{lines}</dl></details>"
        )
