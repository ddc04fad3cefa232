from mcqa_kit.plugins import Converter, Download, HubCopy, Question, Record, label_position
from mcqa_kit.plugins.citation import cite

_ANSWERS = ("answer0", "answer1", "answer2", "answer3")
_COMMIT = "b6eb99cca4e2a51dd28a9a6f562534872d851639"
_FOLDERS = (f"https://raw.githubusercontent.com/wilburOne/cosmosqa/{_COMMIT}/data",)


def read(record: Record) -> Question:
    return Question(
        [record.take(answer) for answer in _ANSWERS],
        record.take("question"),
        record.take("context"),
        label=label_position(record.take("label", default=None), range(4)),
        source_id=record.take("id", default=None),
    )


CONVERTER = Converter(
    name="cosmosqa",
    aliases=("cosmos_qa",),
    summary="Reading between the lines of a blog post; 4 choices",
    licence="CC BY 4.0",
    citation=cite(
        "Huang et al., EMNLP 2019",
        {
            "author": "Lifu Huang and Ronan {Le Bras} and Chandra Bhagavatula and Yejin Choi",
            "title": "Cosmos QA: Machine Reading Comprehension with Contextual Commonsense "
            "Reasoning",
            "booktitle": "Proceedings of the 2019 Conference on Empirical Methods in Natural "
            "Language Processing and the 9th International Joint Conference on Natural Language "
            "Processing (EMNLP-IJCNLP)",
            "year": "2019",
        },
    ),
    files={
        "train": ("train.csv", "train.jsonl"),
        "validation": ("valid.csv", "valid.jsonl"),
        "test": ("test.jsonl",),
    },
    rows={"train": 25262, "validation": 2985, "test": 6963},
    hidden=("test",),
    labels="0123",
    downloads=(
        Download(
            "train.csv",
            ("train",),
            _FOLDERS,
            16660449,
            "d8d5ca1f9f6534b6530550718591af89372d976a8fc419360fab4158dee4d0b2",
        ),
        Download(
            "valid.csv",
            ("validation",),
            _FOLDERS,
            2128345,
            "a6a94fc1463ca82bb10f98ef68ed535405e6f5c36e044ff8e136b5c19dea63f3",
        ),
        Download(
            "test.jsonl",
            ("test",),
            _FOLDERS,
            5610681,
            "70005196dc2588b95de34f1657b25e2c1a4810cfe55b5bb0c0e15580c37b3ed0",
        ),
    ),
    hub=HubCopy("allenai/cosmos_qa", "ed50fe83db62b355759053b1cd5eef344ee371e0"),
    header=("context", "question", *_ANSWERS),
    in_paper=True,
    read=read,
)
