"""Keeps Python's cycle collector from slowing a job down."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_ALLOCATIONS = 500_000


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """Tables are millions of small objects without cycles, which it would scan again and again, for
    up to half of a job's time. The caller's setting is given back."""
    former, *_ = gc.get_threshold()
    if not 0 < former < _ALLOCATIONS:
        yield
        return
    gc.set_threshold(_ALLOCATIONS)
    try:
        yield
    finally:
        gc.set_threshold(former)
