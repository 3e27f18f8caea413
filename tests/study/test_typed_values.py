"""Quantities with units, slips in a config's text, and aliases that multiply."""

import pytest

from parasim import InputError
from parasim.errors import collected_warnings
from parasim.study.config.model import Settings
from parasim.study.plan.planning import Planner
from parasim.study.run import snakemake_glue


@pytest.fixture
def read(tmp_path):
    def read(text, **command_line):
        (tmp_path / "config.yaml").write_text(text, encoding="utf-8")
        with collected_warnings([]) as messages:
            settings = Settings.read([tmp_path / "config.yaml"], command_line)
        return settings, messages

    return read


def test_keys_take_units(read):
    settings, messages = read(
        """
        time_limit_s: 2 min
        processors: {name: own, tflops: 1, memory_gib_per_s: 1 TiB/s, link_gbit_per_s: 50 GB/s}
        workloads:
          - {kind: allreduce, delay_s: [1us, 2e-6], reduction_s: 5 ns, reduction_gib_per_s: 512 MiB/s}
          - {kind: stencil, compute_s: 3ms}
          - {kind: train, model: resnet50, fusion_cycle_s: 5ms}
        """
    )
    first, second, stencil, training = (each for entry in settings.value("workloads") for each in entry)
    assert (first.delay_s, second.delay_s, first.reduction_s, first.reduction_gib_per_s) == (
        1e-6,
        2e-6,
        5e-9,
        0.5,
    )
    assert (stencil.compute_s, training.fusion_cycle_s, settings.value("time_limit_s")) == (3e-3, 5e-3, 120)
    (processor,) = settings.value("processors")
    assert (processor.memory_gib_per_s, processor.link_gbit_per_s, messages) == (1024, 400, [])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sizes: [65,536]", "line 1: a comma separates the items of a list, so 65,536 is read as 65 and 536"),
        ("sizes: [1kB, 100,200]", "100,200 is read as"),
        ("sizes: [4096,16,384,9]", "16,384 is read as"),
        ("sizes: [1,500 kB]", "1,500 is read as"),
        ("ranks: [8,192]", "8,192 is read as"),
        ("algorithms:\n  - bidir-ring\n  -\n", "line 3: this list has a `-` with nothing after it"),
        ("sizes: &both [65,536]\nseeds: *both", "65,536 is read as"),
        ("sizes: 1Mb", "'1Mb' is read as bytes"),
    ],
)
def test_a_slip_gets_one_warning(read, text, cause):
    (message,) = read(text)[1]
    assert cause in message


@pytest.mark.parametrize(
    "items", ["65, 536", "64,128,256", "100,200", "1,2,3", "8,32,128", "1kB,100kB", "96,192,384"]
)
def test_a_plain_list_gets_none(read, items):
    assert read(f"sizes: [{items}]\nalgorithms:\n  - null")[1] == []


def test_a_slip_on_the_command_line_gets_one_too(read):
    (message,) = read("", sizes=["65", "536"])[1]
    assert message.startswith("--config: a comma separates")


def test_a_run_shows_a_slip_once_though_it_reads_and_then_plans(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(snakemake_glue, "_shown", set())
    path = tmp_path / "config.yaml"
    path.write_text("studies: {s: {systems: ring-4, workloads: {kind: stencil, face_size: 2Kb}}}")
    with snakemake_glue.plain_errors():
        study = Settings.read([path]).study("s")
    with snakemake_glue.plain_errors():
        Planner().series(study)
    assert capsys.readouterr().err.count("Warning: '2Kb' is read as bytes") == 1


def test_an_error_names_the_slip_behind_it(read):
    with pytest.raises(InputError, match="line 3: this list has a `-`"):
        read("sizes:\n  - 1kB\n  -\n")


def test_aliases_that_multiply_are_refused_from_their_count(read):
    lines = [f"a{level}: &a{level} [{', '.join([f'*a{level - 1}'] * 10)}]" for level in range(1, 10)]
    with pytest.raises(InputError, match=r"config\.yaml: 1,234,567,901 values"):
        read("\n".join(["a0: &a0 1", *lines]))
