import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parasim import InputError, ParaSimWarning
from parasim.io.units import (
    format_size,
    format_time,
    parse_rate,
    parse_read_rate,
    parse_size,
    parse_time,
    rate_in,
)

pytestmark = pytest.mark.filterwarnings("error::parasim.ParaSimWarning")
quick = settings(derandomize=True, deadline=None, database=None, max_examples=60)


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


@pytest.mark.parametrize(
    ("read", "texts", "value"),
    [
        (
            parse_rate,
            "400 Gb/s|400gb/s|400gbps|400 GBPS|400G|400GbE|400 Gbit/s|50 GB/s|50GBps|50 gbyte/s|5e10",
            5e10,
        ),
        (parse_read_rate, "10Gb/s|10 Gbps|10gbit/s|1.25GB/s|1.25gb/s|1.25GB|1.25e9", 1.25e9),
        (parse_size, "1MB|1mb|8 Mbit|1_000_000|1000000 bytes", 1e6),
        (parse_time, "1us|1 µs|1μs|1 US|1 usec|1000ns|0.001 ms|1e-6|1e-6 s", 1e-6),
    ],
)
def test_spellings_of_one_value(read, texts, value):
    assert {text: read(text) for text in texts.split("|")} == dict.fromkeys(texts.split("|"), value)


@pytest.mark.parametrize(
    ("read", "text", "complaint"),
    [
        (parse_size, "1M", "Write 1MB or 1MiB"),
        (parse_size, "64k", "Write 64kB or 64KiB"),
        (parse_size, "1 GB/s", "not a size"),
        (parse_read_rate, "2G/s", "Write 2GB/s or 2GiB/s"),
        (parse_read_rate, "500 mbps", "Write 500 Mb/s or 500 MB/s"),
        (parse_rate, "50 GB/S", "Write 50 Gb/s or 50 GB/s"),
        (parse_rate, "5 ps", "not a rate"),
        (parse_time, "1m", "a time such as 1us"),
        (parse_time, "-1us", "0 or more"),
    ],
)
def test_what_could_mean_two_things_is_refused(read, text, complaint):
    with pytest.raises(InputError, match=complaint):
        read(text)


@pytest.mark.parametrize("read", [parse_size, parse_read_rate])
def test_a_size_with_a_small_b_is_bytes_with_a_warning(read):
    with pytest.warns(ParaSimWarning, match="1MB for bytes, or 1Mbit for bits"):
        assert read("1Mb") == 1e6


def test_a_bare_number_is_in_the_unit_of_its_key():
    assert [rate_in("Gb/s", rate) for rate in (400, "400", "400G", "50 GB/s")] == [400] * 4


@quick
@given(st.floats(1e-15, 1e15), st.sampled_from(["", " "]), st.integers(0, 4))
def test_what_is_written_reads_back(value, space, power):
    decimal, binary = ["", "k", "M", "G", "T"][power], ["", "Ki", "Mi", "Gi", "Ti"][power]
    for read, unit, scale in (
        (parse_size, f"{decimal}B", 1000**power),
        (parse_size, f"{binary}B", 1024**power),
        (parse_rate, f"{decimal}b/s", 1000**power / 8),
        (parse_rate, f"{binary}B/s", 1024**power),
        (parse_read_rate, f"{decimal}bit/s", 1000**power / 8),
        (parse_time, ["s", "ms", "us", "ns", "ps"][power], 1000**-power),
    ):
        assert read(repr(value)) == value
        assert read(f"{value / scale!r}{space}{unit}") == pytest.approx(value, rel=1e-14, abs=0)
    assert parse_size(format_size(value)) == pytest.approx(value, rel=1e-3, abs=0)
    assert parse_time(format_time(value)) == pytest.approx(value, rel=1e-3, abs=0)
