import contextlib
import gzip
import json
import random
import tarfile
import zipfile
from pathlib import Path

import pandas as pd
import pytest
import xlsxwriter
from span_files import story

import mcqa_kit

ROW = {"question": "Why?", "choices": ["a", "b"], "answer": "A"}
LINE = json.dumps(ROW).encode() + b"\n"


def nested(depth):
    return LINE[:-2] + b', "x": ' + b"[" * depth + b"]" * depth + b"}\n"


def zipped(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("train.jsonl", b" " * 2**26)


def tarred(path):
    with Path("train.jsonl").open("wb") as file:
        file.truncate(2**26)
    with tarfile.open(path, "w:gz") as archive:
        archive.add("train.jsonl")


def far_cell(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["question", "A", "B"])
        sheet.write(1_000_000, 16_000, "stray")


def vast(path):
    with path.open("wb") as file:
        file.write(b"[")
        file.truncate(2**30)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.jsonl", LINE + b"x" * (2**24 + 1), "line 2: this has over 16,777,216 characters"),
        (
            "a.csv",
            b'question,A,B\n"' + (b"x" * 999 + b"\n") * 17000,
            "line 2: the row is not valid",
        ),
        ("a.jsonl", json.dumps(ROW | {"choices": list(range(1001))}).encode(), "1,001 choices"),
        ("a.jsonl", nested(101), "nested over 100 deep"),
        ("a.jsonl", nested(10**5), "nested over 100 deep"),
        ("a.json", b"[" + nested(10**5) + b"]", "nested over 100 deep"),
        (
            "a.jsonl.gz",
            lambda p: p.write_bytes(gzip.compress((b" " * 2**16 + b"\n") * 1024)),
            "500 times",
        ),
        ("a.zip", zipped, "500 times"),
        ("a.tar.gz", tarred, "500 times"),
        ("a.xlsx", far_cell, "Delete the stray ones"),
        ("a.json", vast, "over 512 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_input_past_a_limit_is_refused(cli, name, content, cause):
    content(Path(name)) if callable(content) else Path(name).write_bytes(content)
    assert cause in cli(f"convert {name} --name x", status=1).stderr


def test_input_at_the_limits_is_taken():
    Path("a.jsonl").write_bytes(
        nested(99) + json.dumps(ROW | {"choices": list(range(1000))}).encode()
    )
    assert mcqa_kit.convert("a.jsonl", name="x").tables[0].rows == 2


def sound_files():
    frame = pd.DataFrame([ROW] * 3)
    lettered = {"stem": "Why?", "choices": [{"label": k, "text": k * 2} for k in "AB"]}
    asked = {"id": "d_q#0", "question": "Why?", "answers": [{"text": "cat", "answer_start": 2}]}
    frame.to_excel("sound.xlsx", engine="xlsxwriter")
    texts = [
        (".csv", frame.to_csv() + '3,"a ""b""",\'x\',B\n'),
        (".csv", "Why so?,a,b,c,d,A\nHow so?,e,f,g,h,D\n"),
        (".jsonl", frame.to_json(orient="records", lines=True)),
        (".json", json.dumps({"data": [{"question": lettered, "answerKey": "A"}] * 2})),
        (".json", json.dumps({"data": [story("s", "A cat.", [("Why?", ("cat", "A cat"))])]})),
        (
            ".json",
            json.dumps(
                {"data": [{"paragraphs": [{"context": "A cat CANNOTANSWER", "qas": [asked]}]}]}
            ),
        ),
    ]
    packed = [(".parquet", frame.to_parquet()), (".xlsx", Path("sound.xlsx").read_bytes())]
    return (
        [(ending, text.encode()) for ending, text in texts]
        + packed
        + [(".jsonl.gz", gzip.compress(LINE))]
    )


def test_damaged_files_give_a_table_or_a_message_and_never_a_traceback():
    draw, outcomes = random.Random(0), []
    pieces = [
        b"",
        b'"',
        b",",
        b"\n",
        b"[",
        b"]",
        b"{",
        b"}",
        b"\0",
        b"\xff",
        b"null",
        b"-1",
        b"1e999",
    ]
    pieces += [b"[]", b"{}", b'"\\ud800"', b"true", b"9" * 30, b'""', b"\r", "²".encode()]
    for ending, sound in sound_files() * 120:
        content = sound
        for _ in range(draw.randint(1, 2)):
            start = draw.randrange(len(content))
            end = start + draw.choice([0, 1, 5])
            # Every other time a whole JSON value is replaced, so that the file still parses.
            if draw.random() < 0.5 and (colon := content.find(b'": ', start)) > 0:
                text = content[colon + 3 :].decode("latin-1")
                with contextlib.suppress(ValueError):
                    start, end = colon + 3, colon + 3 + json.JSONDecoder().raw_decode(text)[1]
            content = content[:start] + draw.choice(pieces) + content[end:]
        Path(f"a{ending}").write_bytes(content)
        try:
            outcomes.append(bool(mcqa_kit.convert(f"a{ending}", name="x", overwrite=True)))
        except mcqa_kit.McqaError:
            outcomes.append(False)
        assert mcqa_kit.validate(f"a{ending}").failed != outcomes[-1], content
    assert 50 < sum(outcomes) < len(outcomes) - 50
