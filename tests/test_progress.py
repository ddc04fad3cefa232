from types import SimpleNamespace

from mcqa_kit.progress import log_lines


def test_the_estimate_leaves_out_loading_and_warm_up(monkeypatch, caplog):
    # A minute of loading, a slow first step, and then one step a second.
    clock = iter([60, 70, *range(71, 200)])
    monkeypatch.setattr("mcqa_kit.progress.time", SimpleNamespace(monotonic=lambda: next(clock)))
    with caplog.at_level("INFO", "mcqa_kit"), log_lines("Training", 100, "steps") as advance:
        for _ in range(8):
            advance(1)
    assert caplog.messages == ["Training: 6 of 100 steps, about 0:01:34 left"]
