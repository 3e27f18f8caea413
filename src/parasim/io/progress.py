"""Progress bars."""

from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress_bar(title: str, items: Iterable[Any] | None = None, shown: bool = True, **options: Any) -> tqdm:
    """It appears only on a terminal and only after a second, and leaves no trace. The `options` are tqdm's."""
    return tqdm(items, title, delay=1, leave=False, disable=None if shown else True, **options)
