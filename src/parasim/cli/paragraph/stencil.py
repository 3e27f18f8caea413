"""`parasim stencil`: paragraph-creator's name for what mkpg calls `mkpg_stencil`."""

from parasim.cli.paragraph.mkpg_stencil import command

__all__ = ["command"]
