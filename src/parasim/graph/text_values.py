"""Strings and numbers in protobuf's text format: read by its grammar, written as its C++ library does."""

import re

from google.protobuf import text_encoding

from parasim.errors import InputError

BLANK = r"\s*+(?:#[^\n]*+\s*+)*+"  # white space and comments
QUOTED = r""""(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'"""

_BLANK = re.compile(BLANK)
_PLAIN_STRING = re.compile(r'"([^"\\]*+)"\s*+')
_STRING_PIECE = re.compile(f"({QUOTED}){BLANK}")
_ESCAPE = re.compile(rb"\\(?:([0-7]{1,3})|[xX]([0-9a-fA-F]{1,2})|(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8})|(.))")
_ESCAPED_BYTE = dict(zip(b"abfnrtv?\\'\"", b"\a\b\f\n\r\t\v?\\'\"", strict=True))
_NEEDS_ESCAPE = re.compile(r"""[^ -~]|["'\\]""")
_INTEGER = re.compile(r"-?(?:(?P<hex>0x[0-9a-f]+)|(?P<octal>0[0-7]*)|[1-9][0-9]{0,30})", re.IGNORECASE)
_PLAIN_DOUBLE = re.compile(r"(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?+(?:e[+-][0-9]++)?+")
_DOUBLE = re.compile(
    r"(-?(?:inf(?:inity)?|nan|(?:(?:0|[1-9][0-9]*+)(?:\.[0-9]*+)?|\.[0-9]++)(?:e[+-]?[0-9]++)?))f?",
    re.IGNORECASE,
)


def expected(what: str, token: str) -> InputError:
    if token in ('"', "'"):
        return InputError("this string does not end on its line")
    return InputError(f"expected {what}, not {repr(token.strip()[:60]) if token else 'the end of the file'}")


def parse_string(token: str) -> str:
    if plain := _PLAIN_STRING.fullmatch(token):
        return plain[1]
    if not _STRING_PIECE.match(token):
        raise expected("a string in quotes", token)
    try:
        pieces = (_ESCAPE.sub(_unescape, piece[1:-1].encode()) for piece in _STRING_PIECE.findall(token))
        return b"".join(pieces).decode()
    except (ValueError, KeyError, OverflowError):
        raise InputError("this string has a bad backslash escape, or is not UTF-8") from None


def _unescape(escape: re.Match[bytes]) -> bytes:
    octal, hexadecimal, code_point, letter = escape.groups()
    if code_point:
        return chr(int(code_point[1:], 16)).encode()
    return bytes(
        [int(octal, 8) if octal else int(hexadecimal, 16) if hexadecimal else _ESCAPED_BYTE[letter[0]]]
    )


def parse_int64(token: str) -> int:
    if len(token) < 19 and token.isdigit() and "1" <= token[0] <= "9":  # nearly all are
        return int(token)
    return _parse_integer(token, range(-(2**63), 2**63))


def parse_uint64(token: str) -> int:
    return _parse_integer(token, range(2**64))


def _parse_integer(token: str, allowed: range) -> int:
    match = _INTEGER.fullmatch(_signed(token))
    if not match:
        raise expected("a whole number", token)
    number = int(match[0], 16 if match["hex"] else 8 if match["octal"] else 10)
    if number not in allowed:
        raise expected(f"a number from {allowed[0]} to {allowed[-1]}", token)
    return number


def parse_double(token: str) -> float:
    if _PLAIN_DOUBLE.fullmatch(token):
        return float(token)
    match = _DOUBLE.fullmatch(_signed(token))
    if not match:
        raise expected("a number", token)
    return float(match[1])


def _signed(token: str) -> str:
    """The token without what may stand between a minus sign and its number."""
    return _BLANK.sub("", token) if token.startswith("-") else token


def format_string(text: str) -> str:
    escaped = text_encoding.CEscape(text.encode(), as_utf8=False) if _NEEDS_ESCAPE.search(text) else text
    return f'"{escaped}"'


def format_double(number: float) -> str:
    short = f"{number:.15g}"
    return short if float(short) == number else f"{number:.17g}"
