"""A small classifier with its questions, beside transformers' plain model. For the device tests."""

import torch
from torch.nn.functional import cross_entropy
from transformers import AutoModelForSequenceClassification

from mcqa_kit.engine.distributed import ProcessGroup
from mcqa_kit.engine.hardware import choose_hardware
from mcqa_kit.engine.options import TrainOptions
from mcqa_kit.engine.step import TrainingStep
from mcqa_kit.engine.trainer import TrainingLoop
from mcqa_kit.methods.score import Score
from mcqa_kit.methods.team import Team

from .random_models import SMALL_FAMILIES, random_rows, save_random_model

EXACT = choose_hardware(precision="float32")


def ragged_rows(count=7):
    """Two to five choices, one of them repeated, and lengths from a few tokens to over sixty."""
    rows = random_rows("commonsense_qa", count, 200)
    for n, row in enumerate(rows):
        row |= {"choices": row["choices"][: 2 + n % 4], "label": n % 2}
    rows[0]["context"] = "w1 w2 w3 " * 15
    rows[2]["choices"][2] = rows[2]["choices"][1]
    return rows


class Setting:
    def __init__(
        self, folder, family="bert", method="score", hardware=EXACT, dropout=0.0, **options
    ):
        kind, settings = SMALL_FAMILIES[family]
        self.folder = save_random_model(folder / family, kind, 300, **settings)
        self.method = Score() if method == "score" else Team(team_batches="questions")
        self.options, self.rows = (
            TrainOptions(dropout=dropout, max_length=128, **options),
            ragged_rows(),
        )
        torch.manual_seed(0)
        self.classifier = self.method.load(self.folder, hardware, self.options)
        self.classifier.prepare_for_training(self.options.compile)
        self.processes = ProcessGroup(hardware)
        self.questions = self.method.build_examples(self.classifier, self.rows).values
        self.encoded = [question.sequences for question in self.questions]
        (self.step,) = self.method.steps([self.questions], None)

    def plain(self):
        self.classifier.save(self.folder + "-saved")
        loaded = AutoModelForSequenceClassification.from_pretrained(self.folder + "-saved")
        return loaded.to(EXACT.device).train()

    def plain_logits(self, model):
        """Each sequence alone, so that there is no padding to get wrong."""
        return [
            torch.cat([model(torch.tensor(s[:1]).long().to(EXACT.device)).logits for s in each])
            for each in self.encoded
        ]

    def plain_loss(self, model):
        pairs = list(zip(self.plain_logits(model), self.questions, strict=True))
        if len(self.method.labels) == 1:
            return -torch.stack([x[:, 0].log_softmax(0)[q.target] for x, q in pairs]).mean()
        truths = [int(n == q.target) for x, q in pairs for n in range(len(x))]
        return cross_entropy(
            torch.cat([x for x, _ in pairs]), torch.tensor(truths).to(EXACT.device)
        )

    def gradients(self):
        self.classifier.model.train().zero_grad()
        loss = TrainingStep(self.classifier, self.method, self.options, self.processes).gradients(
            self.step, 5
        )
        return loss, {name: w.grad for name, w in self.classifier.model.named_parameters()}

    def fit(self, **others):
        return TrainingLoop(
            self.classifier, self.method, self.options, self.questions, self.processes, **others
        ).run("")

    def scores(self):
        found = self.method.predict(self.classifier, self.rows).values
        return torch.tensor([score for each in found for score in each])


def close(found, expected, tolerance=2e-5):
    torch.testing.assert_close(found, expected, atol=tolerance, rtol=1e-3)


def distance(found, expected):
    """Between two models' gradients, as a share of their length."""
    first, second = (torch.cat([each[n].flatten() for n in expected]) for each in (found, expected))
    return float((first - second).norm() / second.norm())
