"""Downloads: from any address, with time-outs and a few retries, and from the Hub."""

import logging
import os
import time
from pathlib import Path

import httpx

from ..progress import tracking
from ..version import __version__

log = logging.getLogger(__name__)

_TIMEOUT = httpx.Timeout(30, connect=4)
_PAUSES = (0.5, 1.0, 2.0)
_LONGEST_PAUSE = 30
_PAGE_STARTS = (b"<!doctype", b"<html", b"<?xml")
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)


class TransferError(Exception):
    """An address gave no usable answer. The message completes a sentence about the address."""

    def __init__(self, cause: str, *, may_pass: bool = False, wait: float = 0) -> None:
        super().__init__(cause)
        self.may_pass, self.wait = may_pass, wait


class Transfers:
    """The transfers of one job. A host that cannot be reached is tried only once."""

    def __init__(self) -> None:
        self._unreachable: dict[bytes, str] = {}

    def save(self, url: str, path: Path, title: str, size: int | None) -> None:
        for pause in _PAUSES:
            try:
                return self._attempt(url, path, title, size)
            except TransferError as error:
                if not error.may_pass or error.wait > _LONGEST_PAUSE:
                    raise
                log.info(f"{url} {error}; trying again.")
                time.sleep(max(pause, error.wait))
        return self._attempt(url, path, title, size)

    def _attempt(self, url: str, path: Path, title: str, size: int | None) -> None:
        host, headers = httpx.URL(url).netloc, {"User-Agent": f"mcqa-kit/{__version__}"}
        if host in self._unreachable:
            raise TransferError(self._unreachable[host])
        try:
            with httpx.stream(
                "GET", url, headers=headers, timeout=_TIMEOUT, follow_redirects=True
            ) as response:
                if response.status_code != httpx.codes.OK:
                    raise _refusal(response)
                _write(response, path, title, size)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            self._unreachable[host] = f"could not be reached ({error})"
            raise TransferError(self._unreachable[host]) from error
        except (ImportError, ValueError) as error:
            raise TransferError(f"cannot be asked with these proxy settings ({error})") from error
        except httpx.HTTPError as error:
            raise TransferError(f"broke off the transfer ({error})", may_pass=True) from error


def _write(response: httpx.Response, path: Path, title: str, size: int | None) -> None:
    with path.open("wb") as file, tracking(title, size, "bytes") as advance:
        for chunk in response.iter_bytes():
            if not file.tell() and chunk.lstrip()[:9].lower().startswith(_PAGE_STARTS):
                raise TransferError("sent a web page instead of the file")
            advance(file.write(chunk))
            if size and file.tell() > 2 * size + 2**20:
                raise TransferError(f"sent far more than the file's {size:,} bytes")
        # Without a length, a cut connection looks like the end of the file.
        if size and file.tell() < size and "content-length" not in response.headers:
            raise TransferError("broke off the transfer", may_pass=True)


def _refusal(response: httpx.Response) -> TransferError:
    asked = response.headers.get("retry-after", "")
    wait = int(asked) if asked.isdecimal() else 0
    return TransferError(
        f"answered {response.status_code} {response.reason_phrase}"
        + (f" and asks for a wait of {wait} s" if wait else ""),
        may_pass=response.status_code in _PASSING_STATUSES,
        wait=wait,
    )


def hub_snapshot(
    repo: str, patterns: list[str], revision: str | None = None, online: bool = True
) -> Path:
    """These files of a Hub dataset, through the Hub's own cache, token, mirror and offline mode."""
    from huggingface_hub import snapshot_download

    try:
        folder = snapshot_download(
            repo,
            repo_type="dataset",
            revision=revision,
            # The client reads this setting only when it is first imported.
            endpoint=os.environ.get("HF_ENDPOINT") or None,
            allow_patterns=patterns,
            local_files_only=not online,
        )
    # The Hub's client raises those of its HTTP library too, which changes between releases.
    except Exception as error:
        cause = str(error).strip().partition("\n")[0][:200]
        raise TransferError(f"could not be fetched from the Hub ({cause})") from error
    return Path(folder)
