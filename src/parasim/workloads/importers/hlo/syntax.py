"""The pieces of HLO's grammar, as regular expressions. None of them backtracks, so time stays linear."""

import re

from parasim.errors import InputError

_MAX_BRACKET_DEPTH = 24

NAME = r"[\w.\-]++"
STRING = r'"(?:[^"\\]++|\\[\s\S])*+"'


def _bracketed(depth: int) -> str:
    inner = f"|{_bracketed(depth - 1)}" if depth else ""
    return rf'[(\[{{](?:[^()\[\]{{}}"]++|{STRING}{inner})*+[)\]}}]'


BRACKETED = _bracketed(_MAX_BRACKET_DEPTH)
SHAPE = rf"(?:b?(?=\(){BRACKETED}|\w++\[[^\[\]]*+\](?:(?: (?=\{{\d[\d,]*+[:}}]))?\{{[^{{}}]*+\}})?+)"

_STRING_OR_COMMENT = re.compile(rf"({STRING})|/\*[\s\S]*?(?:\*/|\Z)|//.*")
_ITEM = re.compile(rf'(?:[^,()\[\]{{}}"]++|{STRING}|{BRACKETED})++')
_INTEGER = re.compile(r"-?[0-9]+")


def without_comments(text: str) -> str:
    """The text with its comments gone and its line numbers kept."""
    return _STRING_OR_COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)


def items(text: str) -> list[str]:
    """The parts between the commas that no bracket or string encloses."""
    return [item for part in _ITEM.findall(text) if (item := part.strip())]


def integers(text: str) -> list[int]:
    """Every whole number in the text, whatever stands between them."""
    numbers = _INTEGER.findall(text)
    if any(len(number) > 20 for number in numbers):
        raise InputError(f"a number in {excerpt(text)} is too large")
    return [int(number) for number in numbers]


def excerpt(text: str) -> str:
    line = text.strip().partition("\n")[0]
    return repr(line if len(line) <= 80 else f"{line[:77]}...")
