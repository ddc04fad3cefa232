from mcqa_kit.plugins import Converter, Download, HubCopy
from mcqa_kit.plugins.citation import cite

from ._ai2 import read_lettered

PAPER = {
    "author": "Tushar Khot and Peter Clark and Michal Guerquin and Peter Jansen and "
    "Ashish Sabharwal",
    "title": "QASC: A Dataset for Question Answering via Sentence Composition",
    "booktitle": "Proceedings of the Thirty-Fourth AAAI Conference on Artificial Intelligence",
    "year": "2020",
}
CONVERTER = Converter(
    name="qasc",
    summary="Science questions that join two facts; 8 choices",
    licence="CC BY 4.0",
    citation=cite(
        "Khot et al., AAAI 2020",
        PAPER,
    ),
    files={"train": ("train.jsonl",), "validation": ("dev.jsonl",), "test": ("test.jsonl",)},
    rows={"train": 8134, "validation": 926, "test": 920},
    hidden=("test",),
    labels="ABCDEFGH",
    submits_ids=True,
    downloads=(
        Download(
            "qasc_dataset.tar.gz",
            ("train", "validation", "test"),
            (
                "https://ai2-public-datasets.s3.amazonaws.com/qasc",
                "http://data.allenai.org/downloads/qasc",
            ),
            1616514,
            "a7b3f2244f768974c609fd621346c931a72715609f171cb5544fc1da2a2ad55c",
        ),
    ),
    hub=HubCopy("allenai/qasc", "a34ba204eb9a33b919c10cc08f4f1c8dae5ec070"),
    note="The facts give the answer away, so they are in meta and no model sees them.",
    in_paper=True,
    read=read_lettered,
)
