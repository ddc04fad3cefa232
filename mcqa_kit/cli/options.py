"""How a command declares its options, and the options that several commands share."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, get_type_hints

from ..data.options import ConvertOptions
from ..engine.options import TrainOptions
from ..files.names import enumerated
from ..plugins import registry
from ..plugins.method import Method
from ..plugins.metric import EMBEDDING_MODEL, METRICS


@dataclass(frozen=True)
class Option:
    """A keyword of the command's function. One that is not typed keeps the function's default."""

    name: str
    type: Any
    help: str
    required: bool = False
    positional: bool = False
    #: Its spelling, where that is not its name.
    flag: str | None = None
    default: object = None
    #: The section of the help, if it is not a main option.
    topic: str | None = None


@dataclass(frozen=True)
class Command:
    """A shell over the public function of the same name."""

    name: str
    help: str
    #: Turns the function's result into text.
    show: Callable[[Any], str]
    options: Sequence[Option]
    #: Selects the methods whose own options it takes.
    methods: Callable[[type[Method]], bool] | None = None

    def all_options(self) -> list[Option]:
        """Only the command that runs asks for these, since that loads the methods' plug-ins."""
        listed = [
            *self.options,
            _WORKDIR,
            Option("json", bool, "Print one JSON object and nothing else."),
        ]
        chosen = (
            list(filter(self.methods, registry.methods.by_name.values())) if self.methods else []
        )
        for method, name in ((each, name) for each in chosen for name in each.options()):
            if all(each.name != name for each in listed):
                owners = enumerated(each.name for each in chosen if name in each.options())
                listed += [replace(*options_of(method, name), topic=f"Options of {owners}")]
        return listed


#: The sections of a command's help after its main options. The methods' own options follow these.
TOPICS = {
    "Data": "limit eval_limit train_split eval_split holdout folds fold data_seed",
    "Optimization": "warmup weight_decay dropout lora quantize save keep patience lr_search init",
    "Hardware": "device precision engine trust_remote_code compile gradient_checkpointing",
    "Checkpoints and logs": "checkpoint_minutes checkpoint_steps keep_checkpoints report_to",
}


def options_of(owner: Any, *names: str, without: Collection[str] = ()) -> list[Option]:
    """These fields of a dataclass, or all that have a help text."""
    types = get_type_hints(owner)
    topics = {name: topic for topic, listed in TOPICS.items() for name in listed.split()}
    return [
        Option(
            f.name, types[f.name], f.metadata["help"], default=f.default, topic=topics.get(f.name)
        )
        for f in fields(owner)
        if f.metadata and f.name not in without and (f.name in names or not names)
    ]


_WORKDIR = Option("workdir", Path, "The work folder; else MCQA_KIT_WORKDIR, else ./mcqa_work.")
HARDWARE = options_of(TrainOptions, "device", "precision", "engine", "trust_remote_code")
CUSTOM_FILE = [replace(each, topic="Reading your own file") for each in options_of(ConvertOptions)]
DATASET_HELP = "A dataset's name, a table, a folder of tables, or a file."
DATASET = Option("dataset", str, DATASET_HELP, required=True)
DATASETS = Option("dataset", list[str], f"{DATASET_HELP} May be repeated.", required=True)
RUN_DATASET = Option("dataset", str, f"{DATASET_HELP} By default the run's own.")
ANY_SPLIT = Option("split", str, "One split; by default all.")
SCORED_SPLIT = Option("split", str, "By default validation, else the only labelled split.")
OUT = Option("out", Path, "Where to write the result; by default in the work folder.")
OVERWRITE = Option("overwrite", bool, "Replace what is there.")
METRIC_NAMES = Option(
    "metrics", str, "Comma-separated similarity metrics.", default=",".join(METRICS)
)
EMBEDDER = Option("embedding_model", str, "The embedding metric's model.", default=EMBEDDING_MODEL)
PREFIX = Option(
    "embedding_prefix", str, "What precedes each embedded text, such as 'query: ' for e5."
)
PREDICTIONS = Option("predictions", Path, "A file of ids and answers, or in a dataset's format.")
LABELS = Option("labels", str, "How predicted choices are written: letters, 0, 1 or text.")
RULES = Option("rules", str, "Score by coqa, quac or squad2; by default the dataset's own.")
