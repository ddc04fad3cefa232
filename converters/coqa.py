from mcqa_kit.plugins import Converter, Download, Prompt
from mcqa_kit.plugins.citation import cite

_FOLDERS = (
    "https://nlp.stanford.edu/data/coqa",
    "https://downloads.cs.stanford.edu/nlp/data/coqa",
)
_DOWNLOADS = (
    Download(
        "coqa-train-v1.0.json",
        ("train",),
        _FOLDERS,
        49001836,
        "b0fdb2bc1bd38dd3ca2ce5fa2ac3e02c6288ac914f241ac409a655ffb6619fa6",
    ),
    Download(
        "coqa-dev-v1.0.json",
        ("validation",),
        _FOLDERS,
        9090845,
        "dfa367a9733ce53222918d0231d9b3bedc2b8ee831a2845f62dfc70701f2540a",
    ),
)

CONVERTER = Converter(
    name="coqa",
    summary="Dialogs about a story, with freely written answers",
    licence="by domain: CC BY-SA 4.0, MSR-LA, RACE's terms, Apache",
    citation=cite(
        "Reddy et al., TACL 2019",
        {
            "author": "Siva Reddy and Danqi Chen and Christopher D. Manning",
            "title": "CoQA: A Conversational Question Answering Challenge",
            "journal": "Transactions of the Association for Computational Linguistics",
            "volume": "7",
            "year": "2019",
        },
    ),
    files={download.splits[0]: (download.name,) for download in _DOWNLOADS},
    rows={"train": 108647, "validation": 7983},
    downloads=_DOWNLOADS,
    note="The Hub copy is never used: it lacks the ids and the further answers that scoring needs.",
    layout="coqa",
    prompt=Prompt("{context}\n\n{history}Q: {question}\n\nA:"),
)
