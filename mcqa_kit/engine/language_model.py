"""A pretrained decoder or encoder-decoder, which scores continuations and generates text."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch.nn.functional import softshrink
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    GenerationConfig,
)

from ..errors import ModelError, UsageError
from .batching import micro_batches
from .fast.checks import agrees
from .fast.frozen_decoder import freeze_for_cpu
from .fast.internals import weights_only
from .fast.prefix_tree import PrefixTree, can_share_prefixes, tree_attention
from .hardware import Hardware, keep_freed_memory
from .loading import loading_model, silenced, text_config, token_limit
from .options import TrainOptions

#: The tokens of a prompt, and those of the continuation that is scored.
Request = tuple[list[int], list[int]]
#: The tokens in a micro-batch, and the logits that are held at once.
_MAX_TOKENS = {"cpu": 768, "mps": 2048, "cuda": 8192}
_MAX_LOGITS = {"cpu": 2**23, "mps": 2**26, "cuda": 2**28}
_ROWS_IN_CACHE = 4


def stored_precision(name: str, trust_remote_code: bool) -> str:
    """That of the checkpoint, in which its authors ran it."""
    with loading_model(name):
        config = AutoConfig.from_pretrained(name, trust_remote_code=trust_remote_code)
    return str(config.dtype or "float32").removeprefix("torch.")


class PromptTokenizer:
    """Encodes prompts and continuations as lm-evaluation-harness does."""

    def __init__(self, name: str, options: TrainOptions) -> None:
        trusted = {"trust_remote_code": options.trust_remote_code}
        with loading_model(name):
            self.tokenizer = AutoTokenizer.from_pretrained(name, **trusted)
            self.config = AutoConfig.from_pretrained(name, **trusted)
        self.max_length = token_limit(self.config, self.tokenizer, options.max_length)
        self._special = re.compile(
            "|".join(map(re.escape, self.tokenizer.all_special_tokens)) or "$^"
        )

    def chat(self, messages: list[dict[str, str]]) -> str:
        """A zero-width space keeps a special token in a user's text from acting as one."""
        if not self.tokenizer.chat_template:
            raise UsageError(
                f"{self.tokenizer.name_or_path} has no chat template. Leave out --chat."
            )
        safe = [
            each
            | {
                "content": self._special.sub(
                    lambda m: f"{m[0][0]}\u200b{m[0][1:]}", each["content"]
                )
            }
            for each in messages
        ]
        return str(
            self.tokenizer.apply_chat_template(safe, tokenize=False, add_generation_prompt=True)
        )

    def encode(self, texts: list[str], chat: bool, special: bool = True) -> list[list[int]]:
        """A chat template has put its own special tokens into the text."""
        encoded = self.tokenizer(
            texts,
            add_special_tokens=special and not chat,
            split_special_tokens=not chat,
            return_attention_mask=False,
            verbose=False,
        )
        return list(encoded["input_ids"])

    def requests(self, prompt: str, continuations: Sequence[str], chat: bool) -> list[Request]:
        """Whitespace at the prompt's end moves to the continuation."""
        bare = prompt.rstrip()
        endings = [prompt[len(bare) :] + each for each in continuations]
        if bare and not self.config.is_encoder_decoder:
            context, *joined = self.encode([bare, *(bare + each for each in endings)], chat)
            return [(context, each[len(context) :]) for each in joined]
        start = self.tokenizer.bos_token_id
        (context,) = (
            self.encode([bare], chat)
            if bare
            else [[self.tokenizer.eos_token_id if start is None else start]]
        )
        return [(context, each) for each in self.encode(endings, chat, special=False)]

    def excess(self, request: Request) -> int:
        """The tokens that the prompt must lose. A decoder is never fed the very last one."""
        context, continuation = request
        fed = 0 if self.config.is_encoder_decoder else len(continuation) - 1
        return max(len(context) + fed - self.max_length, 0)


