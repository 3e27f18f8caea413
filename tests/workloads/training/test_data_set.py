import pytest
from hypothesis import given
from hypothesis import strategies as st

import parasim
from parasim.workloads import model, train
from parasim.workloads.training.data_set import Rounds, schedule
from parasim.workloads.training.options import TrainingOptions

TINY = model("transformer", layers=2, hidden=64, heads=4, sequence=32, vocabulary=128)
FILES = {"file_size": "1GB", "read_rate": "500 MB/s"}  # two seconds each


def simulate(ranks, **options):
    return parasim.simulate(train(TINY, ranks, **FILES, **options), "singlerouter", engine="flow")


def test_four_ranks_and_four_files():
    strided, contiguous = (
        simulate(4, samples=400, file_count=4, batch=5, sharding=sharding)
        for sharding in ("strided", "contiguous")
    )
    assert (list(strided.input_s), list(contiguous.input_s)) == ([4 * 2] * 4, [1 * 2] * 4)
    assert strided.finish_s - contiguous.finish_s == pytest.approx([3 * 2] * 4, abs=1e-5)
    assert strided.compute_s == pytest.approx(contiguous.compute_s, rel=1e-3)


def test_a_rank_that_reads_holds_up_the_others():
    # The ranks take samples 0-5 and 6-11, and files hold four each: one reads at step 4, the other at step 2.
    result = simulate(2, samples=12, file_count=3, sharding="contiguous")
    assert list(result.input_s) == [4, 4]
    assert result.finish_s == pytest.approx([6, 6], abs=0.01)


def test_only_the_first_stage_reads():
    assert list(simulate(4, pipeline_parallel=2, samples=8, file_count=2).input_s) == [4, 4, 0, 0]


def test_what_repeats_is_a_loop():
    def instructions(**options):
        return sum(1 for _ in train(TINY, 4, **FILES, **options).entry.walk())

    assert instructions(samples=4 * 10**5, file_count=1000, epochs=90) < 4 * instructions(
        samples=4, file_count=1
    )


def unrolled(steps):
    if not isinstance(steps, Rounds):
        return [steps]
    return [reads for inner in steps.steps for reads in unrolled(inner)] * steps.times


def reads_by_hand(replicas, samples, files, batch, sharding, steps):
    cached, found, share = [None] * replicas, [], samples // replicas
    for step in range(steps):
        reads = [0] * replicas
        for replica in range(replicas):
            own = (
                range(replica, samples, replicas)
                if sharding == "strided"
                else range(replica * share, samples)
            )
            for sample in own[step % (share // batch) * batch :][:batch]:
                reads[replica] += cached[replica] != sample * files // samples
                cached[replica] = sample * files // samples
        found.append(tuple(reads))
    return found


@pytest.mark.parametrize("sharding", ["strided", "contiguous"])
@given(replicas=st.integers(1, 5), batch=st.integers(1, 4), more=st.data())
def test_reads_agree_with_a_cache_of_one_file(sharding, replicas, batch, more):
    samples = more.draw(st.integers(replicas * batch, 200))
    files, epoch = (
        more.draw(st.integers(1, min(samples, 6)) | st.integers(1, samples)),
        samples // (replicas * batch),
    )
    unit, most = more.draw(st.sampled_from([("epochs", 3), ("steps", 3 * epoch)]))
    length = more.draw(st.integers(1, most))
    options = TrainingOptions.model_validate(
        FILES | {unit: length, "samples": samples, "file_count": files, "batch": batch, "sharding": sharding}
    )
    steps = length * epoch if unit == "epochs" else length
    assert unrolled(schedule(replicas, options)) == reads_by_hand(
        replicas, samples, files, batch, sharding, steps
    )
