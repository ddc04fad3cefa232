from mcqa_kit.plugins import Converter, Download, HubCopy, Prompt, Question, Record, label_position
from mcqa_kit.plugins.citation import cite

from ._ai2 import archive_folders

# A story's id is a UUID, with one more digit for each pair of hypotheses.
_UUID_LENGTH = 36


def read(record: Record) -> Question:
    observations = [record.take("obs1", "observation_1"), record.take("obs2", "observation_2")]
    return Question(
        [record.take("hyp1", "hypothesis_1"), record.take("hyp2", "hypothesis_2")],
        context="\n".join(observations),
        label=label_position(record.take("label", default=None), (1, 2)),
        group_id=record.fields.get("story_id", "")[:_UUID_LENGTH],
    )


CONVERTER = Converter(
    name="abductive_nli",
    aliases=("art",),
    mistaken_names={
        "anli": "In other tools anli is Adversarial NLI, which is no multiple-choice dataset. "
        "For Abductive NLI, use the name abductive_nli."
    },
    summary="What happened between two observations; 2 choices",
    licence="none stated for the data",
    citation=cite(
        "Bhagavatula et al., ICLR 2020",
        {
            "author": "Chandra Bhagavatula and Ronan {Le Bras} and Chaitanya Malaviya and "
            "Keisuke Sakaguchi and Ari Holtzman and Hannah Rashkin and Doug Downey "
            "and {Wen-tau} Yih and Yejin Choi",
            "title": "Abductive Commonsense Reasoning",
            "booktitle": "International Conference on Learning Representations",
            "year": "2020",
        },
    ),
    files={
        "train": ("train.jsonl",),
        "validation": ("dev.jsonl", "valid.jsonl"),
        "test": ("test.jsonl",),
    },
    rows={"train": 169654, "validation": 1532, "test": 3059},
    labels="12",
    downloads=(
        Download(
            "alphanli-train-dev.zip",
            ("train", "validation"),
            archive_folders("alphanli", in_rainbow="anli"),
            5118294,
            "24840b27553e93ec625ae020dbf78d92daeae4be31ebbd469a0c9f6f99ed1c8d",
        ),
        Download(
            "anli.zip",
            ("test",),
            archive_folders("abductive-commonsense-reasoning-iclr2020")[:1],
            5415361,
            "4e00551fd9ee04c92e823a8fe078e017c78b35739b36e8f9f122b4bf8a84b16b",
            firm=False,
        ),
    ),
    hub=HubCopy("allenai/art", "main", ("train", "validation"), folder="anli"),
    note="The context is the two observations, and the question is empty. The Hub copy's revision "
    "is not pinned.",
    in_paper=True,
    read=read,
    prompt=Prompt("{context}\nWhat happened between these two events?\nAnswer:"),
)
