"""The exceptions that the package raises. Each message says what was found, where, and the cure."""


class McqaError(Exception):
    """The base of every error of this package."""


class UsageError(McqaError):
    """The request cannot be met as it was made: an unknown name, a bad option, a missing split."""


class DataError(McqaError):
    """A source file, table or run does not hold what it should."""


class RowError(DataError):
    """A fault in one record, after which the others can still be read."""

    def __init__(self, place: str, text: str) -> None:
        super().__init__(place, text)
        self.place, self.text = place, text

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
