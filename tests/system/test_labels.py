import pytest

from parasim import InputError
from parasim.system.loading import load_system
from parasim.system.readers.labels import is_family, is_label, system_label


@pytest.mark.parametrize(
    ("text", "ranks", "label"),
    [
        (" Torus-4×4C2B4 ", None, "torus-4x4c2b4"),
        ("ring-8", 3, "ring-8c1b1"),
        ("singlerouter-32c32b2", None, "singlerouter-32c32b2"),
        ("single_router", 5, "singlerouter-5c5b1"),
        ("torus-c2b4", 64, "torus-8x4c2b4"),
        ("mesh", 7, "mesh-7x1c1b1"),
        ("fat-tree-4c8b2t4", None, "fattree-4c8t4b2"),
        ("fattree", 32, "fattree-4c8t1b1"),
        ("fattree-t2", 128, "fattree-16c8t2b1"),
        ("fattree", 18, "fattree-3c6t1b1"),
        ("fattree-c16", 8192, "fattree-16x32c16t1b1"),
        ("hyperx-c2", 32, "hyperx-4x4c2b1"),
        ("hyperx", 7, "hyperx-7c1b1"),
        ("dragonfly-c2", 40, "dragonfly-5x4c2b1"),
    ],
)
def test_labels_and_families(text, ranks, label):
    assert system_label(text, ranks) == label == system_label(label)
    if is_family(text):
        assert load_system(text, ranks=ranks).ranks == ranks


@pytest.mark.parametrize(
    ("text", "ranks", "complaint"),
    [
        ("tours-4x4", None, "Did you mean 'torus'"),
        ("torus-4x0", None, "1 or more"),
        ("torus-4x4c2c2", None, "once at most"),
        ("torus-4x4t2", None, "only a fat tree"),
        ("torus", None, "needs a rank count"),
        ("torus-c3", 32, "no system of the family"),
        ("ring-4x4", None, "one width"),
        ("singlerouter-4c8", None, "holds all ranks"),
        ("fattree-32", None, "needs its ranks per edge switch"),
        ("fattree-4c8t3", None, "must divide the 8"),
        ("hyperx-4x1", None, "2 or more"),
        ("dragonfly-4", None, "GROUPSx"),
        ("torus-999x999", None, "more than ParaSim's limit"),
    ],
)
def test_unsound_labels_are_refused(text, ranks, complaint):
    with pytest.raises(InputError, match=complaint):
        system_label(text, ranks)


def test_paths_are_not_labels():
    assert [is_label(text) for text in ("net.json", "configs/net", "torus-4", "x" * 5000)] == [0, 0, 1, 1]
