"""`generate --endpoint` against a server on loopback that answers as each test scripts."""

import json
import re
import signal
import threading
import time
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pandas as pd
import pytest
from children import Child

import mcqa_kit


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        prompt = json.loads(self.rfile.read(int(self.headers["content-length"])))["messages"][-1][
            "content"
        ]
        self.server.headers.append(str(self.headers))
        self.server.asked[prompt] += 1
        reply = self.server.reply(prompt, self.server.asked[prompt])
        status = reply if isinstance(reply, int) else 200
        body = (
            {"choices": [{"message": {"role": "assistant", "content": reply}}]}
            if status == 200
            else {"error": self.headers["authorization"]}
        )
        content = b"" if reply == b"" else json.dumps(body).encode()
        with suppress(OSError):
            self.send_response(status)
            for name, value in {
                "content-type": "application/json",
                "content-length": len(content),
                "retry-after-ms": 1,
            }.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def api():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.headers, server.reply = Counter(), [], lambda prompt, attempt: "B"
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def quiz():
    rows = [
        {"question": f"Number {n}?", "choices": ["x", "y", "z"], "answer": "B"} for n in range(20)
    ]
    return mcqa_kit.convert(rows, name="quiz").dataset


def generate(api, dataset, **options):
    return mcqa_kit.evaluate("served", dataset, method="generate", endpoint=api.url, **options)


def test_passing_faults_are_tried_again_and_never_scored(api, quiz):
    def reply(prompt, attempt):
        number = int(re.search(r"Number (\d+)", prompt)[1])
        if attempt == 1 and number == 0:
            time.sleep(1.5)
        return {1: 429, 2: 503, 3: "", 4: None, 5: b""}.get(number, "B") if attempt == 1 else "B"

    api.reply = reply
    result = generate(api, quiz, timeout=1)
    assert (result.accuracy, result.warnings, sum(api.asked.values())) == (100, [], 26)


@pytest.mark.parametrize("fault", [500, 401, ""])
def test_a_lasting_fault_fails_the_run_and_no_key_leaks(api, quiz, monkeypatch, fault):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(name, "of-another-service")
    monkeypatch.setenv("MCQA_KIT_API_KEY", "made-up-key")
    api.reply = lambda prompt, attempt: fault if "Number 7?" in prompt else "B"
    with pytest.raises(mcqa_kit.ModelError, match="failed for good") as raised:
        generate(api, quiz, retries=1, concurrency=1)
    assert not list(Path().rglob("run.json"))
    api.reply = lambda prompt, attempt: "B"
    assert generate(api, quiz).accuracy == 100
    assert {count for prompt, count in api.asked.items() if "Number 7?" not in prompt} == {1}
    assert all("Bearer made-up-key" in each and "another" not in each for each in api.headers)
    stored = b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())
    assert b"made-up-key" not in stored + str(raised.value).encode()


def test_an_answer_that_cannot_be_parsed_is_wrong_counted_and_kept(api, quiz, cli):
    api.reply = lambda prompt, attempt: "No idea." if "Number 1" in prompt else "The answer is (b)."
    result = generate(api, quiz)
    assert (result.accuracy, result.invalid) == (45, 11)
    assert pd.read_parquet(result.run / "scores").generated[1] == "No idea."
    cli(f"predict {result.run} --dataset quiz --out answers.csv")
    assert Path("answers.csv").read_text().splitlines()[1:3] == ["0,B", "1,"]
    assert mcqa_kit.evaluate(dataset=quiz, predictions="answers.csv").accuracy == 45
    for name in ("answers.jsonl", "answers.parquet"):
        mcqa_kit.predict(result.run, quiz, out=name)
        again = mcqa_kit.evaluate(dataset=quiz, predictions=name)
        assert (again.accuracy, again.invalid) == (45, 11)


def test_a_killed_run_resumes_to_the_same_file(api, quiz, tmp_path):
    api.reply = lambda prompt, attempt: "ABC"[len(prompt) % 3]
    whole = generate(api, quiz, out="whole")
    api.asked.clear()
    answer, released = api.reply, threading.Event()
    api.reply = lambda *asked: answer(*asked) if len(api.asked) <= 10 or released.wait(60) else 500
    child = Child(
        f"evaluate served --method generate --dataset quiz --endpoint {api.url} --concurrency 1 "
        "--out run",
        tmp_path,
    )
    deadline = time.monotonic() + 60
    while len(api.asked) <= 10 and time.monotonic() < deadline:
        time.sleep(0.01)
    child.signal(signal.SIGKILL)
    child.result()
    released.set()
    resumed = generate(api, quiz, out="run")
    assert sorted(api.asked.values()) == [1] * 19 + [2]
    pd.testing.assert_frame_equal(
        *(pd.read_parquet(each.run / "scores") for each in (whole, resumed))
    )


