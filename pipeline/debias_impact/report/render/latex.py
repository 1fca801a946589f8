"""Writes an exhibit (a figure or table with its caption) as LaTeX for a paper or a Beamer frame.

The output is ready for \\input, and needs the graphicx and booktabs packages. Neither a float nor a
slide can break across pages, so a large exhibit becomes several floats, or several overlays of one
Beamer frame. Lengths are in points, for an 11 pt paper on A4 with margins of 2.5 cm, and for
Beamer's 16:9 slide.
"""

import textwrap
from collections.abc import Sequence
from math import ceil

from debias_impact.report.exhibits import Caption, Exhibit, Figure, Table
from debias_impact.report.render.escaping import escape_latex
from debias_impact.report.render.table_pages import table_pages, table_width
from debias_impact.report.render.tabular import latex_table
from debias_impact.report.style import POINTS_PER_CM, Preset
from debias_impact.report.text.bias_notes import split_sentences

_PAPER_HEIGHT, _SLIDE_HEIGHT = 680, 214  # for an exhibit and its caption
_LEAST_HEIGHT = 250  # for an exhibit in a paper, however long its caption is
_CAPTION_LINE, _SLIDE_CAPTION_LINE = 13.6, 11
_LETTERS_PER_CM = 5.7  # of a paper's caption
_SLIDE_LETTERS = 88  # in a line of a slide's caption
_SLIDE_FIGURE_LINES, _SLIDE_TABLE_LINES = 3, 4  # of caption
# A paper's table is still readable when it is shrunk by a tenth. A slide's is not.
_COLUMN_WIDTH, _PAPER_WIDTH, _SLIDE_WIDTH = 218 / 0.9, 455 / 0.9, 398
_TABLE_STYLE = "\\footnotesize\n\\setlength{\\tabcolsep}{3pt}\n"
# _WITHIN_LINE and _SLIDE shrink an exhibit only if the page is smaller than we assumed.
_WITHIN_LINE = "\\resizebox{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}{!}{%%\n%s}\n"
# Box 2 is the caption and box 0 the exhibit, which share the 0.87 of the height below a title.
_SLIDE = r"""\begingroup
\setbox2\vbox{\footnotesize\raggedright %s\par}
\setbox0\hbox{\begin{minipage}[b]{\linewidth}\centering
%s\end{minipage}}
\dimen2=\dimexpr0.87\textheight-\ht2\relax
\centerline{\ifdim\ht0>\dimen2 \resizebox*{!}{\dimen2}{\usebox0}\else\usebox0\fi}
\smallskip\box2
\endgroup
"""


def figure_height(figure: Figure, preset: Preset) -> float:
    """The greatest height of the figure's file that leaves room for its caption."""
    tallest = preset.tallest_cm * POINTS_PER_CM
    return tallest if preset.is_slide else min(tallest, _above_caption(figure, figure.wide, preset))


def caption_needs_both_columns(exhibit: Exhibit, preset: Preset) -> bool:
    """Whether the caption would leave too little room for its exhibit in one column of a paper."""
    return not preset.is_slide and _above_caption(exhibit, False, preset) <= _LEAST_HEIGHT


def figure_latex(parts: Sequence[Figure], preset: Preset) -> str:
    """LaTeX that includes the PDF file of each of a figure's parts."""
    first = parts[0]
    # A slide has no columns, so a narrow figure takes its share of the whole line.
    share = preset.column_cm / preset.wide_cm if preset.is_slide and not first.wide else 1
    bodies = [
        f"\\includegraphics[width={share:.3g}\\linewidth]{{{part.name}.pdf}}\n" for part in parts
    ]
    if preset.is_slide:
        return _frame(bodies, first.caption, f"fig:{first.name}", _SLIDE_FIGURE_LINES)
    return _floats(bodies, first.caption, "figure", first.name, first.wide)


def table_latex(table: Table, preset: Preset) -> str:
    """LaTeX for the table, split into as many floats or slides as keep its text readable."""
    overflows = max(map(table_width, table.blocks)) > _COLUMN_WIDTH
    wide = table.wide or overflows or caption_needs_both_columns(table, preset)
    if preset.is_slide:
        width, height = _SLIDE_WIDTH, _SLIDE_HEIGHT - _SLIDE_TABLE_LINES * _SLIDE_CAPTION_LINE + 4
        pages = table_pages(table.blocks, width, height)
    else:
        pages = table_pages(table.blocks, _PAPER_WIDTH, _above_caption(table, wide, preset))
    bodies = []
    for blocks in pages:
        tabulars = (latex_table(block, small_spread=not preset.is_slide) for block in blocks)
        fitted = (_WITHIN_LINE % tabular.rstrip() for tabular in tabulars)
        bodies.append(_TABLE_STYLE + "\\par\\medskip\n".join(fitted))
    if preset.is_slide:
        return _frame(bodies, table.caption, f"tab:{table.name}", _SLIDE_TABLE_LINES)
    return _floats(bodies, table.caption, "table", table.name, wide)


def _above_caption(exhibit: Exhibit, wide: bool, preset: Preset) -> float:
    """The height that a paper's page has left above the exhibit's caption."""
    letters = _LETTERS_PER_CM * (preset.wide_cm if wide else preset.column_cm)
    lines = ceil(len(str(exhibit.caption)) / letters) + 1
    return max(_PAPER_HEIGHT - lines * _CAPTION_LINE, _LEAST_HEIGHT)


def _floats(bodies: list[str], caption: Caption, kind: str, name: str, wide: bool) -> str:
    """A float for each body. `kind` is "figure" or "table"."""
    environment, label = f"{kind}*" if wide else kind, f"{kind[:3]}:{name}"
    first = f"\\caption{{{escape_latex(str(caption))}}}\n\\label{{{label}}}"
    later = f"\\caption{{{kind.capitalize()}~\\ref{{{label}}}, continued.}}"
    return "".join(
        f"\\begin{{{environment}}}[tp]\n\\centering\n{body}{later if index else first}\n"
        f"\\end{{{environment}}}\n"
        for index, body in enumerate(bodies)
    )


def _frame(bodies: list[str], caption: Caption, label: str, lines: int) -> str:
    """The inside of a frame: a slide for each body, with `lines` of the caption.

    The speaker's notes get all of the caption.
    """
    shown = escape_latex(_slide_caption(caption, lines * _SLIDE_LETTERS))
    note = f"\\label{{{label}}}\\note{{{escape_latex(str(caption))}}}%\n"
    if len(bodies) == 1:
        return note + _SLIDE % (shown, bodies[0])
    slides = []
    for number, body in enumerate(bodies, 1):
        slide = _SLIDE % (f"({number}/{len(bodies)}) {shown}", body)
        slides.append(f"\\only<{number}|handout:{number}>{{%\n{slide}}}%\n")
    return note + "".join(slides)


def _slide_caption(caption: Caption, letters: int) -> str:
    """Shortens a caption to about `letters`: what is shown, the first caution, how to read it.

    A caption's `key` says what is shown and how to read it, and its `flaws` are the cautions.
    """
    what, *how = split_sentences(caption.key) or [""]
    first_flaw, *others = split_sentences(caption.flaws) or [""]
    pointer = "Cautions are in the notes."
    shown = textwrap.shorten(what, letters - len(pointer), placeholder="…")
    flaws = f"{first_flaw} More in the notes." if others else first_flaw
    if flaws:
        shown += f" {flaws if len(shown + flaws) < letters else pointer}"
    for sentence in how:
        if len(shown + sentence) >= letters:
            break
        shown += f" {sentence}"
    return shown
