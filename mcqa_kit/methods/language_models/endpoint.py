"""Asks a server that speaks OpenAI's chat API, such as vLLM."""

import os
import re
import time
from collections.abc import MutableMapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

from ...errors import ModelError, UsageError
from ...files.atomic import new_file
from ...files.hashing import digest
from ...files.paths import cache_folder
from ...progress import Advance
from .prompts import as_messages
from .sessions import Answered, Query

_KEY = "MCQA_KIT_API_KEY"


def _permit(url: str) -> Path:
    return cache_folder() / "endpoints" / digest(url)


def allow(url: str) -> None:
    """A run may be a stranger's, so the key and the questions go only to an address that the user
    has named on this machine."""
    with new_file(_permit(url)) as draft:
        draft.write_text(url)


@dataclass(frozen=True)
class Endpoint:
    url: str
    model: str
    concurrency: int
    timeout: float
    retries: int
    journal: MutableMapping[str, Any]

    def generate(
        self, queries: Sequence[Query], max_new_tokens: int, advance: Advance
    ) -> list[Answered]:
        """Each reply is in the journal as soon as it arrives, and a failure fails the run."""
        keys = list(map(digest, queries))
        waiting = {
            key: query for key, query in zip(keys, queries, strict=True) if key not in self.journal
        }
        advance(len(queries) - len(waiting))

        def ask(client: Any, key: str) -> None:
            self.journal[key] = self._reply(client, waiting[key], max_new_tokens)

        with self._client() as client, ThreadPoolExecutor(self.concurrency) as pool:
            try:
                for done in as_completed([pool.submit(ask, client, key) for key in waiting]):
                    done.result()
                    advance(1)
            finally:
                pool.shutdown(cancel_futures=True)
        return [Answered(self.journal[key]) for key in keys]

    def _client(self) -> Any:
        if not _permit(self.url).is_file():
            raise UsageError(
                f"This run would send your questions and any key to {self.url}, which you have not "
                "named here. If you trust it, run `mcqa-kit evaluate --method generate` with that "
                "--endpoint once."
            )
        try:
            import openai
        except ImportError:
            raise UsageError(
                "--endpoint needs the openai package. Install the extra `endpoint`."
            ) from None
        key = os.environ.get(_KEY, "").strip() or "none"
        if not (key.isascii() and key.isprintable()):
            raise UsageError(
                f"{_KEY} has a line break or another character that cannot be sent. Set it again."
            )
        # The client would also send OpenAI's own keys, project and headers from the environment.
        others = {
            name: value for name, value in os.environ.items() if not name.startswith("OPENAI_")
        }
        with mock.patch.dict(os.environ, others, clear=True):
            return openai.OpenAI(
                base_url=self.url, api_key=key, timeout=self.timeout, max_retries=self.retries
            )

    def _reply(self, client: Any, query: Query, max_new_tokens: int) -> str:
        """The client retries time-outs, rate limits and server errors, but not empty replies."""
        import openai

        messages = as_messages(query.shots, query.question)
        for attempt in range(self.retries + 1):
            time.sleep(min(0.1 * (2**attempt - 1), 5))
            try:
                reply = client.chat.completions.create(
                    model=self.model, messages=messages, temperature=0, max_tokens=max_new_tokens
                )
            except openai.APIStatusError as error:
                # The client's own message may leave out the server's reason.
                raise self._failure(f"status {error.status_code}, {error.body}") from None
            except openai.OpenAIError as error:
                raise self._failure(str(error)) from None
            except ValueError:
                reply = None
            choice = next(iter(getattr(reply, "choices", None) or ()), None)
            if (text := getattr(getattr(choice, "message", None), "content", None) or "").strip():
                return str(text)
        if getattr(choice, "finish_reason", None) == "length":
            raise self._failure(
                "the model used up its tokens before any answer; raise --max-new-tokens"
            )
        raise self._failure("its replies were empty")

    def _failure(self, cause: str) -> ModelError:
        if key := os.environ.get(_KEY, "").strip():
            # A server may quote the key, and the client then escapes some of its characters.
            cause = re.sub(r"\\*".join(map(re.escape, key)), "***", cause)
        return ModelError(
            f"A request to {self.url} failed for good: {cause[:300].rstrip('.')}. "
            f"Check the server, the model's name and {_KEY}. The same command then resumes."
        )
