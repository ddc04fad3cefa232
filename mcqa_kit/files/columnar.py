"""Streams the records of a Parquet or Arrow file."""

from ..errors import DataError
from . import limits
from .source import Numbered, SourceFile


def read_columnar(file: SourceFile) -> Numbered:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with file.open() as stream:
        try:
            if file.place.suffix == ".parquet":
                parquet = pq.ParquetFile(stream, pre_buffer=False)
                groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
                unpacked = sum(group.total_byte_size for group in groups)
                limits.check_unpacked(file, unpacked, file.path.stat().st_size)
                batches = parquet.iter_batches(batch_size=1024, use_threads=False)
            elif stream.read(6) == b"ARROW1":
                batches = pa.ipc.open_file(stream).read_all().to_batches(4096)
            else:
                stream.seek(0)
                batches = pa.ipc.open_stream(stream)
            yield from enumerate((row for batch in batches for row in batch.to_pylist()), 1)
        except (pa.ArrowException, UnicodeDecodeError, OverflowError) as error:
            raise DataError(
                f"{file} is not a whole {file.place.suffix[1:].title()} file ({error}). "
                "Download it again."
            ) from None
