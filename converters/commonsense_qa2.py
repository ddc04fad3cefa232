from mcqa_kit.plugins import Converter, Download, Question, Record, label_position
from mcqa_kit.plugins.citation import cite

_CHOICES = ["no", "yes"]
_COMMIT = "3f57a4a6a1d51fe6a9b462b59be67c08d41fdc39"
_FOLDERS = (f"https://raw.githubusercontent.com/allenai/csqa2/{_COMMIT}/dataset",)
_DOWNLOADS = (
    Download(
        "CSQA2_train.json.gz",
        ("train",),
        _FOLDERS,
        614169,
        "cdaccded500ea4093ee88ee28d9f61f2b210ee09c6b996d1242d66aeac0b3b32",
    ),
    Download(
        "CSQA2_dev.json.gz",
        ("validation",),
        _FOLDERS,
        169868,
        "2804671317521bb79784037482b7e84e891c707f6ac369607209059b3df3b884",
    ),
    Download(
        "CSQA2_test_no_answers.json.gz",
        ("test",),
        _FOLDERS,
        159685,
        "0c5b41de67ac538b246cf9b6afbed01f60d2bbd07323ff3ed8740c8ce38d31f4",
    ),
)


def read(record: Record) -> Question:
    return Question(
        _CHOICES,
        record.take("question"),
        label=label_position(record.take("answer", default=None), _CHOICES),
        source_id=record.take("id", default=None),
    )


CONVERTER = Converter(
    name="commonsense_qa2",
    aliases=("csqa2",),
    summary="Common-sense claims and questions; no or yes",
    licence="CC BY 4.0",
    citation=cite(
        "Talmor et al., NeurIPS Datasets and Benchmarks 2021",
        {
            "author": "Alon Talmor and Ori Yoran and Ronan {Le Bras} and Chandra Bhagavatula "
            "and Yoav Goldberg and Yejin Choi and Jonathan Berant",
            "title": "CommonsenseQA 2.0: Exposing the Limits of AI through Gamification",
            "booktitle": "Thirty-fifth Conference on Neural Information Processing Systems "
            "Datasets and Benchmarks Track",
            "year": "2021",
        },
    ),
    files={download.splits[0]: (download.name,) for download in _DOWNLOADS},
    rows={"train": 9264, "validation": 2541, "test": 2473},
    hidden=("test",),
    labels=_CHOICES,
    downloads=_DOWNLOADS,
    note="The choices are always no and yes, so their similarity says nothing about a question.",
    in_paper=True,
    read=read,
)
