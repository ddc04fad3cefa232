"""The exceptions that the package raises. Each message says what was found, where, and the cure."""

import traceback
from collections.abc import Callable, Hashable


class McqaError(Exception):
    """The base of every error of this package."""


class UsageError(McqaError):
    """The request cannot be met as it was made: an unknown name, a bad option, a missing split."""


class DataError(McqaError):
    """A source file, table or run does not hold what it should."""


class RowError(DataError):
    """A fault in one record, after which the others can still be read."""

    def __init__(self, place: str, text: str, code: Hashable) -> None:
        """Faults of one kind share a `code`, by which `validate` groups them."""
        super().__init__(place, text, code)
        self.place, self.text, self.code = place, text, code

    def __str__(self) -> str:
        return f"{self.place}: {self.text}"


class RecordError(Exception):
    """A fault in one record. The core adds the file and the line."""


class LabelError(RecordError):
    """A fault in a record's label, which may stand in a file of its own."""


class DownloadError(McqaError):
    """No source of a dataset could be fetched."""


class StorageError(McqaError):
    """A file could not be written."""


class ModelError(McqaError):
    """A model could not be loaded or run, or its training failed."""


#: Takes the fault of one record. If it returns, reading continues with the next.
OnFault = Callable[[RowError], None]


def stop(error: RowError) -> None:
    raise error from None


def code_of(error: Exception) -> Hashable:
    """A plug-in's errors have no code, but the line that raised one tells its kind."""
    *_, (frame, line) = traceback.walk_tb(error.__traceback__)
    return type(error).__name__, frame.f_code.co_filename, line


def not_finite() -> ModelError:
    return ModelError(
        "The model's scores are NaN or infinite, so its training diverged. Train it with a "
        "lower --lr, or with --precision float32."
    )
