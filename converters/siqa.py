from mcqa_kit.plugins import Converter, Download, HubCopy, Prompt, Question, Record, label_position
from mcqa_kit.plugins.citation import cite

from ._ai2 import archive_folders


def read(record: Record) -> Question:
    lettered = label_position(record.take("correct", default=None), "ABC")
    numbered = label_position(record.take("label", default=None), (1, 2, 3))
    return Question(
        [record.take(f"answer{letter}") for letter in "ABC"],
        record.take("question"),
        record.take("context"),
        label=lettered if numbered is None else numbered,
    )


CONVERTER = Converter(
    name="siqa",
    aliases=("social_iqa", "social_i_qa"),
    summary="Motives and reactions in social situations; 3 choices",
    licence="CC BY 4.0",
    citation=cite(
        "Sap et al., EMNLP 2019",
        {
            "author": "Maarten Sap and Hannah Rashkin and Derek Chen and Ronan {Le Bras} and "
            "Yejin Choi",
            "title": "Social IQa: Commonsense Reasoning about Social Interactions",
            "booktitle": "Proceedings of the 2019 Conference on Empirical Methods in Natural "
            "Language Processing and the 9th International Joint Conference on Natural Language "
            "Processing (EMNLP-IJCNLP)",
            "year": "2019",
        },
    ),
    files={
        "train": ("train.jsonl", "socialIQa_v1.4_trn.jsonl"),
        "validation": ("dev.jsonl", "socialIQa_v1.4_dev.jsonl"),
        "test": ("socialIQa_v1.4_tst.jsonl",),
    },
    rows={"train": 33410, "validation": 1954, "test": 2224},
    labels="123",
    downloads=(
        Download(
            "socialiqa-train-dev.zip",
            ("train", "validation"),
            archive_folders("socialiqa"),
            2198056,
            "ee073914a0fc33265cfbcfc50ec20df9b2e07809c3f420f599138d1f394ef5c3",
        ),
        Download(
            "socialIQa_v1.4.tgz",
            ("test",),
            ("https://maartensap.com/social-iqa/data",),
            2391426,
            "99a399d50f1a996388e94ab435ba0ceadc6b8ad9d90e6420358c962a4850d217",
            firm=False,
        ),
    ),
    hub=HubCopy(
        "lighteval/siqa", "54c6a1f8cb6daf4f5abf24a601852612fb35eb25", ("train", "validation")
    ),
    in_paper=True,
    read=read,
    prompt=Prompt("Q: {context} {question}\nA:"),
)
