"""Words the faults of a file that cannot be read."""

import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from .errors import DataError


@contextmanager
def reading_file(file: object) -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        raise DataError(f"{file} cannot be read: permission denied. Allow reading it.") from error
    # zipfile raises RuntimeError for a password or an unknown compression.
    except (OSError, EOFError, RuntimeError, zlib.error, zipfile.BadZipFile, tarfile.TarError) as e:
        cause = str(e).partition("\n")[0].rstrip(":")
        raise DataError(
            f"{file} cannot be read ({cause}). It may be damaged or cut short: get it again."
        ) from e
