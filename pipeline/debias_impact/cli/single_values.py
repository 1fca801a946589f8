"""The base class of every command, which refuses a repeated option that takes one value.

Typer's own class silently lets the second value replace the first.
"""

from collections import Counter
from typing import Any

from typer.core import TyperCommand

from debias_impact.errors import InputError


class SingleValuesCommand(TyperCommand):
    """Refuses an option that takes one value and is given twice."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, in_order = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(in_order).items():
            # A plain flag says the same each time. One with a --no- form may contradict itself.
            is_plain_flag = getattr(option, "is_flag", False) and not option.secondary_opts
            if times > 1 and not option.multiple and not is_plain_flag:
                name = "/".join([*option.opts, *option.secondary_opts])
                raise InputError(f"{name} is given {times} times, and takes one value. Keep one.")
        return super().parse_args(ctx, args)
