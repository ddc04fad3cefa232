from mcqa_kit.plugins import Converter, Download, HubCopy
from mcqa_kit.plugins.citation import cite

from ._ai2 import read_lettered

# The bucket's name is so spelled.
_FOLDERS = ("https://s3.amazonaws.com/commensenseqa",)
_DOWNLOADS = (
    Download(
        "train_rand_split.jsonl",
        ("train",),
        _FOLDERS,
        3785890,
        "58ffa3c8472410e24b8c43f423d89c8a003d8284698a6ed7874355dedd09a2fb",
    ),
    Download(
        "dev_rand_split.jsonl",
        ("validation",),
        _FOLDERS,
        471653,
        "3210497fdaae614ac085d9eb873dd7f4d49b6f965a93adadc803e1229fd8a02a",
    ),
    Download(
        "test_rand_split_no_answers.jsonl",
        ("test",),
        _FOLDERS,
        423148,
        "b426896d71a9cd064cf01cfaf6e920817c51701ef66028883ac1af2e73ad5f29",
    ),
)

CONVERTER = Converter(
    name="commonsense_qa",
    aliases=("csqa",),
    summary="Common-sense questions about a concept; 5 choices",
    licence="MIT",
    citation=cite(
        "Talmor et al., NAACL 2019",
        {
            "author": "Alon Talmor and Jonathan Herzig and Nicholas Lourie and Jonathan Berant",
            "title": "CommonsenseQA: A Question Answering Challenge Targeting Commonsense "
            "Knowledge",
            "booktitle": "Proceedings of the 2019 Conference of the North American Chapter of the "
            "Association for Computational Linguistics: Human Language Technologies, Volume 1 "
            "(Long and Short Papers)",
            "year": "2019",
        },
    ),
    files={download.splits[0]: (download.name,) for download in _DOWNLOADS},
    rows={"train": 9741, "validation": 1221, "test": 1140},
    hidden=("test",),
    labels="ABCDE",
    submits_ids=True,
    downloads=_DOWNLOADS,
    hub=HubCopy("tau/commonsense_qa", "94630fe30dad47192a8546eb75f094926d47e155"),
    in_paper=True,
    read=read_lettered,
)
