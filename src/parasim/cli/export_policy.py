"""`parasim export-policy`."""

import click

from parasim.collectives.policy import read_policy
from parasim.errors import located, warn
from parasim.search.tuning.exports import export_policy
from parasim.search.tuning.libraries import LIBRARIES


@click.command()
@click.argument("policy")
@click.argument("library", type=click.Choice(list(LIBRARIES), case_sensitive=False))
@click.option("--system", metavar="NAME", help="For a policy with several systems.")
def command(policy: str, library: str, system: str | None) -> None:
    """Print the file POLICY as the rules of a communication library, with notes on their use and their gaps."""
    rules = read_policy(policy)
    with located(policy):
        export = export_policy(rules, library, system)
    click.echo(export.text, nl=False)
    for note in (*export.usage, *export.notes):
        warn(note)