def test_every_turn_of_a_dialog_is_answered_and_scored_officially(api):
    rows = mcqa_kit.load("sample_dialogs").to_list()
    gold = {(row["context"], row["question"]): row["answer"] for row in rows}

    def reply(prompt, attempt):
        asked = prompt.rpartition("Q: ")[2].removesuffix("\n\nA:")
        return next(
            a for (context, question), a in gold.items() if context in prompt and question == asked
        )

    api.reply = reply
    references = [[each["text"] for each in row["references"]] for row in rows]
    expected = mcqa_kit.score("coqa", [row["answer"] for row in rows], references).f1
    assert generate(api, "sample_dialogs").f1 == pytest.approx(expected)
    assert max(prompt.count("Q: ") for prompt in api.asked) == max(row["turn"] for row in rows) + 1
    api.asked.clear()
    api.reply = lambda prompt, attempt: "my own"
    generate(api, "sample_dialogs", predicted_history=True, history=1)
    assert any("A: my own" in prompt for prompt in api.asked)


@pytest.mark.parametrize(("reply", "abstains"), [("Unanswerable.", True), ("...", False)])
def test_an_empty_answer_is_not_an_abstention(api, layouts, reply, abstains):
    api.reply = lambda prompt, attempt: reply
    types = list(mcqa_kit.load("as_squad2")["answer_type"])
    assert "unanswerable" in types
    assert generate(api, "as_squad2").f1 == pytest.approx(
        100 * abstains * types.count("unanswerable") / len(types)
    )


def test_a_key_in_the_address_is_refused(cli, quiz):
    line = (
        "evaluate served --method generate --dataset quiz --endpoint http://me:word@127.0.0.1:9/v1"
    )
    assert "me:word" not in cli(line, status=2).stderr


@pytest.mark.parametrize("key", ["made\nup", "made-up\u200b"])
def test_a_mistyped_key_is_refused_unseen(api, quiz, monkeypatch, key):
    monkeypatch.setenv("MCQA_KIT_API_KEY", key)
    with pytest.raises(mcqa_kit.UsageError, match="Set it again") as raised:
        generate(api, quiz)
    assert "made" not in str(raised.value)
    assert not api.asked


def test_a_key_that_an_error_quotes_with_escapes_is_hidden(api, quiz, monkeypatch):
    monkeypatch.setenv("MCQA_KIT_API_KEY", "made\\up'\"key")
    api.reply = lambda prompt, attempt: 401
    with pytest.raises(mcqa_kit.ModelError, match=r"401, Bearer \*\*\*\. "):
        generate(api, quiz)


def test_reasoning_that_was_cut_short_is_counted_as_no_answer(api):
    api.reply = lambda prompt, attempt: "<think>The ferry leaves at six, so"
    result = generate(api, "sample_dialogs")
    assert (result.f1, result.invalid) == (0, 13)


def test_no_request_is_wasted_on_a_refusal_or_a_finished_evaluation(api):
    with pytest.raises(mcqa_kit.UsageError, match="abstaining"):
        generate(api, "sample_dialogs", always_answer=True)
    assert not api.asked
    first = generate(api, "sample_dialogs", predicted_history=True)
    api.asked.clear()
    again = generate(api, "sample_dialogs", predicted_history=True)
    assert (again.signature, api.asked) == (first.signature, {})
    assert "-predicted" in again.signature


def test_a_run_on_single_questions_shows_the_history_of_a_dialog(api, layouts):
    run = generate(api, "as_squad2").run
    assert "shown-history:1000-gold" in mcqa_kit.evaluate(run, "sample_dialogs").signature
    assert max(prompt.count("Q: ") for prompt in api.asked) > 1


def test_a_strangers_run_sends_nothing_to_its_address(api, quiz, monkeypatch, tmp_path):
    run = generate(api, quiz).run
    api.asked.clear()
    monkeypatch.setenv("MCQA_KIT_CACHE", str(tmp_path / "another user"))
    with pytest.raises(mcqa_kit.UsageError, match="have not named"):
        mcqa_kit.evaluate(run, "sample")
    assert not api.asked
    generate(api, quiz)
    assert mcqa_kit.evaluate(run, "sample").n == 120
