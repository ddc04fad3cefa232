"""A real HTTP server on the loopback address, whose answers each test scripts."""

import hashlib
import json
import threading
import time
from collections import Counter
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


@dataclass
class Answer:
    body: bytes = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    cut_at: int | None = None
    tells_length: bool = True
    delay: float = 0


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.do_GET()

    def do_GET(self):
        path = self.path.partition("?")[0]
        answers = self.server.answers.get(path, [Answer(status=404)])
        answer = answers[min(self.server.requests[path], len(answers) - 1)]
        self.server.requests[path] += 1
        time.sleep(answer.delay)
        self.send_response(answer.status)
        length = {"Content-Length": len(answer.body)} if answer.tells_length else {}
        for name, value in (answer.headers | length).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(answer.body[: answer.cut_at])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server():
    """`answers[path]` are given in turn, and the last is repeated."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.answers, running.requests = {}, Counter()
        running.url = f"http://127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()


@pytest.fixture
def hub(server, monkeypatch):
    """Publishes a dataset's files on the server, as the Hub's API has them. Gives the commit."""
    monkeypatch.setenv("HF_ENDPOINT", server.url)

    def publish(repo, files):
        commit, hashes = "a" * 40, {name: hashlib.sha1(files[name]).hexdigest() for name in files}
        facts = {"id": repo, "sha": commit, "siblings": [{"rfilename": name} for name in files]}
        tree = [{"type": "file", "path": n, "size": len(files[n]), "oid": hashes[n]} for n in files]
        pages = dict.fromkeys(("", "/revision/main", f"/revision/{commit}"), facts)
        for path, value in (pages | {f"/tree/{commit}": tree}).items():
            server.answers[f"/api/datasets/{repo}{path}"] = [Answer(json.dumps(value).encode())]
        for name, content in files.items():
            headers = {"X-Repo-Commit": commit, "ETag": f'"{hashes[name]}"'}
            answer = Answer(content, headers=headers)
            server.answers[f"/datasets/{repo}/resolve/{commit}/{name}"] = [answer]
        return commit

    return publish
