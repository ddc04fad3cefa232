from mcqa_kit.plugins import Converter, Download, LabelError, Question, Record, RecordError
from mcqa_kit.plugins.citation import cite

from .qasc import PAPER

_FOLDERS = ("https://storage.googleapis.com/unifiedqa/data/qasc_with_ir",)
_DOWNLOADS = (
    Download(
        "train.tsv",
        ("train",),
        _FOLDERS,
        14475823,
        "196468b455fef2fffcdef5a1f6a2bc6df515afa4b42beb50f37eb781f3f493b1",
    ),
    Download(
        "dev.tsv",
        ("validation",),
        _FOLDERS,
        1667870,
        "aa525acdf26816ad7338b06e696aa0595f87f5763d34b7e0cbfde2eb99d93960",
    ),
    Download(
        "test.tsv",
        ("test",),
        _FOLDERS,
        1633972,
        "2486f9d6ad885ca1508e05b796e540c121ad1bc718a560ab3cbfebd1bae18b7a",
    ),
)


def read(record: Record) -> Question:
    # The parts are parted by a backslash and the letter n, not by a line break.
    question, rest = _cut(record.take("input"), r"\n (A) ")
    choices = []
    for mark in (*(f" ({letter}) " for letter in "BCDEFGH"), r"\n"):
        choice, rest = _cut(rest, mark)
        choices.append(choice)
    answer, texts = record.take("answer").strip(), [choice.strip() for choice in choices]
    if answer != "-" and answer not in texts:
        raise LabelError(f"the answer {answer!r} is none of the choices")
    label = None if answer == "-" else texts.index(answer)
    return Question(choices, question.removesuffix(" "), context=rest, label=label)


def _cut(text: str, mark: str) -> tuple[str, str]:
    before, found, after = text.partition(mark)
    if not found:
        raise RecordError(f"the first column lacks '{mark.strip()}'")
    return before, after


CONVERTER = Converter(
    name="qasc_ir",
    summary="QASC with retrieved text as context; 8 choices",
    licence="CC BY 4.0",
    citation=cite(
        "Khot et al., AAAI 2020; this variant is UnifiedQA's (Khashabi et al., 2020)",
        PAPER,
        {
            "author": "Daniel Khashabi and Sewon Min and Tushar Khot and Ashish Sabharwal and "
            "Oyvind Tafjord and Peter Clark and Hannaneh Hajishirzi",
            "title": "UnifiedQA: Crossing Format Boundaries with a Single QA System",
            "booktitle": "Findings of the Association for Computational Linguistics: EMNLP 2020",
            "year": "2020",
        },
    ),
    files={download.splits[0]: (download.name,) for download in _DOWNLOADS},
    rows={"train": 8134, "validation": 926, "test": 920},
    hidden=("test",),
    labels="ABCDEFGH",
    downloads=_DOWNLOADS,
    bare_columns=("input", "answer"),
    read=read,
)
