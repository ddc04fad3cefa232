"""Tells exactly which weights a model's name stands for."""

from collections.abc import Iterator
from pathlib import Path

from ..checksums import sha256
from ..draws import digest
from ..errors import ModelError
from ..places import holds_results
from .loading import loading_model

_MODEL_FILES = {".safetensors", ".json", ".model", ".txt", ".py", ".jinja", ".spm", ".tiktoken"}
_MODEL_FILES |= {".codes", ".vocab", ".bpe"}


def model_revision(name: str) -> str:
    """A Hub model's commit, or a hash of the files in a model's folder and its sub-folders."""
    folder = Path(name)
    if folder.is_dir():
        files = sorted(_model_files(folder))
        return digest([(file.relative_to(folder).as_posix(), sha256(file)) for file in files])
    with loading_model(name):
        from transformers.utils import cached_file

        # The Hub's cache keeps a file in a folder that is named for its commit.
        return Path(cached_file(name, "config.json")).parent.name


def check_revision(name: str, revision: str) -> None:
    """After loading: the weights must be those that the result's signature names."""
    if model_revision(name) != revision:
        raise ModelError(
            f"The model {name} has changed since this command started. Restore it, or run the "
            "command again to use the new one throughout."
        )


def _model_files(folder: Path) -> Iterator[Path]:
    """Without the Trainer's checkpoints and this package's results, which no loader reads."""
    for path in folder.iterdir():
        if path.is_dir():
            if not (path.name.startswith((".", "checkpoint-")) or holds_results(path)):
                yield from _model_files(path)
        elif path.suffix in _MODEL_FILES or path.match("pytorch_model*.bin"):
            yield path
