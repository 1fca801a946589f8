"""Controls whose value is kept in the URL, so that a link, a reload and Back all restore it.

The tab's session holds the choices, and the URL mirrors them. The URL cannot hold them alone:
each click and each timer sends the URL as the browser has it, and until the answer to the last
click has arrived, that URL lacks the last choice. So it is read only when the user goes somewhere.

Streamlit's own binding to the URL writes once per parameter, and each write is a step of Back.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any
from uuid import uuid4

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

SHARED = ("study", "task", "method", "view")  # the choices that follow from page to page
_PAGE_NUMBER = "page"
_WIDTH = 165
_NUMBER = re.compile(r"-?\d{0,20}\.?\d{1,20}(e[-+]\d\d)?")
_WIDGET_KEYS, _CHOICES, _MADE_ON = "widget_keys", "choices", "choices_made_on_page"
_DRAWN = "choices_last_drawn"

Choices = dict[str, list[str]]  # the values of each parameter of the URL


def choose(
    label: str,
    options: Sequence[str] | Mapping[str, str],
    key: str,
    default: str | None = None,
    **style: Any,
) -> str:
    """One of `options`: at first `default`, or else the first. A mapping gives their titles.

    A single option needs no control. `style` goes to st.selectbox.
    """
    names = list(options)
    if len(names) == 1:
        return names[0]
    titles: Callable[[str], str] = options.__getitem__ if isinstance(options, Mapping) else str
    name = _among(key, names, default)
    settings: dict[str, Any] = {"width": _WIDTH} | _bound(key, name) | style
    return st.selectbox(label, names, names.index(name), titles, **settings)


def choose_afresh(label: str, options: Sequence[str], key: str, **style: Any) -> str:
    """Draws a menu of `options`. Changing it drops every other choice."""
    name = _among(key, options)
    settings = _bound(key, name, lambda chosen: replace_choices(**{key: chosen}))
    return st.selectbox(label, options, options.index(name), **settings | style)


def choose_segment(label: str, options: Mapping[str, str], key: str, **style: Any) -> str:
    """Draws a row of buttons, and returns the chosen name. `options` maps names to titles."""
    name = _among(key, list(options))
    settings = _bound(key, name) | style
    return st.segmented_control(
        label,
        list(options),
        default=name,
        format_func=options.__getitem__,
        required=True,
        **settings,
    )


def choose_several(label: str, options: Mapping[str, str], key: str, **style: Any) -> list[str]:
    """Any of `options`, which maps names to titles. An empty choice stands for all."""
    chosen = [name for name in dict.fromkeys(current_choices().get(key, [])) if name in options]
    settings: dict[str, Any] = {"placeholder": f"All {label.lower()}"} | _bound(key, chosen)
    return st.multiselect(
        label,
        list(options),
        chosen,
        format_func=options.__getitem__,
        select_all=False,
        **settings | style,
    )


def switch(label: str, key: str, **style: Any) -> bool:
    """A toggle, off by default."""
    is_on = choice(key) == "true"
    settings = _bound(key, is_on, lambda chosen: set_choices(**{key: "true" * chosen}))
    return st.toggle(label, is_on, **settings | style)


def typed(label: str, key: str, **style: Any) -> str:
    """A line of text, empty by default."""
    text = choice(key)
    return st.text_input(label, text, **_bound(key, text) | style).strip()


def choose_number(label: str, key: str, **style: Any) -> float | None:
    """A number, or None while the field is empty, as it is by default."""
    number = float(choice(key)) if _NUMBER.fullmatch(choice(key)) else None

    def write(new: float | None) -> None:
        set_choices(**{key: "" if new is None else str(new)})

    settings = _bound(key, number, write) | style
    st.session_state.setdefault(settings["key"], number)  # one with a `value` cannot be emptied
    return st.number_input(label, value=None, format="%g", width=_WIDTH, **settings)


def choose_page_number(pages: int, **style: Any) -> int:
    """A page of a long list, from 1. Any other choice makes another list, and so resets it."""
    asked = choice(_PAGE_NUMBER)
    number = int(asked) if asked in map(str, range(1, pages + 1)) else 1
    settings = _bound(_PAGE_NUMBER, number, lambda new: set_choices(**{_PAGE_NUMBER: str(new)}))
    return st.number_input(f"Page, of {pages:,}", 1, pages, number, **settings | style)


def choice(key: str) -> str:
    """The value of one choice, or "" if none was made."""
    return current_choices().get(key, [""])[-1]


def set_choices(**values: str | list[str]) -> None:
    """Changes some choices, in one step of Back. An empty value takes a choice back."""
    replace_choices(**{**current_choices(), _PAGE_NUMBER: "", **values})


def replace_choices(**values: str | list[str]) -> None:
    """Makes `values` the only choices, in the session and in the URL. Empty ones are left out."""
    st.session_state[_CHOICES] = choices = {
        key: [value] if isinstance(value, str) else value for key, value in values.items() if value
    }
    if choices != _choices_in_url():
        st.query_params.from_dict(choices)


def current_choices() -> Choices:
    """The session's choices. If the browser sent an outdated URL, this also corrects it."""
    run, state = get_script_run_ctx(), st.session_state
    assert run, "Choices exist only while Streamlit runs a page."
    if _CHOICES not in state or run.is_history_navigation:
        state[_CHOICES] = _choices_in_url()
    elif state[_MADE_ON] != run.page_script_hash:
        # A link to another page. It may have been drawn before the last change of a filter.
        shared = {key: values for key, values in state[_CHOICES].items() if key in SHARED}
        own = {key: values for key, values in _choices_in_url().items() if key not in SHARED}
        state[_CHOICES] = shared | own
    state[_MADE_ON] = run.page_script_hash
    replace_choices(**state[_CHOICES])
    return state[_CHOICES]


def _choices_in_url() -> Choices:
    given = {key: list(filter(None, st.query_params.get_all(key))) for key in st.query_params}
    return {key: values for key, values in given.items() if values}


def _among(key: str, names: Sequence[str], default: str | None = None) -> str:
    """The choice for `key` if it is one of `names`; otherwise `default`, or the first name."""
    name = choice(key)
    return name if name in names else default or names[0]


def _bound(key: str, value: Any, write: Callable[[Any], None] | None = None) -> dict[str, Any]:
    """The `key` and `on_change` arguments that tie a Streamlit control to the choice `key`.

    `value` is what the control should show now. `write` stores a new value, by default with
    `set_choices`.
    """
    widget_keys = st.session_state.setdefault(_WIDGET_KEYS, {})
    # Streamlit may forget a control's value when the page changes, while the browser still has it.
    drawn = st.session_state.setdefault(_DRAWN, {})
    last_drawn, drawn[key] = drawn.get(key, value), value
    if st.session_state.get(widget_keys.setdefault(key, key), last_drawn) != value:
        # The choice was changed by something else, such as Back. A new control replaces this one,
        # whose old value a browser that is a step behind would send back as the user's choice.
        widget_keys[key] = f"{key}-{uuid4().hex}"
    widget_key, write = widget_keys[key], write or (lambda chosen: set_choices(**{key: chosen}))

    def on_change() -> None:
        nonlocal value  # a control can change again, and back, before it is drawn again
        # Streamlit also takes it for a change when a browser still sends a control that is gone.
        if (chosen := st.session_state.get(widget_key, value)) != value:
            value = chosen
            write(chosen)

    return {"key": widget_key, "on_change": on_change}
