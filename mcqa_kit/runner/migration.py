"""Reads run format 1, which release 0.1.0 wrote, as the current format. No file is changed."""

import re
from typing import Any

import msgspec

from ..evaluation.choices import is_near_chance
from ..notices import Notice
from .record import FORMAT, Setup

Stored = dict[str, Any]

_METHODS: dict[str, Stored] = {
    "score": {"title": "Score", "kind": "choice"},
    "team": {"title": "TEAM", "kind": "choice"},
    "reader": {"title": "Reader", "kind": "span"},
    "bidaf": {"title": "BiDAF++", "kind": "span", "defaults": {"lr": 1e-3}},
}
#: Format 1 stored these notices as sentences.
_NOTICES = {
    "unlabelled": r"(?P<count>[\d,]+) questions have no answers",
    "no_yes_no_head": r"It has not learned yes and no",
    "mostly_abstained": r"It gave no answer to (?P<count>[\d,]+) of (?P<total>[\d,]+)",
}


def migrate_run(run: Stored) -> Stored:
    setup = run["setup"] | _METHODS[run["setup"]["method"]]
    setup["model_name"] = setup["settings"]["model"].rpartition("@")[0]
    for role in ("train", "validation"):
        setup[role] = list(map(_selection, setup[role]))
    if setup["kind"] == "span":
        setup["method_settings"].setdefault("no_answer", None)
    return run | {"format": FORMAT, "setup": setup}


def migrate_evaluation(stored: Stored, setup: Setup) -> Stored:
    options = re.findall(r"--([\w-]+) ?([^-\s]\S*)?", stored["variant"])
    notices = [
        Notice(code, {name: int(n.replace(",", "")) for name, n in found.groupdict().items()})
        for sentence in stored.get("remarks", ())
        for code, pattern in _NOTICES.items()
        if (found := re.match(pattern, sentence))
    ]
    return stored | {
        "title": setup.title,
        "setup_fields": setup.signature_fields,
        "train": list(map(_selection, stored["train"])),
        "data": _selection(stored["data"]),
        "variant": {name.replace("-", "_"): value or True for name, value in options},
        "own_notices": msgspec.to_builtins(notices),
        # Format 1 went by the spread of the scores alone.
        "collapsed": stored.get("collapsed", False)
        and is_near_chance(stored["accuracy"], stored["chance"], stored["n"]),
    }


def _selection(stored: Stored) -> Stored:
    return stored | {"sampling": re.findall(r"([^,=]+)=([^,]*)", stored["drawn"])}
