"""Sends a run's losses and scores to TensorBoard and other loggers, through Accelerate."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ..engine.fitting import Report
from ..errors import UsageError
from ..runs.record import Setup


@contextmanager
def reporting(names: str | None, run: Path, setup: Setup) -> Iterator[Report]:
    """Those that write files do so in `RUN.logs`, where they can be watched during the run."""
    with ExitStack() as stack:
        trackers = []
        for name in filter(None, (names or "").replace(" ", "").lower().split(",")):
            from accelerate import PartialState, tracking

            if name not in map(str, tracking.get_available_trackers()):
                known = ", ".join(tracking.LOGGER_TYPE_TO_CLASS)
                raise UsageError(f"The logger {name} is not installed. Install one of {known}.")
            PartialState(cpu=setup.settings["device"] == "cpu")
            kind = tracking.LOGGER_TYPE_TO_CLASS[name]
            place = [str(run.parent)] if kind.requires_logging_directory else []
            tracker = kind(f"{run.name}.logs" if place else run.name, *place)
            tracker.start()
            stack.callback(tracker.finish)
            tracker.store_init_configuration(setup.identity)
            trackers.append(tracker)

        def report(step: int, values: dict[str, float]) -> None:
            for each in trackers:
                each.log(values, step=step)

        yield report


def remove_logs(run: Path) -> None:
    """TensorBoard would draw the curves of an earlier run in this folder into the new one's."""
    for events in run.with_name(f"{run.name}.logs").rglob("events.out.tfevents.*"):
        events.unlink()
