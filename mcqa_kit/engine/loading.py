"""Loads models, explains what goes wrong, and tells which weights a name stands for."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..errors import McqaError, ModelError
from ..files.hashing import digest, sha256
from ..files.paths import holds_results


@contextmanager
def silenced() -> Iterator[None]:
    """Hide transformers' reports and bars, which speak of matters that this package handles."""
    from transformers.utils import logging

    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


@contextmanager
def loading_model(name: str) -> Iterator[None]:
    """Load `name` quietly in this block, and raise its faults as a ModelError."""
    try:
        with silenced():
            yield
    except McqaError:
        raise
    # The hub's client, safetensors and tokenizers each raise their own, some a bare Exception.
    except Exception as error:
        raise ModelError(f"The model {name} cannot be loaded. {_cause(error)}") from error


def text_config(config: Any) -> Any:
    """A model that also takes images keeps what concerns its text in a config of its own."""
    return config.get_text_config()


def token_limit(config: Any, tokenizer: Any, wanted: int, first_position: int = 0) -> int:
    """The most tokens in a sequence: `wanted`, unless the model takes fewer."""
    positions = getattr(text_config(config), "max_position_embeddings", None) or 0
    limits = positions - first_position, tokenizer.model_max_length, wanted
    return int(min(limit for limit in limits if limit > 0))


def _cause(error: Exception) -> str:
    text = str(error).strip()
    if "trust_remote_code" in text:
        return "It asks to run its own code. If you trust its authors, give --trust-remote-code."
    if isinstance(error, pickle.UnpicklingError):
        return (
            "Its weights file is damaged, or holds more than weights and could run code. Get it "
            "again, or save it as safetensors."
        )
    first_line = text.partition("\n")[0][:300].rstrip(". ")
    return f"{first_line}. Check the name or folder, and for a Hub model the network."


_MODEL_FILES = {".safetensors", ".json", ".model", ".txt", ".py", ".jinja", ".spm", ".tiktoken"}
_MODEL_FILES |= {".codes", ".vocab", ".bpe"}


def model_revision(name: str) -> str:
    """A Hub model's commit, or a hash of the files in a model's folder and its sub-folders."""
    folder = Path(name)
    if folder.is_dir():
        files = sorted(_model_files(folder))
        return digest([(file.relative_to(folder).as_posix(), sha256(file)) for file in files])
    with loading_model(name):
        from huggingface_hub import hf_hub_download

        # The Hub's cache keeps a file in a folder that is named for its commit.
        return Path(hf_hub_download(name, "config.json")).parent.name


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
