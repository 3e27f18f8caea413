import pytest

from parasim.workloads.loading import load_with_details

SUM = "sum {\n a = f32[] parameter(0)\n b = f32[] parameter(1)\n ROOT c = f32[] add(a, b)\n}\n"


@pytest.fixture
def imported(tmp_path):
    """Imports a module from the lines of its entry, which has `p`, 1,024 floats. Gives graph and details."""

    def run(entry, before="", header="num_partitions=4", **options):
        path = tmp_path / "module.txt"
        path.write_text(
            f"HloModule test, is_scheduled=true{', ' * bool(header)}{header}\n{SUM}{before}\n"
            f"ENTRY main {{\n p = f32[1024] parameter(0)\n{entry}\n}}"
        )
        return load_with_details(path, **options)

    return run