class LanguageModel(PromptTokenizer):
    def __init__(self, name: str, hardware: Hardware, options: TrainOptions) -> None:
        super().__init__(name, options)
        self.hardware, self._max_tokens = hardware, _MAX_TOKENS[hardware.device.type]
        keep_freed_memory(hardware)
        kind = AutoModelForSeq2SeqLM if self.config.is_encoder_decoder else AutoModelForCausalLM
        on_cpu = hardware.device.type == "cpu"
        with loading_model(name), weights_only() as loading:
            # On a CPU, weights that keep their type are mapped from the file, and not copied.
            loading |= (
                {"dtype": hardware.dtype}
                if not on_cpu or self.config.dtype == hardware.dtype
                else {}
            )
            loading |= {} if on_cpu else {"device_map": hardware.device}
            self.model, report = kind.from_pretrained(
                name,
                trust_remote_code=options.trust_remote_code,
                output_loading_info=True,
                **loading,
            )
        self.shares_prefixes = can_share_prefixes(self.model, hardware, self.max_length)
        if report["missing_keys"] or not self._is_causal():
            raise ModelError(
                f"{name} is not a language model that writes from left to right. Choose a decoder "
                "such as GPT-2, or an encoder-decoder such as flan-t5."
            )
        self._choose_fast_paths()

    @torch.inference_mode()
    def loglikelihoods(self, requests: Sequence[Request]) -> list[float]:
        """Each continuation's summed log-probability. The requests must fit the model."""
        while True:
            try:
                score = self._shared if self.shares_prefixes else self._plain
                return list(score(requests).tolist())
            except torch.OutOfMemoryError as error:
                if self._max_tokens < 128:
                    raise ModelError("The device ran out of memory. Lower --max-length.") from error
            self._max_tokens //= 2

    @torch.inference_mode()
    def generate(
        self, prompts: Sequence[list[int]], max_new_tokens: int, one_line: bool
    ) -> list[str]:
        """Greedily, whatever sampling the checkpoint recommends."""
        stated = self.model.generation_config
        ends = (
            stated.eos_token_id if isinstance(stated.eos_token_id, list) else [stated.eos_token_id]
        )
        ends = [each for each in ends if each is not None]
        self.model.generation_config = GenerationConfig(
            max_new_tokens=max_new_tokens,
            eos_token_id=ends or None,
            pad_token_id=ends[0] if ends else 0,
            decoder_start_token_id=stated.decoder_start_token_id,
        )
        ids, mask = self._padded(prompts, left=not self.config.is_encoder_decoder)
        first = 1 if self.config.is_encoder_decoder else ids.shape[1]

        def texts(output: torch.Tensor) -> list[str]:
            return list(self.tokenizer.batch_decode(output[:, first:], skip_special_tokens=True))

        def has_a_line(output: torch.Tensor, *_: Any, **__: Any) -> torch.Tensor:
            return torch.tensor(
                ["\n" in each.lstrip() for each in texts(output)], device=ids.device
            )

        with silenced():
            return texts(
                self.model.generate(
                    input_ids=ids, attention_mask=mask, stopping_criteria=[has_a_line] * one_line
                )
            )

    def _shared(self, requests: Sequence[Request]) -> torch.Tensor:
        """Logits are computed only at the nodes whose next token is scored."""
        tree = PrefixTree([(context + ending)[:-1] or context for context, ending in requests])
        pairs = list(zip(tree.paths, requests, strict=True))
        nodes = np.concatenate([path[len(context) - 1 :][: len(e)] for path, (context, e) in pairs])
        targets = np.array([token for _, ending in requests for token in ending], np.int64)
        order, head, put = np.argsort(nodes), self.model.get_output_embeddings(), self.hardware.put
        nodes, targets, found = nodes[order], targets[order], []
        at_once = max(_MAX_LOGITS[self.hardware.device.type] // self.config.vocab_size, 1)
        with tree_attention(self.model):
            batches = tree.states(self.model.base_model, self.hardware, self._max_tokens)
            for start, states in batches:
                inside = slice(*nodes.searchsorted([start, start + len(states)]))
                distinct = np.unique(nodes[inside])
                count = -(-len(distinct) // at_once)
                for part in np.array_split(distinct, count) if count else ():
                    own = slice(*nodes.searchsorted([part[0], part[-1] + 1]))
                    logits = head(states.index_select(0, put(part - start)))
                    pieces = logits.split(at_once if self.hardware.is_gpu else _ROWS_IN_CACHE)
                    totals = torch.cat([each.float().logsumexp(-1) for each in pieces])
                    rows = put(part.searchsorted(nodes[own]))
                    found.append(logits[rows, put(targets[own])] - totals[rows])
        owners = np.repeat(np.arange(len(requests)), [len(ending) for _, ending in requests])[order]
        values = torch.cat(found).cpu().numpy() if found else None
        return torch.from_numpy(np.bincount(owners, values, len(requests)).astype(float))

    def _plain(self, requests: Sequence[Request]) -> torch.Tensor:
        """Padded micro-batches of similar lengths, which work for any architecture."""
        seq2seq, totals = (
            self.config.is_encoder_decoder,
            torch.zeros(len(requests), dtype=torch.float64),
        )
        vocabulary = text_config(self.config).vocab_size
        most = min(self._max_tokens, 4 * _MAX_LOGITS[self.hardware.device.type] // vocabulary)
        lengths = [[len(context) + len(ending)] for context, ending in requests]
        for numbers in micro_batches(lengths, most, packed=False):
            taken = [requests[n] for n in numbers]
            if seq2seq:
                prompts = list(dict.fromkeys(tuple(context) for context, _ in taken))
                rows = self.hardware.put(np.array([prompts.index(tuple(c)) for c, _ in taken]))
                ids, mask = self._padded(prompts)
                encoded = self.model.get_encoder()(input_ids=ids, attention_mask=mask)[0]
                labels, _ = self._padded([ending or [0] for _, ending in taken])
                inputs = {
                    "encoder_outputs": (encoded[rows],),
                    "attention_mask": mask[rows],
                    "labels": labels,
                }
            else:
                ids, mask = self._padded([(c + ending)[:-1] or c for c, ending in taken])
                inputs = {"input_ids": ids, "attention_mask": mask}
            outputs = self.model(**inputs, use_cache=False).logits
            for number, (context, ending), logits in zip(numbers, taken, outputs, strict=True):
                scored = logits[0 if seq2seq else len(context) - 1 :][: len(ending)]
                targets = self.hardware.put(np.array(ending, np.int64))[:, None]
                totals[number] = float(
                    scored.log_softmax(-1, torch.float32).gather(1, targets).sum()
                )
        return totals

    def _padded(
        self, sequences: Sequence[Sequence[int]], left: bool = False
    ) -> tuple[torch.Tensor, torch.Tensor]:
        batch = np.zeros((2, len(sequences), max(map(len, sequences))), np.int64)
        for number, each in enumerate(sequences):
            filled = slice(batch.shape[2] - len(each), None) if left else slice(len(each))
            batch[0, number, filled], batch[1, number, filled] = each, 1
        ids, mask = self.hardware.put(batch)
        return ids, mask

    @torch.inference_mode()
    def _is_causal(self) -> bool:
        """transformers also loads BERT as a language model, which then sees the tokens to
        predict."""
        if self.shares_prefixes or self.config.is_encoder_decoder:
            return True
        logits = self.model(self._padded([[5, 6, 7], [5, 6, 8]])[0]).logits[:, 0].float()
        return torch.allclose(
            logits[0],
            logits[1],
            atol=16 * torch.finfo(self.model.dtype).eps * float(logits.abs().max()),
        )

    @torch.inference_mode()
    def _choose_fast_paths(self) -> None:
        hardware, most = self.hardware, self._max_tokens
        if self.shares_prefixes:
            # Branches in the prompt and in the continuation, over more than one micro-batch.
            small = [([11, 12, 13], [14, 15]), ([11, 12, 13], [14, 16, 17]), ([11, 18], [19])]
            self.hardware = replace(
                hardware, precision=str(self.model.dtype).removeprefix("torch.")
            )
            plain, self._max_tokens = self._plain(small), 4
            self.shares_prefixes = _agrees(plain, lambda: self._shared(small), self.model.dtype)
            self.hardware, self._max_tokens = hardware, most
        if (
            hardware.device.type == "cpu"
            and self.shares_prefixes
            and torch.backends.mkldnn.is_available()
        ):
            freeze_for_cpu(self.model, hardware.dtype, most)
        elif self.model.dtype != hardware.dtype:
            self.model.to(hardware.dtype)


def _agrees(plain: torch.Tensor, fast: Callable[[], torch.Tensor], dtype: torch.dtype) -> bool:
    """In half precision, two ways to the same numbers differ by their rounding."""
    slack = 0 if dtype == torch.float32 else 4 * torch.finfo(dtype).eps * float(plain.abs().max())
    return agrees("prefix sharing", plain, lambda: plain + softshrink(fast() - plain, slack))
