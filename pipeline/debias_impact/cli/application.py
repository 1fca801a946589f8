"""The Typer application, with a command for each file in commands/.

Each file has a function `command`, and may have a class `Command` that parses its arguments. The
file gives the command its name, less a final underscore: import_.py is `import`. The default class
refuses an option that takes one value and is given twice.
"""

import importlib
import pkgutil

import typer

from debias_impact.cli import commands
from debias_impact.cli.single_values import SingleValuesCommand

# Plain help: rich's formatter alone would double the time that --help takes.
application = typer.Typer(
    help="What did debiasing cost, on which examples, and did it work?",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for _file in pkgutil.iter_modules(commands.__path__):
    _module = importlib.import_module(f"{commands.__name__}.{_file.name}")
    _class = getattr(_module, "Command", SingleValuesCommand)
    application.command(_file.name.rstrip("_"), cls=_class)(_module.command)
