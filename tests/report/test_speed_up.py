from parasim.report.figures import speed_up


def test_each_algorithm_is_compared_with_the_first_at_the_same_point(table_of, output):
    times = {("w", "plain"): 6.0, ("w", "fast"): 2.0, ("v", "plain"): 1.0, ("v", "fast"): 4.0}
    rows = [{"workload": w, "algorithm": a, "finish_mean_s": time} for (w, a), time in times.items()]
    speed_up.draw(table_of(rows), output)
    assert sorted(output.plotted) == [("1 v", "fast", 1e3, 0.25), ("1 w", "fast", 1e3, 3.0)]


def test_one_algorithm_has_nothing_to_compare(table_of, output):
    speed_up.draw(table_of([{"finish_mean_s": 1.0}]), output)
    assert "two algorithms" in output.figures["1"].texts[0].get_text()
