from mcqa_kit.plugins import Converter, Download, HubCopy, Prompt
from mcqa_kit.plugins.citation import cite

_FOLDERS = ("https://rajpurkar.github.io/SQuAD-explorer/dataset",)
_DOWNLOADS = (
    Download(
        "train-v2.0.json",
        ("train",),
        _FOLDERS,
        42123633,
        "68dcfbb971bd3e96d5b46c7177b16c1a4e7d4bdef19fb204502738552dede002",
    ),
    Download(
        "dev-v2.0.json",
        ("validation",),
        _FOLDERS,
        4370528,
        "80a5225e94905956a6446d296ca1093975c4d3b3260f1d6c8f68bc2ab77182d8",
    ),
)

CONVERTER = Converter(
    name="squad2",
    aliases=("squad_v2",),
    mistaken_names={
        "squad": "In other tools squad is SQuAD 1.1. For SQuAD 2.0, use the name squad2. For a "
        "file of SQuAD 1.1, run `mcqa-kit convert FILE --name squad1`."
    },
    summary="Questions about a Wikipedia paragraph, some unanswerable",
    licence="CC BY-SA 4.0",
    citation=cite(
        "Rajpurkar et al., ACL 2018",
        {
            "author": "Pranav Rajpurkar and Robin Jia and Percy Liang",
            "title": "Know What You Don't Know: Unanswerable Questions for SQuAD",
            "booktitle": "Proceedings of the 56th Annual Meeting of the Association for "
            "Computational Linguistics (Volume 2: Short Papers)",
            "year": "2018",
        },
    ),
    files={download.splits[0]: (download.name,) for download in _DOWNLOADS},
    rows={"train": 130319, "validation": 11873},
    downloads=_DOWNLOADS,
    hub=HubCopy(
        "rajpurkar/squad_v2", "3ffb306f725f7d2ce8394bc1873b24868140c412", ("train", "validation")
    ),
    note="The Hub copy has no plausible answers.",
    layout="squad2",
    prompt=Prompt("Title: {title}\n\nBackground: {context}\n\nQuestion: {question}\n\nAnswer:"),
)
