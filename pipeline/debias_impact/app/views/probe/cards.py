"""Loads the models chosen on the Probe page, and draws a bordered card with each one's answers.

If one model fails, the others still answer. A model with a `removal` is a copy of the first model
with some directions removed from its word embeddings, so it is skipped when the first fails.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

import streamlit as st

from debias_impact.app.plain_text import as_markdown
from debias_impact.app.views.probe.loading import Loaded, allow_download, load
from debias_impact.app.views.probe.picker import PUBLIC_MASKED_LM, PUBLIC_NLI
from debias_impact.errors import InputError
from debias_impact.report.probe.models import Model, invite_download
from debias_impact.report.render.escaping import escape_html
from debias_impact.report.text.words import listed
from debias_impact.training.models import NotDownloaded

Answer = TypeVar("Answer")
_MEGABYTES = {PUBLIC_NLI: 330, PUBLIC_MASKED_LM: 440}  # the default models' downloads


class Lineup:
    """The chosen models once they are loaded, with the reason for each that is not."""

    def __init__(self, models: Sequence[Model], load: Callable[[Model], Loaded] = load) -> None:
        self.models = models
        self.loaded: dict[Model, Loaded] = {}
        self.errors: dict[Model, InputError] = {}
        for model in models:
            if model.removal and models[0] not in self.loaded:
                continue
            try:
                self.loaded[model] = load(model)
            except InputError as error:
                self.errors[model] = error

    def offer_downloads(self) -> str | None:
        """Draws a button to download the models that are not on this machine.

        Returns a sentence that invites the download, or None if no model is missing.
        """
        missing = {
            model.source: error.name
            for model, error in self.errors.items()
            if isinstance(error, NotDownloaded)
        }
        if not missing:
            return None
        names = list(dict.fromkeys(missing.values()))
        size = f" ({_MEGABYTES[names[0]]} MB)" if len(names) == 1 and names[0] in _MEGABYTES else ""
        st.button(
            as_markdown(f"Download {listed(names)}{size}"),
            type="primary",
            icon=":material/cloud_download:",
            on_click=allow_download,
            args=tuple(missing),
        )
        return invite_download(self.models)

    def show_cards(self, draw: Callable[[Model, Loaded], Answer]) -> dict[Model, Answer]:
        """Calls `draw` in a card for each model, and returns its results for those that answer."""
        shown = [
            model
            for model in self.models
            if model in self.loaded or _is_failure(self.errors.get(model))
        ]
        answers: dict[Model, Answer] = {}
        for model, column in zip(shown, st.columns(max(len(shown), 2)), strict=False):
            if model.removal and self.models[0] not in answers:
                continue
            with column, st.container(border=True, height="stretch", gap="xsmall"):
                title, about = map(escape_html, (model.title, model.about))
                st.html(f'<p class="model"><b>{title}</b> <span>{about}</span></p>')
                try:
                    answers[model] = self._fill_card(model, draw)
                except InputError as error:
                    st.warning(as_markdown(str(error)))
        return answers

    def _fill_card(self, model: Model, draw: Callable[[Model, Loaded], Answer]) -> Answer:
        if model in self.errors:
            raise self.errors[model]
        loaded = self.loaded[model]
        if model.revision not in ("", loaded.revision) and not model.removal:
            st.warning("Its files have changed since the study scored them.")
        with loaded.lock:
            return draw(model, loaded)


def _is_failure(error: InputError | None) -> bool:
    """Whether `error` deserves a card. A download that has not been tried yet does not."""
    return bool(error.failure if isinstance(error, NotDownloaded) else error)
