"""Progress of long jobs: log lines with a time estimate, unless a caller shows its own bars."""

import logging
import math
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import timedelta

Advance = Callable[[int], object]
Display = Callable[[str, int | None, str], AbstractContextManager[Advance]]

log = logging.getLogger(__name__)
_WARM_UP_SECONDS, _FIRST_LINE_SECONDS = 2.0, 4.0
_LONGEST_SILENCE_SECONDS = 60.0


@contextmanager
def log_lines(title: str, total: int | None, unit: str) -> Iterator[Advance]:
    """The estimate leaves out all before the first progress, and the warm-up that follows it."""
    done, warm_done = 0, 0
    first, warm, due = math.inf, math.inf, _FIRST_LINE_SECONDS

    def advance(amount: int) -> None:
        nonlocal done, warm_done, first, warm, due
        done, now = done + amount, time.monotonic()
        first = min(first, now) if done else first
        if now < warm and now - first >= _WARM_UP_SECONDS:
            warm, warm_done = now, done
        if (elapsed := now - warm) < due or done == warm_done:
            return
        due = elapsed + min(2 * elapsed, _LONGEST_SILENCE_SECONDS)
        if total:
            left = timedelta(seconds=round(elapsed * max(total - done, 0) / (done - warm_done)))
            log.info(f"{title}: {done:,} of {total:,} {unit}, about {left} left")
        else:
            log.info(f"{title}: {done:,} {unit}")

    yield advance


_display: Display = log_lines


def show_with(display: Display) -> None:
    global _display
    _display = display


def tracking(title: str, total: int | None, unit: str) -> AbstractContextManager[Advance]:
    """Track one job. The block calls what it is given with each amount that it has done."""
    return _display(title, total, unit)
