"""TEAM (Ghosal et al., EMNLP 2022): each choice is classified as true or false on its own."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, ClassVar, Literal

from ..plugins import ClassifierMethod, Example, option
from ..plugins.citation import cite

if TYPE_CHECKING:
    from torch import Generator, Tensor

PAPER = cite(
    "Ghosal, Majumder, Mihalcea and Poria, EMNLP 2022",
    {
        "author": "Deepanway Ghosal and Navonil Majumder and Rada Mihalcea and Soujanya Poria",
        "title": "Two is Better than Many? Binary Classification as an Effective Approach to "
        "Multi-Choice Question Answering",
        "booktitle": "Proceedings of the 2022 Conference on Empirical Methods in Natural Language "
        "Processing",
        "year": "2022",
    },
)


class Team(ClassifierMethod):
    name, title = "team", "TEAM"
    citation = PAPER
    labels = ("false", "true")
    presets: ClassVar = {"paper": {"team_bias": "zero"}}

    team_bias: Literal["prior", "zero"] = option(
        "prior", "Initialize the head's bias to the share of true sequences, or to zero."
    )
    team_batches: Literal["shuffled", "questions"] = option(
        "shuffled", "Shuffle the sequences, or keep a question's in one step."
    )
    team_rank: Literal["probability", "logit"] = option(
        "probability", "Rank the choices by the probability of true, or by its raw logit."
    )

    def initial_bias(self, examples: Sequence[Example]) -> list[float]:
        if self.team_bias == "zero":
            return [0.0, 0.0]
        share = len(examples) / sum(len(question.sequences) for question in examples)
        return [math.log(1 - share), math.log(share)]

    def steps(
        self, batches: list[list[Example]], generator: "Generator"
    ) -> Iterator[list[Example]]:
        import numpy as np
        from torch import randperm

        questions = list(itertools.chain.from_iterable(batches))
        counts = np.array([len(question.sequences) for question in questions])
        owners = np.arange(len(questions)).repeat(counts)
        pool = np.stack([owners, np.arange(len(owners)) - (counts.cumsum() - counts)[owners]], 1)
        if self.team_batches == "shuffled":
            pool = pool[randperm(len(pool), generator=generator).numpy()]
        # Each step keeps the number of sequences that Score's has.
        ends = counts.cumsum()[np.cumsum(list(map(len, batches))) - 1]
        for start, end in itertools.pairwise([0, *ends]):
            yield [
                Example([questions[n].sequences[choice]], int(choice == questions[n].target))
                for n, choice in pool[start:end].tolist()
            ]

    def loss(self, logits: "Tensor", targets: "Tensor") -> "Tensor":
        from torch.nn.functional import cross_entropy

        return cross_entropy(logits[:, 0], targets, reduction="none")

    def scores(self, logits: "Tensor") -> "Tensor":
        # The log-odds rank as the probability does, and do not round to ties near 0 and 1.
        return logits[:, 1] if self.team_rank == "logit" else logits[:, 1] - logits[:, 0]
