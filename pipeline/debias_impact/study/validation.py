"""Reading settings files, with errors that name the key and suggest the nearest one."""

import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import UnionType
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from debias_impact.errors import InputError, unknown

Model = TypeVar("Model", bound=BaseModel)


def read_toml(path: Path, advice: str = "Correct that line.") -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not TOML: {error}. {advice}") from error


def validated(
    model: type[Model], values: Mapping[str, Any], where: str, also_known: Sequence[str] = ()
) -> Model:
    """Validates `values` with a pydantic model, or raises an InputError that starts with `where`.

    `also_known` are further keys to suggest for a misspelt one.
    """
    try:
        return model.model_validate(values)
    except ValidationError as error:
        # An unknown key comes first: a misspelt key also makes the right one missing.
        found = sorted(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        problems = [_describe(problem, model, also_known) for problem in found]
        raise InputError(f"{where}: " + "\n".join(problems)) from error


def _describe(problem: Mapping[str, Any], model: type[BaseModel], also_known: Sequence[str]) -> str:
    """Words one of pydantic's errors for the user."""
    path = problem["loc"]
    key = ".".join(part for part in path if isinstance(part, str))
    if problem["type"] == "extra_forbidden":
        section = _section_at(model, path[:-1])
        known = [field.alias or name for name, field in section.model_fields.items()]
        for table, field in section.model_fields.items() if len(path) == 1 else ():
            if key in getattr(_without_none(field.annotation), "model_fields", ()):
                return f"The key '{key}' belongs under [{table}]. Move it there."
        place = f" in [{key.rpartition('.')[0]}]" if len(path) > 1 else ""
        return str(unknown(f"key{place}", path[-1], [*also_known, *known]))
    if problem["type"] == "missing":
        return f"The key '{key}' is missing. Add it."
    rule = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    return f"{key} cannot be {problem['input']!r}: {rule}."


def _section_at(model: type[BaseModel], path: Sequence[str | int]) -> type[BaseModel]:
    """The pydantic model of the nested table at `path`, through any lists and dicts."""
    section: Any = model
    for part in path:
        is_container = bool(get_args(section))
        section = get_args(section)[-1] if is_container else section.model_fields[part].annotation
    return _without_none(section)


def _without_none(annotation: Any) -> Any:
    """`Table` for `Table | None`, and any other annotation as it is."""
    return get_args(annotation)[0] if isinstance(annotation, UnionType) else annotation
