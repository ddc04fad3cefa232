import re
from collections.abc import Mapping
from typing import Any

from mcqa_kit.plugins import Converter, Download, HubCopy, Prompt, Question, Record, label_position
from mcqa_kit.plugins.citation import cite

# These have no address: they only let the files that users already hold be recognised.
_KNOWN_FILES = (
    Download(
        "hellaswag_train.jsonl",
        ("train",),
        sha256="dae5e69249868cb9fe4e23ff925c60b66169564cfb7072d793cd7356a2b69f8d",
    ),
    Download(
        "hellaswag_val.jsonl",
        ("validation",),
        sha256="0aa3b88843990f3f10a97b9575c94d7b71fb2205240ba04ae4884d9e9c992588",
    ),
    Download(
        "hellaswag_test.jsonl",
        ("test",),
        sha256="da082b00543e422b8d25394614d102944586986def4de5cd1bd36d86bcb76261",
    ),
)


def read(record: Record) -> Question:
    return Question(
        record.take("endings", "ending_options"),
        context=record.take("ctx_a", "ctx"),
        question=record.take("ctx_b", default=""),
        label=label_position(record.take("label", default=None), range(4)),
        source_id=record.take("ind", "id", default=None),
        # The source's own field of this name is the video or the article.
        group_id=record.take("source_id", default=None),
    )


def clean(text: str) -> str:
    """Without wikiHow's markup."""
    return re.sub(r"\[.*?\]", "", text.strip().replace(" [title]", ". ")).replace("  ", " ")


def ask(row: Mapping[str, Any]) -> str:
    return clean(
        f"{row.get('activity_label', '')}: {row['context']} {row['question'].capitalize()}"
    )


CONVERTER = Converter(
    name="hellaswag",
    summary="The ending of a caption or a how-to text; 4 choices",
    licence="see the authors' Hub repository",
    citation=cite(
        "Zellers et al., ACL 2019",
        {
            "author": "Rowan Zellers and Ari Holtzman and Yonatan Bisk and Ali Farhadi and "
            "Yejin Choi",
            "title": "HellaSwag: Can a Machine Really Finish Your Sentence?",
            "booktitle": "Proceedings of the 57th Annual Meeting of the Association for "
            "Computational Linguistics",
            "year": "2019",
        },
    ),
    files={
        "train": ("hellaswag_train.jsonl", "train.jsonl"),
        "validation": ("hellaswag_val.jsonl", "valid.jsonl"),
        "test": ("hellaswag_test.jsonl",),
    },
    rows={"train": 39905, "validation": 10042, "test": 10003},
    hidden=("test",),
    labels="0123",
    downloads=_KNOWN_FILES,
    hub=HubCopy("Rowan/hellaswag", "218ec52e09a7e7462a5400043bb9a69a41d06b76"),
    note="The authors' GitHub repository has been blocked since 2026-09-14, after a copyright "
    "notice about its wikiHow text. The only download is the authors' own Hub repository. If they "
    "withdraw it, convert files that you hold with --from.",
    in_paper=True,
    read=read,
    prompt=Prompt(ask, clean),
)
