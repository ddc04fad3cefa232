"""Tells exactly which weights a model's name stands for."""

from pathlib import Path

from ..checksums import sha256
from ..draws import digest
from .loading import loading_model

_MODEL_FILES = (".safetensors", ".json", ".model", ".txt", ".py")


def model_revision(name: str) -> str:
    """A Hub model's commit, or a hash of the files in a model's folder."""
    folder = Path(name)
    if folder.is_dir():
        files = sorted(file for file in folder.iterdir() if file.suffix in _MODEL_FILES)
        return digest([(file.name, sha256(file)) for file in files])
    with loading_model(name):
        from transformers.utils import cached_file

        # The Hub's cache keeps a file in a folder that is named for its commit.
        return Path(cached_file(name, "config.json")).parent.name
