"""Loads models quietly, and words what goes wrong."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..errors import McqaError, ModelError


@contextmanager
def quietly() -> Iterator[None]:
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
        with quietly():
            yield
    except McqaError:
        raise
    # The hub's client, safetensors and tokenizers each raise their own, some a bare Exception.
    except Exception as error:
        raise ModelError(f"The model {name} cannot be loaded. {_cause(error)}") from error


def token_limit(config: Any, tokenizer: Any, wanted: int, first_position: int = 0) -> int:
    """The most tokens in a sequence: `wanted`, unless the model takes fewer."""
    positions = (getattr(config, "max_position_embeddings", None) or 0) - first_position
    return int(min(n for n in (positions, tokenizer.model_max_length, wanted) if n > 0))


def _cause(error: Exception) -> str:
    text = str(error).strip()
    if "trust_remote_code" in text:
        return "It asks to run its own code. If you trust its authors, give --trust-remote-code."
    if "safetensors" in text and isinstance(error, OSError):
        return "It has no safetensors weights, and other formats can run code. Convert them first."
    first_line = text.partition("\n")[0][:300].rstrip(". ")
    return f"{first_line}. Check the name or folder, and for a Hub model the network."
