"""Text that is sound YAML, but unlikely to mean what YAML makes of it."""

import re

EMPTY_ITEM = "this list has a `-` with nothing after it, which is read as `null`. Remove the `-`"
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:,\d{3})+(?= ?[A-Za-z/]*$)")
_MOST_GROUPS = 4


def split_number(runs: list[list[str]]) -> str | None:
    """What to say if a list in brackets seems to hold a number with commas, as `[65,536]` does.

    A run is items with a comma and no space between them. `[64,128,256]` and `[100,200]` pass for lists.
    """
    is_spaced = len(runs) > 1
    for run in runs:
        whole = _THOUSANDS.match(",".join(run))
        if whole and (is_spaced or not _are_round(whole[0])):
            return _advice(whole[0])
        for first in range(len(run) - 1):
            for groups in range(2, _MOST_GROUPS + 1):
                part = _THOUSANDS.match(",".join(run[first : first + groups]))
                if part and _is_power_of_two(int(part[0].replace(",", ""))):
                    return _advice(part[0])
    return None


def split_value(value: object, key: object) -> str | None:
    """The same in braces, where `{cost: 9,000}` is the value 9 and then a key."""
    if isinstance(value, str) and isinstance(key, str) and value[-1:].isdigit() and key[:1].isdigit():
        return (
            f"a comma ends a value in braces, so {value},{key} is read as {value}. "
            "Write a number without commas, and with a point for decimals"
        )
    return None


def _are_round(text: str) -> bool:
    numbers = [int(group) for group in text.split(",")]
    is_regular = all(map(_is_power_of_two, numbers)) or not any(number % 10 for number in numbers)
    return all(numbers) and (is_regular or (len(numbers) > 2 and numbers == sorted(numbers)))


def _is_power_of_two(number: int) -> bool:
    return number.bit_count() == 1


def _advice(text: str) -> str:
    return (
        f"a comma separates the items of a list, so {text} is read as {text.replace(',', ' and ')}. "
        f"Write {text.replace(',', '')} for one number, or {text.replace(',', ', ')} for several"
    )
