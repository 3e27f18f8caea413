"""What ParaSim raises and warns of, and the wording that its messages share."""

import difflib
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class ParaSimError(Exception):
    """The base of ParaSim's errors. The message tells all there is to know, so commands show no traceback."""


class InputError(ParaSimError, ValueError):
    """Bad input. The message names the file, line or key, and what is allowed. It is also a `ValueError`."""


class DeadlockError(ParaSimError, RuntimeError):
    """The program cannot finish. The message says which ranks wait for what."""


class ParaSimWarning(UserWarning):
    """The result stands, but rests on something that the user should know."""


def warn(message: str) -> None:
    warnings.warn(message, ParaSimWarning, stacklevel=3)


@contextmanager
def collected_warnings(messages: list[str]) -> Iterator[list[str]]:
    """Add what the block warns of to `messages`, in place of showing it."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ParaSimWarning)
        yield messages
    for warning in caught:
        if issubclass(warning.category, ParaSimWarning):
            messages.append(str(warning.message))
        else:
            warnings.warn_explicit(warning.message, warning.category, warning.filename, warning.lineno)


def unknown(what: str, given: object, allowed: Iterable[str]) -> InputError:
    """The error for a name that is not among the allowed ones, with the nearest of them."""
    names = list(allowed)
    by_lower_case = {name.lower(): name for name in names}
    nearest = difflib.get_close_matches(str(given).lower(), by_lower_case, n=1)
    suggestion = f" Did you mean '{by_lower_case[nearest[0]]}'?" if nearest else ""
    return InputError(f"unknown {what} {given!r}.{suggestion} Allowed: {', '.join(names)}")


class located:
    """Put `place` (a file, a key) in front of any InputError raised inside."""

    def __init__(self, place: object) -> None:
        self.place = place

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if isinstance(error, InputError):
            raise InputError(f"{self.place}: {error}") from None
