"""The options of a training run, which the command line, the library and the saved run all use."""

from dataclasses import dataclass, field, fields
from typing import Any, Literal

CHOICE_METHODS = {"score": "Score", "team": "TEAM"}
READER_METHODS = {"reader": "the reader", "bidaf": "BiDAF++"}
METHOD_NAMES = CHOICE_METHODS | READER_METHODS

#: `setting` shapes the model, `team` shapes TEAM's alone and `span` a reader's, `data` picks rows,
#: and `place` is resolved or has no bearing on the result.
Role = Literal["setting", "team", "span", "data", "place"]

PRESETS: dict[str, dict[str, Any]] = {
    "paper": {
        "model": "microsoft/deberta-v3-large",
        "lr": 1e-6,
        "epochs": 5,
        "batch_size": 8,
        "max_length": 512,
        "weight_decay": 0.005,
        "team_bias": "zero",
    }
}
PAPER_MODELS = ("microsoft/deberta-v3-large", "FacebookAI/roberta-large")
LORA_LR, BIDAF_LR = 2e-4, 1e-3
USUAL_HISTORY, MOST_HISTORY = 2, 16


def _option(default: Any, role: Role, help: str, **bounds: float) -> Any:
    return field(default=default, metadata={"role": role, "help": help, "bounds": bounds})


@dataclass(frozen=True, kw_only=True)
class TrainOptions:
    """Every keyword that `train`, `study` and `transfer` take for training.

    >>> TrainOptions().model
    'FacebookAI/roberta-base'
    """

    config: str | None = _option(None, "place", "A TOML, YAML or JSON file with these options.")
    preset: Literal["paper"] | None = _option(None, "place", "The TEAM authors' settings.")
    model: str = _option("FacebookAI/roberta-base", "setting", "A Hub name or a folder.")
    init: str | None = _option(None, "place", "Start from this run's model.")
    epochs: int = _option(3, "setting", "Passes over the training rows.", ge=1)
    lr: float = _option(
        2e-5,
        "setting",
        f"The peak learning rate; {LORA_LR} with --lora, {BIDAF_LR} for bidaf.",
        gt=0,
        le=1e6,
    )
    lr_search: str | None = _option(
        None, "setting", "Rates such as 1e-5,3e-5, tried for each method on a part of train."
    )
    batch_size: int = _option(16, "setting", "Questions in a step, over all processes.", ge=1)
    max_length: int = _option(
        512, "setting", "Tokens in a sequence, at most the model's limit.", ge=8
    )
    warmup: float = _option(0.06, "setting", "The share of steps with a rising rate.", ge=0, lt=1)
    weight_decay: float = _option(0.01, "setting", "AdamW's decay of weight matrices.", ge=0, le=1)
    dropout: float | None = _option(None, "setting", "In the place of the model's own.", ge=0, lt=1)
    lora: int | None = _option(None, "setting", "Train only adapters of this rank.", ge=1)
    keep: Literal["last", "best"] = _option(
        "last", "setting", "Keep the last epoch, or the one that validates best."
    )
    patience: int | None = _option(
        None, "setting", "Stop after this many epochs without a gain, and keep the best.", ge=1
    )
    seed: int = _option(
        1, "setting", "Fixes the head's start, the order of rows, and dropout.", ge=0, lt=2**32
    )
    data_seed: int = _option(
        0, "setting", "Fixes samples, hold-outs, folds and the breaking of ties.", ge=0, lt=2**32
    )
    limit: int | None = _option(None, "data", "Train on a seeded sample of this many.", ge=1)
    eval_limit: int | None = _option(
        None, "data", "Evaluate on a seeded sample of this many.", ge=1
    )
    train_split: str = _option("train", "data", "The split to train on.")
    eval_split: str | None = _option(None, "data", "The split to evaluate on, if not validation.")
    holdout: float | None = _option(
        None, "data", "Evaluate on this share of the training split, in whole groups.", gt=0, lt=1
    )
    folds: int | None = _option(None, "data", "Cross-validate the training split by group.", ge=2)
    fold: int | None = _option(None, "data", "Run only this one of the folds, from 1.", ge=1)
    team_bias: Literal["prior", "zero"] = _option(
        "prior", "team", "Start TEAM's bias at the share of true sequences, or at zero."
    )
    team_batches: Literal["shuffled", "questions"] = _option(
        "shuffled", "team", "Shuffle TEAM's sequences, or keep a question's in one step."
    )
    team_rank: Literal["probability", "logit"] = _option(
        "probability", "team", "Rank TEAM's choices by the probability or the raw logit of true."
    )
    history: int | None = _option(
        None,
        "span",
        f"The earlier turns that a reader sees; {USUAL_HISTORY} for dialogs, 0 for SQuAD.",
        ge=0,
        le=MOST_HISTORY,
    )
    overlap: int = _option(128, "span", "The tokens that a reader's windows share.", ge=0)
    rules: str | None = _option(
        None, "span", "coqa, quac or squad2, for a table that does not tell whose rules it follows."
    )
    checkpoint_minutes: float = _option(10.0, "place", "The time between checkpoints.", gt=0)
    checkpoint_steps: int | None = _option(None, "place", "Or the steps between them.", ge=1)
    keep_checkpoints: int = _option(1, "place", "Older checkpoints are deleted.", ge=1)
    report_to: str | None = _option(None, "place", "Loggers, such as tensorboard,wandb.")
    device: str = _option("auto", "place", "auto, cpu, mps, cuda or cuda:N.")
    precision: Literal["auto", "float32", "bfloat16", "float16"] = _option(
        "auto", "place", "That of matrix products. auto is the fastest that the device has."
    )
    engine: Literal["auto", "plain"] = _option(
        "auto", "place", "plain turns all fast paths off, and runs transformers' own code."
    )
    compile: bool = _option(False, "place", "Compile the layers, which pays in long GPU runs.")
    gradient_checkpointing: bool = _option(False, "place", "Recompute activations, to save memory.")
    trust_remote_code: bool = _option(False, "place", "Let the model run its own code.")

    @property
    def rates(self) -> list[float]:
        return sorted({float(rate) for rate in self.lr_search.split(",")}) if self.lr_search else []

    def with_role(self, role: Role) -> dict[str, Any]:
        """Those that are set."""
        named = (each.name for each in fields(self) if each.metadata["role"] == role)
        return {name: getattr(self, name) for name in named if getattr(self, name) is not None}


def kind_for(method: str) -> str:
    """The kind of table that a method learns from."""
    return "choice" if method in CHOICE_METHODS else "span"


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
