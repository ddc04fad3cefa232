"""What `predict` gets from a model of either kind."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Answers:
    """A file of predictions that is ready to be written."""

    content: bytes
    ending: str
    scores: dict[str, float]
    warnings: list[str]
    signature: str
