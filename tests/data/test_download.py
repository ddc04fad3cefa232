import hashlib
import shutil
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import httpx
import pandas as pd
import pytest
from loopback import Answer

import mcqa_kit
from mcqa_kit.plugins import Download, HubCopy, register
from mcqa_kit.plugins.registry import find_converter

CACHED = Path("cache/downloads/piqa/piqa.zip")
IN_ANOTHER_PROCESS = """
import dataclasses, sys, mcqa_kit
from mcqa_kit.plugins import Download, register, registry
url, digest, workdir = sys.argv[1:]
download = Download("piqa.zip", ("validation",), (url,), sha256=digest)
register(dataclasses.replace(registry.find_converter("piqa"), downloads=(download,), hub=None))
print(len(mcqa_kit.load("piqa", "validation", workdir=workdir)))
"""


@pytest.fixture
def archive(piqa):
    return Path(shutil.make_archive("made", "zip", piqa.parent, "piqa")).read_bytes()


@pytest.fixture
def offer(server, archive, monkeypatch):
    """Makes piqa a dataset of the loopback server, which gives these answers in turn."""
    monkeypatch.setenv("HF_ENDPOINT", server.url)

    def declare(*answers, hub=None, **facts):
        server.answers["/piqa.zip"] = list(answers)
        digest = hashlib.sha256(archive).hexdigest()
        download = Download("piqa.zip", ("validation",), (server.url,), len(archive), digest)
        downloads = (replace(download, **facts),)
        register(replace(find_converter("piqa"), downloads=downloads, hub=hub, rows={}))

    return declare


def converted():
    (table,) = mcqa_kit.convert("piqa", split="validation").tables
    return table.rows, table.provenance


def test_a_file_is_downloaded_once(offer, server, archive):
    offer(Answer(archive))
    assert converted() == converted() == (3, "official")
    assert server.requests["/piqa.zip"] == 1


@pytest.mark.parametrize(
    "fault",
    [
        {"cut_at": 100},
        {"cut_at": 100, "tells_length": False},
        {"status": 429, "headers": {"Retry-After": 1}},
        {"status": 503},
    ],
)
def test_a_passing_fault_is_tried_again(offer, server, archive, fault):
    offer(Answer(archive, **fault), Answer(archive))
    assert (converted(), server.requests["/piqa.zip"]) == ((3, "official"), 2)


@pytest.mark.parametrize(
    ("answer", "cause", "requests"),
    [
        (Answer(status=404), "404", 1),
        (Answer(b"other bytes"), "wrong hash", 1),
        (Answer(b"<!DOCTYPE html><p>Sign in"), "web page", 1),
        (Answer(status=429, headers={"Retry-After": 3600}), "wait of 3600 s", 1),
        (Answer(b"x" * 500, cut_at=9), "broke off", 4),
    ],
)
def test_a_lasting_fault_is_named_and_caches_nothing(offer, server, cli, answer, cause, requests):
    offer(answer)
    assert cause in cli("convert piqa --split dev", status=1).stderr
    assert server.requests["/piqa.zip"] == requests
    assert [file for file in CACHED.parent.iterdir() if file.suffix != ".lock"] == []


def test_the_next_address_is_tried(offer, server, archive):
    offer(Answer(archive), folders=(f"{server.url}/moved", server.url))
    assert converted() == (3, "official")


def test_a_damaged_cache_is_fetched_again(offer, archive):
    offer(Answer(archive))
    converted()
    CACHED.write_bytes(archive[:50])
    assert converted() == (3, "official")


def test_a_hash_from_a_third_party_gives_a_notice(offer, archive, caplog):
    offer(Answer(archive), sha256="0" * 64, firm=False)
    assert converted() == (3, "unofficial")
    assert "hash is not the one on record" in caplog.text


def test_the_hub_copy_is_the_second_source(offer, server, hub, piqa):
    rows = pd.read_json(piqa / "dev.jsonl", lines=True).assign(label=[0, 1, 0])
    shards = {f"data/validation-0000{n}-of-00002.parquet": rows[2 * n : 2 * n + 2] for n in (0, 1)}
    commit = hub("someone/piqa", {name: part.to_parquet() for name, part in shards.items()})
    offer(Answer(status=404), hub=HubCopy("someone/piqa", commit))
    assert converted() == (3, "hub")
    # As after a download that was interrupted.
    next(Path("hub").rglob("validation-00001-*")).unlink()
    assert converted() == (3, "hub")
    server.requests.clear()
    assert (converted(), server.requests) == ((3, "hub"), {})


def test_without_a_network_it_says_which_file_to_put_where(offer, archive, cli):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        offer(folders=(f"http://127.0.0.1:{closed.getsockname()[1]}",))
        message = cli("convert piqa --split dev", status=1).stderr
    assert f"put them in {CACHED.parent.resolve()}:\n  piqa.zip, from http" in message
    assert "trying again" not in message
    CACHED.write_bytes(archive)
    assert converted() == (3, "official")


def test_a_proxy_setting_that_cannot_work_is_named(offer, cli, monkeypatch):
    offer()
    monkeypatch.setenv("ALL_PROXY", "unknown://127.0.0.1")
    assert "proxy settings" in cli("convert piqa --split dev", status=1).stderr


def test_a_withdrawn_hellaswag_points_to_files_that_the_user_holds(server, monkeypatch, cli):
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    assert "--from" in cli("convert hellaswag", status=1).stderr
    assert all("Rowan/hellaswag" in path for path in server.requests)
    assert server.requests


def test_a_silent_server_is_given_up_on(offer, archive, monkeypatch):
    monkeypatch.setattr("mcqa_kit.files.http._TIMEOUT", httpx.Timeout(0.2))
    offer(Answer(delay=1), Answer(archive))
    assert converted() == (3, "official")


def test_two_processes_share_one_download(server, archive):
    server.answers["/piqa.zip"] = [Answer(archive, delay=1.5)]
    command = [sys.executable, "-c", IN_ANOTHER_PROCESS, server.url]
    digest = hashlib.sha256(archive).hexdigest()
    both = [subprocess.Popen([*command, digest, "w"], stdout=subprocess.PIPE) for _ in range(2)]
    assert [process.communicate()[0].strip() for process in both] == [b"3", b"3"]
    assert server.requests["/piqa.zip"] == 1


def test_a_dataset_in_the_sources_folder_is_never_downloaded(offer, server, piqa, monkeypatch):
    monkeypatch.setenv("MCQA_KIT_SOURCES", str(piqa.parent))
    offer()
    assert [table.split for table in mcqa_kit.convert("piqa").tables] == ["validation"]
    assert not server.requests
