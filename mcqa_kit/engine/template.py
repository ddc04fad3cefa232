"""Tokenises texts, and joins them with the special tokens that their tokenizer would add."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import UsageError

#: A column for each token. The first two rows are the tokens' ids and their types.
Tokens = NDArray[np.int32]


class Template:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        first = len(self.ids(["a"])[0])
        probe = tokenizer("a", "b", return_special_tokens_mask=True)
        ids = probe["input_ids"]
        types = probe.get("token_type_ids", [0] * len(ids))
        plain = [n for n, special in enumerate(probe["special_tokens_mask"]) if not special]
        bounds = [(0, plain[0]), (plain[first - 1] + 1, plain[first]), (plain[-1] + 1, len(ids))]
        self._specials = [(ids[start:end], types[start:end]) for start, end in bounds]
        self._types = types[plain[0]], types[plain[first]]
        #: The ids of the special tokens before and between a pair's texts.
        self.before, self.between, _ = (ids for ids, _ in self._specials)

    def room(self, max_length: int) -> int:
        """The tokens that are left for a pair's texts."""
        room = max_length - sum(len(ids) for ids, _ in self._specials)
        if room < 2:
            raise UsageError(f"--max-length {max_length} leaves no room for text. Raise it.")
        return room

    def tokenise(self, texts: list[str], offsets: bool = False) -> Any:
        # With split_special_tokens, "[SEP]" or "</s>" in a user's text stays ordinary text.
        return self._tokenizer(
            texts,
            add_special_tokens=False,
            split_special_tokens=True,
            return_attention_mask=False,
            return_token_type_ids=False,
            return_offsets_mapping=offsets,
            verbose=False,
        )

    def ids(self, texts: list[str]) -> list[list[int]]:
        return list(self.tokenise(texts)["input_ids"])

    def pairs(self, first: list[int], seconds: Iterable[Sequence[int]]) -> list[Tokens]:
        (before, between, after), (first_type, second_type) = self._specials, self._types
        start = before[0] + first + between[0], before[1] + [first_type] * len(first) + between[1]
        shared = np.array(start, np.int32)
        ends = (([*ids, *after[0]], [second_type] * len(ids) + after[1]) for ids in seconds)
        return [np.concatenate((shared, np.array(end, np.int32)), axis=1) for end in ends]
