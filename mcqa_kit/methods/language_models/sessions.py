"""Asks a model on this machine many prompts: in an order that shares work, and resumably."""

import itertools
from collections.abc import Callable, MutableMapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from ...errors import UsageError
from ...files.hashing import digest
from ...progress import Advance, tracking
from .prompts import Shot, as_messages, as_plain_text

if TYPE_CHECKING:
    from ...engine.language_model import LanguageModel, PromptTokenizer, Request

#: The prompts between two entries in the journal.
_SCORED_AT_ONCE, _GENERATED_AT_ONCE = 256, {"cpu": 8, "mps": 16, "cuda": 32}


class Query(NamedTuple):
    shots: Sequence[Shot]
    question: str
    #: The answers to score. There are none if the model is to write its own.
    continuations: Sequence[str] = ()


class Answered(NamedTuple):
    #: Each continuation's log-likelihood and its number of tokens, or the generated text.
    value: Any
    #: What it took to fit the prompt into the model.
    dropped_shots: int = 0
    truncated: bool = False


def render(tokenizer: "PromptTokenizer | None", shots: Sequence[Shot], question: str) -> str:
    """With a tokenizer, in its chat template."""
    return (
        tokenizer.chat(as_messages(shots, question))
        if tokenizer
        else as_plain_text(shots, question)
    )


class LocalSession:
    def __init__(
        self, model: "LanguageModel", chat: bool, journal: MutableMapping[str, Any]
    ) -> None:
        self._model, self._chat, self._journal = model, chat, journal

    def score(self, queries: Sequence[Query]) -> list[Answered]:
        def answer(taken: list[Query]) -> list[Answered]:
            fitted = [self._fit(query, self._requests) for query in taken]
            values = iter(self._model.loglikelihoods([r for each in fitted for r in each.value]))
            return [f._replace(value=[(next(values), len(e)) for _, e in f.value]) for f in fitted]

        # Neighbours in alphabetical order share the longest prefixes.
        with tracking("Scoring", len(queries), "prompts") as advance:
            return self._in_batches(queries, lambda q: q[:2], _SCORED_AT_ONCE, answer, advance)

    def generate(
        self, queries: Sequence[Query], max_new_tokens: int, advance: Advance
    ) -> list[Answered]:
        def requests(prompt: str, _: Query) -> list["Request"]:
            return [(self._model.encode([prompt], self._chat)[0], [0] * max_new_tokens)]

        def answer(taken: list[Query]) -> list[Answered]:
            fitted = [self._fit(query, requests) for query in taken]
            prompts = [each.value[0][0] for each in fitted]
            texts = self._model.generate(prompts, max_new_tokens, one_line=not self._chat)
            return [each._replace(value=text) for each, text in zip(fitted, texts, strict=True)]

        size = _GENERATED_AT_ONCE[self._model.hardware.device.type]
        return self._in_batches(
            queries, lambda q: len(as_plain_text(*q[:2])), size, answer, advance
        )

    def _requests(self, prompt: str, query: Query) -> list["Request"]:
        gap = "" if self._chat else " "
        return self._model.requests(
            prompt, [gap + each for each in query.continuations], self._chat
        )

    def _fit(self, query: Query, encode: Callable[[str, Query], list["Request"]]) -> Answered:
        """Whole examples are dropped first, and then the prompt is truncated from the left."""
        for dropped in range(len(query.shots) + 1):
            chat = self._model if self._chat and query.question else None
            requests = encode(render(chat, query.shots[dropped:], query.question), query)
            excess = list(map(self._model.excess, requests))
            if not any(excess):
                return Answered(requests, dropped)
        kept = [
            (context[n:], ending) for (context, ending), n in zip(requests, excess, strict=True)
        ]
        if not all(context for context, _ in kept):
            raise UsageError(
                f"An answer alone is longer than {self._model.max_length} tokens. Raise "
                "--max-length, or choose a model that takes more."
            )
        return Answered(kept, dropped, truncated=True)

    def _in_batches(
        self,
        queries: Sequence[Query],
        order: Callable[[Query], Any],
        size: int,
        answer: Callable[[list[Query]], list[Answered]],
        advance: Advance,
    ) -> list[Answered]:
        """A batch is kept whole, so that a resumed run rounds as an unbroken one does."""
        numbers = sorted(range(len(queries)), key=lambda n: order(queries[n]))
        found: dict[int, Answered] = {}
        for start in range(0, len(numbers), size):
            own = numbers[start : start + size]
            taken = [queries[number] for number in own]
            if (key := digest(taken)) not in self._journal:
                self._journal[key] = answer(taken)
            found |= zip(own, itertools.starmap(Answered, self._journal[key]), strict=True)
            advance(len(own))
        return [found[number] for number in range(len(queries))]
