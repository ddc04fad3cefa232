"""Models with random weights, and questions of random words, which need no network."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import AutoConfig, AutoModel, PreTrainedTokenizerFast

DEBERTA_V3 = {
    "relative_attention": True,
    "position_biased_input": False,
    "pos_att_type": ["p2c", "c2p"],
    "position_buckets": 256,
    "norm_rel_ebd": "layer_norm",
    "share_att_key": True,
    "type_vocab_size": 0,
}
_SIZE = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2}
_WIDE = _SIZE | {"intermediate_size": 48, "initializer_range": 0.2}
_MODERN = _WIDE | {"local_attention": 16, "cls_token_id": 0, "sep_token_id": 2}
SMALL_FAMILIES = {
    "bert": ("bert", _WIDE),
    "roberta": ("roberta", _WIDE | {"type_vocab_size": 1}),
    "xlm-roberta": ("xlm-roberta", _WIDE),
    "camembert": ("camembert", _WIDE),
    "electra": ("electra", _WIDE | {"embedding_size": 16}),
    "distilbert": ("distilbert", _SIZE | {"hidden_dim": 48, "initializer_range": 0.2}),
    "modernbert": ("modernbert", _MODERN | {"classifier_pooling": "mean"}),
    "modernbert-cls": ("modernbert", _MODERN | {"classifier_pooling": "cls"}),
    "deberta-v3": ("deberta-v2", _WIDE | DEBERTA_V3),
    "mpnet": ("mpnet", _WIDE),
    "llama": ("llama", _WIDE | {"num_key_value_heads": 1}),
    "qwen3": ("qwen3", _WIDE | {"num_key_value_heads": 1, "head_dim": 16}),
    "gpt2": ("gpt2", _SIZE | {"initializer_range": 0.2}),
}
LARGE_SIZE = {"hidden_size": 1024, "intermediate_size": 4096}
LARGE_SIZE |= {"num_hidden_layers": 24, "num_attention_heads": 16}
#: The family, the size of the vocabulary, and other settings.
LARGE_MODELS = {
    "roberta-large": ("roberta", 50265, {"max_position_embeddings": 514, "type_vocab_size": 1}),
    "deberta-v3-large": ("deberta-v2", 128100, DEBERTA_V3),
}
_SPECIAL = {"cls_token": "<s>", "pad_token": "<pad>", "sep_token": "</s>", "unk_token": "<unk>"}
_SHARES = (0, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99, 1)
#: Of each validation split, in RoBERTa's tokens: the choices, and the quantiles of the lengths.
LENGTHS = {
    "commonsense_qa": (5, (9, 15, 17, 20, 24, 30, 43, 71)),
    "piqa": (2, (8, 14, 20, 29, 42, 65, 125, 252)),
    "cosmosqa": (4, (52, 72, 82, 98, 118, 140, 173, 195)),
    "cicero_v2": (4, (81, 113, 142, 178, 221, 268, 401, 445)),
}


def save_random_model(folder: Path, family: str, vocabulary: int, **settings: Any) -> str:
    config = AutoConfig.from_pretrained(save_config(folder, family, vocabulary, **settings))
    torch.manual_seed(0)
    AutoModel.from_config(config).save_pretrained(folder)
    return str(folder)


def save_config(folder: Path, family: str, vocabulary: int, **settings: Any) -> str:
    """With a tokenizer, and without weights."""
    words = [*_SPECIAL.values(), *(f"w{n}" for n in range(vocabulary - len(_SPECIAL)))]
    tokenizer = Tokenizer(models.WordLevel({w: n for n, w in enumerate(words)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, **_SPECIAL).save_pretrained(folder)
    ids = {"pad_token_id": 1, "bos_token_id": 0, "eos_token_id": 2}
    AutoConfig.for_model(family, vocab_size=vocabulary, **ids | settings).save_pretrained(folder)
    return str(folder)


def random_rows(dataset: str, count: int, vocabulary: int) -> list[dict[str, Any]]:
    draw = np.random.default_rng(0)
    choices, quantiles = LENGTHS[dataset]

    def text(length: float) -> str:
        drawn = draw.integers(vocabulary - len(_SPECIAL), size=max(int(length), 1))
        return " ".join(f"w{n}" for n in drawn)

    return [
        {
            "context": "",
            "question": text(length - 8),
            "choices": [text(draw.integers(3, 6)) for _ in range(choices)],
            "label": int(draw.integers(choices)),
        }
        for length in np.interp(draw.random(count), _SHARES, quantiles)
    ]
