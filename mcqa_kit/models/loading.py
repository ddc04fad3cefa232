"""Loads models quietly, and words what goes wrong."""

import os
import pickle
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


@contextmanager
def weights_only() -> Iterator[dict[str, Any]]:
    """Yields the keywords for `from_pretrained`. In the block, transformers fetches no kernel, and
    does not ask the Hub to convert a checkpoint that has no safetensors file."""
    from unittest import mock

    import torch
    from transformers.integrations import hub_kernels

    switches = {"USE_HUB_KERNELS": "NO", "DISABLE_SAFETENSORS_CONVERSION": "YES"}
    # A few architectures, such as YOSO, ask for their kernel whatever the switch says.
    refusal = ImportError("It asks for a kernel from the Hub, which is code, and is not fetched")
    with (
        mock.patch.dict(os.environ, switches),
        mock.patch.object(hub_kernels, "get_kernel", side_effect=refusal, create=True),
    ):
        yield {
            # Updates of the size that fine-tuning makes vanish in half-precision weights.
            "dtype": torch.float32,
            "weights_only": True,
            "use_kernels": False,
            # A config.json may name a kernel on the Hub as its attention.
            "attn_implementation": None,
        }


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
