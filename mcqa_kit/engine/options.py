"""The options of a training run, which the command line, the library and the saved run all use."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal

#: A `setting` shapes any result, and `training` only a trained one. `data` selects rows, and
#: `runtime` is resolved or has no bearing on the result.
Role = Literal["setting", "training", "data", "runtime"]

PRESETS: dict[str, dict[str, Any]] = {
    "paper": {
        "model": "microsoft/deberta-v3-large",
        "lr": 1e-6,
        "epochs": 5,
        "batch_size": 8,
        "max_length": 512,
        "weight_decay": 0.005,
    }
}
PAPER_MODELS = ("microsoft/deberta-v3-large", "FacebookAI/roberta-large")
LORA_LR = 2e-4


def option(default: Any, help: str, role: Role = "setting", **bounds: float) -> Any:
    """An option for the command line, Python and config files. The bounds are ge, gt, le and lt."""
    return field(default=default, metadata={"role": role, "help": help, "bounds": bounds})


@dataclass(frozen=True, kw_only=True)
class TrainOptions:
    """The options that all methods share. `mcqa-kit train --help` also lists each method's own.

    >>> TrainOptions().model
    'FacebookAI/roberta-base'
    """

    config: str | None = option(None, "A TOML, YAML or JSON file with these options.", "runtime")
    preset: Literal["paper"] | None = option(None, "The TEAM paper's hyperparameters.", "runtime")
    model: str = option("FacebookAI/roberta-base", "A Hub name or a folder.")
    init: str | None = option(None, "Start from this run's model.", "runtime")
    epochs: int = option(3, "The number of training epochs.", "training", ge=1)
    lr: float = option(
        2e-5, f"The peak learning rate; {LORA_LR} with --lora.", "training", gt=0, le=1e6
    )
    lr_search: str | None = option(
        None, "Learning rates to tune on a part of train, such as 1e-5,3e-5.", "training"
    )
    batch_size: int = option(16, "Questions in a step, over all processes.", "training", ge=1)
    max_length: int = option(512, "Truncate sequences to this many tokens.", ge=8)
    warmup: float = option(0.06, "The share of steps for warm-up.", "training", ge=0, lt=1)
    weight_decay: float = option(0.01, "AdamW's weight decay.", "training", ge=0, le=1)
    dropout: float | None = option(None, "Overrides the model's dropout.", "training", ge=0, lt=1)
    lora: int | None = option(None, "Train only LoRA adapters of this rank.", "training", ge=1)
    quantize: Literal["4bit"] | None = option(
        None, "With --lora, hold the frozen weights in 4 bits (QLoRA).", "training"
    )
    save: Literal["merged", "adapter"] | None = option(
        None, "With --lora, save the merged model (the default) or the adapter alone.", "training"
    )
    keep: Literal["last", "best"] = option(
        "last", "Keep the last epoch, or the best one on validation.", "training"
    )
    patience: int | None = option(
        None, "Stop early after this many epochs without a gain.", "training", ge=1
    )
    seed: int = option(
        1, "Seeds the classifier's initial weights, the shuffling and dropout.", ge=0, lt=2**32
    )
    data_seed: int = option(0, "Seeds samples, hold-outs, folds and tie-breaking.", ge=0, lt=2**32)
    limit: int | None = option(None, "Train on a sample of this many questions.", "data", ge=1)
    eval_limit: int | None = option(None, "Evaluate on a sample of this many.", "data", ge=1)
    train_split: str = option("train", "The split to train on.", "data")
    eval_split: str | None = option(None, "The split to evaluate on, if not validation.", "data")
    holdout: float | None = option(
        None, "Hold out this share of the training split, in whole groups.", "data", gt=0, lt=1
    )
    folds: int | None = option(None, "Cross-validate with this many grouped folds.", "data", ge=2)
    fold: int | None = option(None, "Run only this one of the folds, from 1.", "data", ge=1)
    checkpoint_minutes: float = option(10.0, "The time between checkpoints.", "runtime", gt=0)
    checkpoint_steps: int | None = option(None, "The steps between checkpoints.", "runtime", ge=1)
    keep_checkpoints: int = option(1, "The number of checkpoints to keep.", "runtime", ge=1)
    report_to: str | None = option(None, "Loggers, such as tensorboard,wandb.", "runtime")
    device: str = option("auto", "auto, cpu, mps, cuda or cuda:N.", "runtime")
    precision: Literal["auto", "float32", "bfloat16", "float16"] = option(
        "auto", "The mixed precision. auto is the fastest that the device has.", "runtime"
    )
    engine: Literal["auto", "plain"] = option(
        "auto", "plain turns all fast paths off, and runs transformers' own code.", "runtime"
    )
    compile: bool = option(False, "Use torch.compile, which pays in long GPU runs.", "runtime")
    gradient_checkpointing: bool = option(
        False, "Recompute activations, to save memory.", "runtime"
    )
    trust_remote_code: bool = option(False, "Let the model run its own code.", "runtime")

    @property
    def rates(self) -> list[float]:
        return sorted({float(rate) for rate in self.lr_search.split(",")}) if self.lr_search else []

    def with_role(self, *roles: Role) -> dict[str, Any]:
        """Those that are set."""
        named = (each.name for each in fields(self) if each.metadata["role"] in roles)
        return {name: getattr(self, name) for name in named if getattr(self, name) is not None}


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def as_flags(options: Mapping[str, object]) -> str:
    return " ".join(
        flag(name) + f" {value}" * (value is not True) for name, value in options.items()
    )
