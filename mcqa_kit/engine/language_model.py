"""A pretrained decoder or encoder-decoder, which scores continuations and generates text."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date
from typing import Any, TypeVar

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
from .fast.internals import is_out_of_memory, weights_only
from .fast.prefix_tree import PrefixTree, can_share_prefixes, tree_attention
from .hardware import Hardware, keep_freed_memory
from .loading import loading_model, silenced, text_config, token_limit
from .options import TrainOptions

#: The tokens of a prompt, and those of the continuation that is scored.
Request = tuple[list[int], list[int]]
#: The tokens in a micro-batch, and the logits that are held at once.
_MAX_TOKENS = {"cpu": 512, "mps": 2048, "cuda": 8192}
_MAX_LOGITS = {"cpu": 2**22, "mps": 2**26, "cuda": 2**28}
_ROWS_IN_CACHE = 4
#: Some chat templates state the date, which would change the scores daily. This is Llama's default.
_NOW, _DATE = re.compile(r"""strftime_now\((["'])(.*?)\1\)"""), date(2024, 7, 26)
T = TypeVar("T")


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
        if len(self.tokenizer) <= len(self.tokenizer.all_special_tokens):
            raise ModelError(f"The model {name} has no vocabulary. Save its tokenizer beside it.")
        self.max_length = token_limit(self.config, self.tokenizer, options.max_length)
        # A tokenizer that was saved for fine-tuning may end each text, which a decoder is to go on.
        added = self.tokenizer("a", return_special_tokens_mask=True)["special_tokens_mask"]
        self._closing = 0 if self.config.is_encoder_decoder else [*added[::-1], 0].index(0)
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
        template = _NOW.sub(
            lambda m: repr(_DATE.strftime(m[2])), self.tokenizer.get_chat_template()
        )
        return str(
            self.tokenizer.apply_chat_template(
                safe, chat_template=template, tokenize=False, add_generation_prompt=True
            )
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
        closing = self._closing if special and not chat else 0
        return [each[: len(each) - closing] for each in encoded["input_ids"]]

    def requests(self, prompt: str, continuations: Sequence[str], chat: bool) -> list[Request]:
        """Whitespace at the prompt's end moves to the continuation."""
        bare = prompt.rstrip()
        endings = [prompt[len(bare) :] + each for each in continuations]
        if bare and not self.config.is_encoder_decoder:
            context, *joined = self.encode([bare, *(bare + each for each in endings)], chat)
            return [
                (context, each[len(context) :] or self._alone(ending, chat))
                for each, ending in zip(joined, endings, strict=True)
            ]
        start = self.tokenizer.bos_token_id
        (context,) = (
            self.encode([bare], chat)
            if bare
            else [[self.tokenizer.eos_token_id if start is None else start]]
        )
        return [(context, self._alone(ending, chat)) for ending in endings]

    def _alone(self, continuation: str, chat: bool) -> list[int]:
        """Without any token it would have the probability 1, so the end of the text is scored."""
        return self.encode([continuation], chat, special=False)[0] or [self.tokenizer.eos_token_id]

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
        # On a CPU, weights that keep their type are mapped from the file, and not copied.
        converts = hardware.is_gpu or self.config.dtype == hardware.dtype
        is_whole = self._load(name, options, hardware.dtype if converts else torch.float32)
        self.shares_prefixes = can_share_prefixes(self.model, hardware, self.max_length)
        if not is_whole or not self._is_causal():
            raise ModelError(
                f"{name} is not a language model that writes from left to right. Choose a decoder "
                "such as GPT-2, or an encoder-decoder such as flan-t5."
            )
        if not self._choose_fast_paths():
            # A cast of the loaded model would also round its rotary frequencies.
            del self.model
            self._load(name, options, hardware.dtype)

    def _load(self, name: str, options: TrainOptions, dtype: torch.dtype) -> bool:
        """Whether the checkpoint has all the weights."""
        kind = AutoModelForSeq2SeqLM if self.config.is_encoder_decoder else AutoModelForCausalLM
        place = {"device_map": self.hardware.device} if self.hardware.is_gpu else {}
        with loading_model(name), weights_only() as loading:
            self.model, report = kind.from_pretrained(
                name,
                trust_remote_code=options.trust_remote_code,
                output_loading_info=True,
                **loading | place | {"dtype": dtype},
            )
        return not report["missing_keys"]

    @torch.inference_mode()
    def loglikelihoods(self, requests: Sequence[Request]) -> list[float]:
        """Each continuation's summed log-probability. The requests must fit the model."""
        score = self._shared if self.shares_prefixes else self._plain
        while (found := _if_it_fits(lambda: score(requests), self._max_tokens < 128)) is None:
            self._max_tokens //= 2
        return list(found.tolist())

    @torch.inference_mode()
    def generate(
        self, prompts: Sequence[list[int]], max_new_tokens: int, one_line: bool
    ) -> list[str]:
        """Greedily, whatever sampling the checkpoint recommends. In halves, if memory runs out."""
        found = _if_it_fits(
            lambda: self._generate(prompts, max_new_tokens, one_line), len(prompts) == 1
        )
        halves = prompts[: len(prompts) // 2], prompts[len(prompts) // 2 :]
        return found or [
            t for each in halves for t in self.generate(each, max_new_tokens, one_line)
        ]

    def _generate(
        self, prompts: Sequence[list[int]], max_new_tokens: int, one_line: bool
    ) -> list[str]:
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
        most = min(self._max_tokens, 8 * _MAX_LOGITS[self.hardware.device.type] // vocabulary)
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
        """transformers also loads BERT as a language model, which sees the tokens to predict."""
        if self.shares_prefixes or self.config.is_encoder_decoder:
            return True
        logits = self.model(self._padded([[5, 6, 7], [5, 6, 8]])[0]).logits[:, 0].float()
        return torch.allclose(
            logits[0],
            logits[1],
            atol=16 * torch.finfo(self.model.dtype).eps * float(logits.abs().max()),
        )

    @torch.inference_mode()
    def _choose_fast_paths(self) -> bool:
        """False if the model must be loaded again, since it is not ready in its precision."""
        hardware, most, loaded = self.hardware, self._max_tokens, self.model.dtype
        if not self.shares_prefixes:
            return bool(loaded == hardware.dtype)
        # Branches in the prompt and in the continuation, over more than one micro-batch.
        small = [([11, 12, 13], [14, 15]), ([11, 12, 13], [14, 16, 17]), ([11, 18], [19])]
        self.hardware = replace(hardware, precision=str(loaded).removeprefix("torch."))
        plain, self._max_tokens = self._plain(small), 4
        self.shares_prefixes = _agrees("prefix sharing", plain, lambda: self._shared(small), loaded)
        self.hardware, self._max_tokens = hardware, most
        if hardware.is_gpu or not (self.shares_prefixes and torch.backends.mkldnn.is_available()):
            return bool(loaded == hardware.dtype)

        def frozen() -> torch.Tensor:
            freeze_for_cpu(self.model, hardware.dtype, most)
            return self._shared(small)

        return _agrees("prepacked weights", plain, frozen, hardware.dtype)


def _if_it_fits(work: Callable[[], T], is_last_try: bool) -> T | None:
    """None if memory ran out, whose tensors are then let go."""
    try:
        return work()
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        if is_last_try:
            raise ModelError("The device ran out of memory. Lower --max-length.") from error
    return None


def _agrees(
    path: str, plain: torch.Tensor, fast: Callable[[], torch.Tensor], dtype: torch.dtype
) -> bool:
    """In half precision, two ways to the same numbers differ by their rounding."""
    slack = 0 if dtype == torch.float32 else 4 * torch.finfo(dtype).eps * float(plain.abs().max())
    return agrees(path, plain, lambda: plain + softshrink(fast() - plain, slack))
