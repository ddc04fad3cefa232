from mcqa_kit.plugins import Converter, Download, HubCopy
from mcqa_kit.plugins.citation import cite

_FOLDERS = ("https://s3.amazonaws.com/my89public/quac",)
_DOWNLOADS = (
    Download(
        "train_v0.2.json",
        ("train",),
        _FOLDERS,
        68114819,
        "ff5cca5a2e4b4d1cb5b5ced68b9fce88394ef6d93117426d6d4baafbcc05c56a",
    ),
    Download(
        "val_v0.2.json",
        ("validation",),
        _FOLDERS,
        8929167,
        "09e622916280ba04c9352acb1bc5bbe80f11a2598f6f34e934c51d9e6570f378",
    ),
)

CONVERTER = Converter(
    name="quac",
    summary="Dialogs about a Wikipedia section that the asker cannot see",
    licence="CC BY-SA 4.0",
    citation=cite(
        "Choi et al., EMNLP 2018",
        {
            "author": "Eunsol Choi and He He and Mohit Iyyer and Mark Yatskar and {Wen-tau} Yih "
            "and Yejin Choi and Percy Liang and Luke Zettlemoyer",
            "title": "QuAC: Question Answering in Context",
            "booktitle": "Proceedings of the 2018 Conference on Empirical Methods in Natural "
            "Language Processing",
            "year": "2018",
        },
    ),
    files={download.splits[0]: (download.name,) for download in _DOWNLOADS},
    rows={"train": 83568, "validation": 7354},
    downloads=_DOWNLOADS,
    hub=HubCopy(
        "allenai/quac", "768addbf2099da8efabd67d3a669f6483b813c1b", ("train", "validation")
    ),
    note="The Hub copy's texts have been stripped of outer whitespace.",
    layout="quac",
)
