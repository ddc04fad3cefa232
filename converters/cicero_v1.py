from mcqa_kit.plugins import Converter, Download
from mcqa_kit.plugins.citation import cite

from ._cicero import FILES, LICENCE, REPOSITORY, read

_FOLDERS = (f"{REPOSITORY}/v1/data",)
_GIT_BLOBS = {
    "train": "7eda1d2f94845ae019667e0a954e26162105eb99",
    "validation": "9bb3371658ecba2008fcf1b520dbf1eb56abb71b",
    "test": "a25d034ef1758d8829b09e4a72803fde933191a7",
}

CONVERTER = Converter(
    name="cicero_v1",
    summary="Inferences about an utterance in a dialogue; 5 choices",
    licence=LICENCE,
    citation=cite(
        "Ghosal et al., ACL 2022",
        {
            "author": "Deepanway Ghosal and Siqi Shen and Navonil Majumder and Rada Mihalcea "
            "and Soujanya Poria",
            "title": "CICERO: A Dataset for Contextualized Commonsense Inference in Dialogues",
            "booktitle": "Proceedings of the 60th Annual Meeting of the Association for "
            "Computational Linguistics (Volume 1: Long Papers)",
            "year": "2022",
        },
    ),
    files=FILES,
    downloads=tuple(
        Download(FILES[split][0], (split,), _FOLDERS, git_blob=blob)
        for split, blob in _GIT_BLOBS.items()
    ),
    several_answers="filter",
    note="Only the questions with exactly one correct answer are kept.",
    in_paper=True,
    read=read,
)
