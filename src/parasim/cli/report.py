"""`parasim report`."""

from pathlib import Path

import click

from parasim.errors import InputError, warn
from parasim.report.page.index import write_index
from parasim.report.page.study_page import write_page
from parasim.study import layout
from parasim.study.results.record import doubts_about

_RESULTS, _TABLE = Path(layout.INDEX).parent, Path(layout.TABLE).name


@click.command()
@click.argument("studies", nargs=-1, type=click.Path(path_type=Path), metavar="[STUDY]...")
def command(studies: tuple[Path, ...]) -> None:
    """Write report.html from the files that a study has left. It simulates and draws nothing.

    STUDY is a name under results/, a study's folder, or a folder of studies, which also gets an index.
    The default is results/. To draw figures again, run the study: its points are stored.
    """
    for given in studies or [_RESULTS]:
        folder = given.parent if given.name == _TABLE else given
        if alone := [each for each in (folder, _RESULTS / folder) if (each / _TABLE).is_file()]:
            _report(alone[0])
        elif tables := sorted(folder.glob(f"*/{_TABLE}")):
            for table in tables:
                _report(table.parent)
            click.echo(write_index(folder))
        else:
            raise InputError(f"{given}: no study has left a {_TABLE} there. `parasim run STUDY` writes one")


def _report(folder: Path) -> None:
    doubts = doubts_about(folder)
    for doubt in doubts:
        warn(f"{folder}: {doubt}")
    click.echo(write_page(folder, doubts).path)
