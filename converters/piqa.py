from mcqa_kit.plugins import (
    Converter,
    Download,
    HubCopy,
    Prompt,
    Question,
    Record,
    digest,
    label_position,
)
from mcqa_kit.plugins.citation import cite

from ._ai2 import archive_folders


def read(record: Record) -> Question:
    goal = record.take("goal")
    return Question(
        [record.take("sol1"), record.take("sol2")],
        goal,
        label=label_position(record.take("label", default=None), (0, 1)),
        source_id=record.take("id", default=None),
        group_id=digest(goal),
    )


CONVERTER = Converter(
    name="piqa",
    summary="The way to reach a physical goal; 2 choices",
    licence="AFL 3.0",
    citation=cite(
        "Bisk et al., AAAI 2020",
        {
            "author": "Yonatan Bisk and Rowan Zellers and Ronan {Le Bras} and Jianfeng Gao and "
            "Yejin Choi",
            "title": "PIQA: Reasoning about Physical Commonsense in Natural Language",
            "booktitle": "Proceedings of the Thirty-Fourth AAAI Conference on Artificial "
            "Intelligence",
            "year": "2020",
        },
    ),
    files={
        "train": ("train.jsonl",),
        "validation": ("dev.jsonl", "valid.jsonl"),
        "test": ("tests.jsonl", "test.jsonl"),
    },
    rows={"train": 16113, "validation": 1838, "test": 3084},
    hidden=("test",),
    labels="01",
    downloads=(
        Download(
            "physicaliqa-train-dev.zip",
            ("train", "validation"),
            archive_folders("physicaliqa"),
            1824009,
            "54d32a04f59a7e354396f321723c8d7ec35cc6b08506563d8d1ffcc15ce98ddd",
        ),
        Download(
            "tests.jsonl",
            ("test",),
            ("https://yonatanbisk.com/piqa/data",),
            814616,
            "402f1e2e61347db773e6e5e0a6b24f97396b59f6fd046dcdcbc12f483ac8553b",
        ),
    ),
    hub=HubCopy("baber/piqa", "142f6d7367fd9877f0fb3b5734ea6a545f54cdd1"),
    note="The Hub copy is not the authors' own.",
    in_paper=True,
    read=read,
    prompt=Prompt("{context}\nQuestion: {question}\nAnswer:"),
)
