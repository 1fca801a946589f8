"""The `debias-impact` command."""

import atexit
import gc
import importlib
import pkgutil
import sys

import typer

from debias_impact.cli import commands
from debias_impact.errors import InputError

BAD_INPUT = 2

# Plain help: rich's formatter alone would double the time that --help takes.
app = typer.Typer(
    help="What did debiasing cost, on which examples, and did it work?",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for _module in pkgutil.iter_modules(commands.__path__):
    _found = importlib.import_module(f"{commands.__name__}.{_module.name}")
    app.command(_module.name.rstrip("_"), cls=getattr(_found, "Command", None))(_found.command)


def main() -> None:
    # Libraries make many lasting objects, which Python would go over again and again, and at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="debias-impact")
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
