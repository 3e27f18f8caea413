"""Finding a subcommand, and turning what it raises or warns of into plain lines."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import click

from parasim import __version__
from parasim.cli.registry import COMMANDS, HIDDEN_COMMANDS, PARAGRAPH_TOOLS, SECTIONS
from parasim.errors import InputError, ParaSimError, ParaSimWarning, unknown

EXIT_FAILED = 1
EXIT_BAD_INPUT = 2
EXIT_INTERRUPTED = 130  # as shells report death by SIGINT
EXIT_BROKEN_PIPE = 141  # and by SIGPIPE


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*COMMANDS, *PARAGRAPH_TOOLS]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in PARAGRAPH_TOOLS:
            return import_module(f"parasim.cli.paragraph.{cmd_name}").command
        if cmd_name in COMMANDS or cmd_name in HIDDEN_COMMANDS:
            return import_module(f"parasim.cli.{cmd_name.replace('-', '_')}").command
        if ctx.resilient_parsing:  # shell completion
            return None
        raise unknown("command", cmd_name, self.list_commands(ctx))

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, summaries in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(list(summaries.items()))

    def invoke(self, ctx: click.Context) -> Any:
        with _plain_failures(), _plain_warnings():
            outcome = super().invoke(ctx)
            sys.stdout.flush()  # so that a closed pipe or a full disk shows here, not at shutdown
            return outcome


@contextmanager
def _plain_failures() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        sys.exit(EXIT_INTERRUPTED)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more at exit
        sys.exit(EXIT_BROKEN_PIPE)
    except (ParaSimError, OSError, MemoryError) as error:
        click.echo(f"Error: {'out of memory' if isinstance(error, MemoryError) else error}", err=True)
        sys.exit(EXIT_BAD_INPUT if isinstance(error, InputError) else EXIT_FAILED)


@contextmanager
def _plain_warnings() -> Iterator[None]:
    with warnings.catch_warnings():
        show_with_source = warnings.showwarning
        shown: set[str] = set()

        def show(message: Warning | str, category: type[Warning], *place: Any, **more: Any) -> None:
            if not issubclass(category, ParaSimWarning):
                show_with_source(message, category, *place, **more)
            elif str(message) not in shown:
                shown.add(str(message))
                click.echo(f"Warning: {message}", err=True)

        warnings.showwarning = show
        yield


@click.group(
    "parasim",
    cls=_LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100, "show_default": True},
)
@click.version_option(__version__, prog_name="parasim")
def group() -> None:
    """Simulate parallel programs and collective algorithms on interconnection networks."""


def main() -> None:
    group(prog_name="parasim")
