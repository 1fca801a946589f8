"""Loading a plug-in: a debiasing method that a user wrote in a Python file of their own.

Its code is hashed into the id of each run that uses it, so that after an edit those runs are made
again and not reused.
"""

import ast
import hashlib
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from debias_impact.errors import InputError, unknown
from debias_impact.methods.base import Method

_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}


@dataclass(frozen=True)
class FoundMethod:
    method: type[Method]
    identity: str  # for the run's id: a built-in's name, or a plug-in's class and code hashes


def load_plug_in(path: Path, class_name: str) -> FoundMethod:
    """Executes the file, and returns its `Method` subclass `class_name` with its code's hashes."""
    if not path.is_file():
        raise InputError(f"There is no method file at {path}. Paths start at the study file.")
    # The very bytes that are hashed are run, never a cached .pyc. Line ends change nothing.
    source = path.read_bytes().replace(b"\r\n", b"\n")
    source_hash = hashlib.sha256(source).hexdigest()
    module = ModuleType(f"plug_in_{source_hash[:16]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    try:
        exec(compile(source, path, "exec"), vars(module))
    except Exception as error:
        raise InputError(
            f"{path} fails to load. Fix its {type(error).__name__}: {error}"
        ) from error
    methods = {
        name: value
        for name, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, Method) and value is not Method
    }
    if class_name not in methods:
        raise unknown(f"subclass of Method in {path.name},", class_name, methods)
    identity = " ".join([class_name, source_hash, *_hash_imported_code(source)])
    return FoundMethod(methods[class_name], identity)


def _hash_imported_code(source: bytes) -> list[str]:
    """A hash of each file that the source imports, less the standard and installed libraries.

    A lone module's imports are followed. A package counts whole, with all its Python files.
    """
    pending, hashes = _imported_names(source), set()
    seen = {"debias_impact", *sys.stdlib_module_names}
    while pending := pending - seen:
        seen.add(name := pending.pop())
        for path in _users_files(name):
            code = path.read_bytes().replace(b"\r\n", b"\n")
            hashes.add(hashlib.sha256(code).hexdigest())
            if path.stem == name:
                pending |= _imported_names(code)
    return sorted(hashes)


def _imported_names(source: bytes) -> set[str]:
    names = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.add(node.module)
    return {name.partition(".")[0] for name in names}


def _users_files(name: str) -> list[Path]:
    """The Python files of a module or package, unless it is an installed library."""
    if not (spec := find_spec(name)):
        return []
    places = map(Path, spec.submodule_search_locations or filter(None, [spec.origin]))
    outside_libraries = (place for place in places if _LIBRARY_FOLDERS.isdisjoint(place.parts))
    files = (file for place in outside_libraries for file in (place, *place.rglob("*.py")))
    return [file for file in files if file.suffix == ".py"]
