"""The command-line style of ParaGraph's programs, which is that of Abseil."""

from collections.abc import Callable
from typing import Any

import click


class AbseilCommand(click.Command):
    """Also takes `-flag` for `--flag`, and `--switch=true` or `--switch=false`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, [self._as_click_has_it(argument) for argument in args])

    def _as_click_has_it(self, argument: str) -> str:
        name, equals, value = argument.lstrip("-").partition("=")
        flag = next((flag for flag in self.params if f"--{name}" in flag.opts + flag.secondary_opts), None)
        if flag is None or not argument.startswith("-"):
            return argument
        if flag.secondary_opts and equals:
            return flag.opts[0] if click.BOOL.convert(value, flag, None) else flag.secondary_opts[0]
        return f"--{name}{equals}{value}"


def switch(name: str, default: bool, help: str) -> Callable[[Any], Any]:
    return click.option(f"--{name}/--no{name}", default=default, help=help)


input_graph = click.option("--input_graph", required=True, metavar="FILE", help="A .pb or .textproto graph.")
output_graph = click.option(
    "--output_graph", required=True, metavar="FILE", help="The .pb or .textproto to write."
)
