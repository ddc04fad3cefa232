"""A source file, on disk or inside an archive. Archives are read in place and never unpacked."""

import codecs
import gzip
import hashlib
import io
import itertools
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any, cast

from ..errors import DataError
from ..jobs import note_input
from . import limits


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
            f"{file} cannot be read ({cause}). It may be damaged or truncated: get it again."
        ) from e


COLUMNAR = (".parquet", ".arrow", ".feather")
_ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz")


@dataclass(frozen=True)
class SourceFile:
    path: Path
    member: str | None = None
    #: None for UTF-8.
    encoding: str | None = None
    #: What its records are counted in, and what messages call it, where the path does not tell.
    unit: str | None = None
    title: str | None = None

    def __str__(self) -> str:
        return self.title or (f"{self.path}:{self.member}" if self.member else str(self.path))

    def at(self, number: int) -> str:
        unit = self.unit or ("row" if self.place.suffix in COLUMNAR else "line")
        return f"{self}, {unit} {number:,}"

    @property
    def wrong_encoding(self) -> str:
        return (
            f"this is not {self.encoding or 'UTF-8'} text. Save the file as UTF-8 or, when you "
            "convert your own file, name its encoding with --encoding, such as cp1252 or utf-16."
        )

    @property
    def place(self) -> PurePosixPath:
        """The path as if archives were folders, in lower case and without a final `.gz`."""
        whole = PurePosixPath(self.path.as_posix(), (self.member or "").lstrip("/"))
        return PurePosixPath(str(whole).lower().removesuffix(".gz"))

    @contextmanager
    def open(self, *, as_input: bool = True) -> Iterator[IO[bytes]]:
        if as_input:
            note_input(self.path)
        with reading_file(self), ExitStack() as stack:
            stream: IO[bytes]
            if self.member is None:
                stream = stack.enter_context(self.path.open("rb"))
            elif _is_zip(self.path):
                zipped = stack.enter_context(zipfile.ZipFile(self.path))
                entry = zipped.getinfo(self.member)
                limits.check_unpacked(self, entry.file_size, entry.compress_size)
                stream = stack.enter_context(zipped.open(entry))
            else:
                tarred = stack.enter_context(tarfile.open(self.path))
                stream = cast(IO[bytes], tarred.extractfile(self.member))
            if (self.member or self.path.name).lower().endswith(".gz"):
                stream = cast(IO[bytes], stack.enter_context(_Unzipped(self, stream)))
            yield stream

    def lines(self, newline: str | None = None) -> Iterator[str]:
        number = 0
        with self._text(newline) as text:
            try:
                while line := text.readline(limits.RECORD + 1):
                    number += 1
                    # UTF-16 without its mark decodes as UTF-8, with a NUL beside each letter.
                    if number == 1 and "\0" in line[:2]:
                        raise DataError(f"{self.at(1)}: {self.wrong_encoding}")
                    if len(line) > limits.RECORD:
                        raise DataError(
                            f"{self.at(number)}: this has over {limits.RECORD:,} characters. "
                            "Put one record on each line."
                        )
                    yield line
            except UnicodeError as error:
                # The decoder works ahead of the lines that were handed out.
                ahead = getattr(error, "object", b"").count(b"\n", 0, getattr(error, "start", 0))
                raise DataError(f"{self.at(number + ahead + 1)}: {self.wrong_encoding}") from None

    def start(self) -> str:
        """Enough of the text to tell its format by: that reaches into its second line."""
        with self._text(None, errors="replace") as text, suppress(UnicodeError):
            return text.read(limits.MIB) + text.readline(limits.RECORD) + text.read(100)
        return ""

    @contextmanager
    def _text(self, newline: str | None, errors: str = "strict") -> Iterator[io.TextIOWrapper]:
        utf_8 = codecs.lookup(self.encoding or "utf-8").name == "utf-8"
        encoding = "utf-8-sig" if utf_8 else self.encoding
        with self.open() as stream, io.TextIOWrapper(stream, encoding, errors, newline) as text:
            yield text

    def content_hash(self) -> str:
        with self.open() as stream:
            return hashlib.file_digest(cast(io.BufferedIOBase, stream), "sha256").hexdigest()


class _Unzipped(gzip.GzipFile):
    """gzip states its content's size at its end, but only modulo 4 GiB, so reading checks too."""

    def __init__(self, file: SourceFile, packed: IO[bytes]) -> None:
        if file.member is None and (size := packed.seek(0, io.SEEK_END)) > 4:
            packed.seek(-4, io.SEEK_END)
            stated = int.from_bytes(packed.read(4), "little")
            # Deflate cannot pack tighter than this, so a larger number is that of a cut file.
            limits.check_unpacked(file, stated if stated <= 1032 * size else 0, size)
        packed.seek(0)
        super().__init__(fileobj=packed)
        self._source, self._packed = file, packed

    def read(self, size: int | None = -1) -> bytes:
        return self._checked(super().read(size))

    def read1(self, size: int = -1) -> bytes:
        return self._checked(super().read1(size))

    def _checked(self, content: bytes) -> bytes:
        limits.check_unpacked(self._source, self.tell(), self._packed.tell())
        return content


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(_ARCHIVES)


def members(archive: Path) -> list[SourceFile]:
    """The plain files in an archive. Its links are never followed."""
    with reading_file(archive):
        if _is_zip(archive):
            with zipfile.ZipFile(archive) as zipped:
                names = [entry.filename for entry in zipped.infolist() if not entry.is_dir()]
        else:
            with tarfile.open(archive) as tarred:
                names, unpacked, packed = [], 0, archive.stat().st_size
                for entry in itertools.islice(tarred, limits.ARCHIVE_MEMBERS + 1):
                    unpacked += entry.size
                    limits.check_unpacked(archive, unpacked, packed)
                    names += [entry.name] * entry.isfile()
    if len(names) > limits.ARCHIVE_MEMBERS:
        raise DataError(
            f"{archive} has over {limits.ARCHIVE_MEMBERS:,} files. Unpack those you need."
        )
    return [SourceFile(archive, name) for name in names]


def _is_zip(path: Path) -> bool:
    return zipfile.is_zipfile(path) or path.suffix.lower() == ".zip"


#: A file's records, each with its line or row.
Numbered = Iterator[tuple[int, dict[str, Any]]]
