from mcqa_kit.plugins import Converter, Download
from mcqa_kit.plugins.citation import cite

from ._cicero import FILES, LICENCE, REPOSITORY, read

_FOLDERS = (f"{REPOSITORY}/v2/data",)

CONVERTER = Converter(
    name="cicero_v2",
    summary="Inferences about an utterance in a dialogue; 4 choices",
    licence=LICENCE,
    citation=cite(
        "Shen et al., 2022 (arXiv 2210.02890)",
        {
            "author": "Siqi Shen and Deepanway Ghosal and Navonil Majumder and Henry Lim and "
            "Rada Mihalcea and Soujanya Poria",
            "title": "Multiview Contextual Commonsense Inference: A New Dataset and Task",
            "journal": "arXiv preprint arXiv:2210.02890",
            "year": "2022",
        },
    ),
    files=FILES,
    rows={"validation": 2806, "test": 4145},
    downloads=(
        Download(
            "train.json", ("train",), _FOLDERS, git_blob="fb220a7cd03304ac06c24296cedba50c1b617193"
        ),
        Download(
            "val.json",
            ("validation",),
            _FOLDERS,
            1299206,
            "a04c924b825c91c5449a1b32404eb3df120e34d3c8e34adca107159ab51d353f",
        ),
        Download(
            "test.json",
            ("test",),
            _FOLDERS,
            1742768,
            "cd69639c6658e6858928d23255f19e52b51aa934f3b37b99f78e0ea1ab646889",
        ),
    ),
    several_answers="expand",
    note="Each correct answer gives a row. Most rows repeat a wrong answer, unless --no-repeats.",
    in_paper=True,
    read=read,
)
