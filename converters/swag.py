from mcqa_kit.plugins import Converter, Download, HubCopy, Prompt, Question, Record, label_position
from mcqa_kit.plugins.citation import cite

_ENDINGS = ("ending0", "ending1", "ending2", "ending3")
_COMMIT = "0613674cca3612664c3a77a7d26a888ca7d3b127"
_FOLDERS = (f"https://raw.githubusercontent.com/rowanz/swagaf/{_COMMIT}/data",)
_DOWNLOADS = (
    Download(
        "train.csv",
        ("train",),
        _FOLDERS,
        28243333,
        "5748b51126ac255c5a6f26e1ba473b51116d6c822aeb25e63ecba282c9d0e610",
    ),
    Download(
        "val.csv",
        ("validation",),
        _FOLDERS,
        7893588,
        "c0497b2cd7f3e6b7df995524b1853f62285d60d110d659b19545ca80b2903234",
    ),
    Download(
        "test.csv",
        ("test",),
        _FOLDERS,
        7817885,
        "a689a1a4e892a65ca625c1f0fcf77bcce004b59ad1caeb134ca5ec080a711cb6",
    ),
)


def read(record: Record) -> Question:
    return Question(
        [record.take(ending) for ending in _ENDINGS],
        question=record.take("sent2"),
        context=record.take("sent1"),
        label=label_position(record.take("label", default=None), range(4)),
        group_id=record.take("video-id", default=None),
    )


CONVERTER = Converter(
    name="swag",
    summary="The next event in a video's caption; 4 choices",
    licence="MIT (the repository)",
    citation=cite(
        "Zellers et al., EMNLP 2018",
        {
            "author": "Rowan Zellers and Yonatan Bisk and Roy Schwartz and Yejin Choi",
            "title": "SWAG: A Large-Scale Adversarial Dataset for Grounded Commonsense Inference",
            "booktitle": "Proceedings of the 2018 Conference on Empirical Methods in Natural "
            "Language Processing",
            "year": "2018",
        },
    ),
    files={download.splits[0]: (download.name,) for download in _DOWNLOADS},
    rows={"train": 73546, "validation": 20006, "test": 20005},
    hidden=("test",),
    labels="0123",
    submission_header="pred",
    downloads=_DOWNLOADS,
    hub=HubCopy("allenai/swag", "dc48148372b3853a9c7bae7bb06c161b46d8364a", folder="regular"),
    header=("sent1", "sent2", *_ENDINGS),
    in_paper=True,
    read=read,
    prompt=Prompt("{context} {question}"),
)
