import pytest

from parasim import InputError
from parasim.units import format_size, format_time, parse_size


@pytest.mark.parametrize(
    ("text", "size"),
    [("10kB", 10_000), ("10 MB", 10**7), ("1MiB", 2**20), ("1e6", 10**6), (" 1.1 gb", 1_100_000_000), (0, 0)],
)
def test_sizes_as_people_type_them(text, size):
    assert parse_size(text) == size


@pytest.mark.parametrize("text", ["", "1,5 MB", "-1", "10k", "1e999", "nan", True, None])
def test_what_is_not_plainly_a_size_is_refused(text):
    with pytest.raises(InputError):
        parse_size(text)


def test_sizes_and_times_read_in_their_nearest_unit():
    assert [format_size(size) for size in (0, 999, 10**6, 2**20)] == ["0 B", "999 B", "1 MB", "1 MiB"]
    assert [format_time(time) for time in (0, 5e-9, 0.99999e-3, 2.5)] == ["0 s", "5 ns", "1 ms", "2.5 s"]


@pytest.mark.parametrize("end", ["?", "kB"])
def test_a_very_long_number_does_not_hang(end):
    with pytest.raises(InputError):
        parse_size("9" * 10**6 + end)
