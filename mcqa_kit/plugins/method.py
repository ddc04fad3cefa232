"""The interface of a method. It imports no torch, so that listing the methods is fast."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, MutableMapping, Sequence
from dataclasses import Field, dataclass, field, fields
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, TypeVar, dataclass_transform

from ..engine.hardware import Hardware
from ..engine.objective import Example, Objective, Step
from ..engine.options import TrainOptions, option
from ..errors import UsageError
from ..progress import Advance
from ..spans import DEFAULT_HISTORY, MAX_HISTORY
from .converter import Prompt

if TYPE_CHECKING:
    import torch

    from ..engine.classifier import Classifier

#: A row of a choice table, with at least `id`, `context`, `question` and `choices`.
ChoiceRow = Mapping[str, Any]
#: The first character, and the one after the last.
Span = tuple[int, int]
T = TypeVar("T")


@dataclass(frozen=True)
class Output(Generic[T]):
    #: One for each input, in order.
    values: list[T]
    #: The number of inputs that were truncated to fit the model.
    truncated: int = 0
    #: For each input, further columns of the run's scores. `prediction` overrides the best score.
    details: list[dict[str, Any]] | None = None


@dataclass(frozen=True)
class Task:
    """What a method may know about the table that it is to answer."""

    dataset: str
    kind: str
    #: The dataset's own, if it declares one.
    prompt: Prompt | None
    #: Gives the signature of the train split and its labelled questions, as `build_examples` takes
    #: them.
    train: Callable[[], tuple[str, Sequence[Any]]]
    seed: int
    #: Finished work by any key, which survives an interruption. Its values must be JSON.
    journal: MutableMapping[str, Any] = field(default_factory=dict)


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Method(ABC):
    """A way to answer questions. A subclass is a frozen dataclass, whose fields are its options."""

    #: What `--method` calls it, and what reports do.
    name: ClassVar[str]
    title: ClassVar[str]
    citation: ClassVar[str] = ""
    #: The kind of table that it takes: `choice`, `span` or `any`.
    kind: ClassVar[str]
    #: Its own defaults for fields of TrainOptions, and the fields that it cannot honour.
    defaults: ClassVar[Mapping[str, Any]] = {}
    unsupported: ClassVar[tuple[str, ...]] = ()
    #: For a `--preset`, the values of its own options.
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    #: Whether `study` gives it the `--language-model`.
    takes_language_model: ClassVar[bool] = False
    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True)(cls)
        if "name" in vars(cls) and "title" not in vars(cls):
            cls.title = cls.name
        if taken := cls.__dataclass_fields__.keys() & TrainOptions.__dataclass_fields__.keys():
            raise TypeError(f"{cls.__name__} cannot have {taken.pop()}, an option of all methods")

    @classmethod
    def options(cls) -> dict[str, Field[Any]]:
        """The fields that users can set, which are those that `option` made."""
        return {each.name: each for each in fields(cls) if each.metadata}

    @property
    def uses_model(self) -> bool:
        return type(self).load is not Method.load

    @property
    def uses_seed(self) -> bool:
        """Whether another `--seed` gives another result."""
        return False

    def load(self, model: str, hardware: Hardware, options: TrainOptions) -> Any:
        """What `predict` is given as `network`. `model` is a Hub name or a folder."""
        return None

    @property
    def runs_locally(self) -> bool:
        """Whether it has a model on this machine, whose revision and precision matter."""
        return self.uses_model

    def on_chosen(self) -> None:  # noqa: B027
        """Called when the user has given these options, and not when a stored run has."""

    def default_precision(self, model: str, options: TrainOptions) -> str:
        """What `--precision auto` means for this model, where the device has it."""
        return "auto"

    def for_task(self, network: Any, task: Task) -> Any:
        """What `predict` is given as `network` for this table."""
        return network

    def task_settings(self, task: Task) -> dict[str, Any]:
        """What the result takes from the task, such as a prompt, for the signature."""
        return {}

    def preview(self, model: str, options: TrainOptions, task: Task, question: Any) -> str:
        """What `--dry-run` prints."""
        raise UsageError(f"{self.name} has no prompt to show. Leave out --dry-run.")

    def summarize(self, rows: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        """Further metrics, from the labelled rows of the run's scores."""
        return {}


class TrainableMethod(Method, Objective):
    """Its `load` returns a `Network`, which the shared training loop fine-tunes."""

    #: Whether training changes the pretrained model, so that other methods can start from it.
    fine_tunes_encoder: ClassVar[bool] = True

    @property
    def uses_seed(self) -> bool:
        return True

    @abstractmethod
    def build_examples(self, network: Any, questions: Sequence[Any]) -> Output[Example]:
        """`questions` are rows of a choice table, or pairs of a ReaderInput and its SpanLabel."""

    def initialize(self, network: Any, examples: Sequence[Example]) -> None:
        """Called before training, unless the run starts from another run of this method."""


class ChoiceMethod(Method):
    kind = "choice"

    @abstractmethod
    def predict(self, network: Any, rows: Sequence[ChoiceRow]) -> Output[list[float]]:
        """A score for each choice. The highest is the answer, and the softmax its probability."""


class ClassifierMethod(ChoiceMethod, TrainableMethod):
    """Fine-tunes a sequence classifier that sees each choice with its context and question."""

    #: The names of the head's outputs.
    labels: ClassVar[tuple[str, ...]] = ("score",)

    @abstractmethod
    def loss(self, logits: "torch.Tensor", targets: "torch.Tensor") -> "torch.Tensor":
        """Each example's loss. By default an example is a question, and its target the label.

        `logits` is shaped [examples, sequences, labels], and padded with minus infinity.
        """

    def scores(self, logits: "torch.Tensor") -> "torch.Tensor":
        """Each sequence's score, from logits that are shaped [sequences, labels]."""
        return logits[:, 0]

    def initial_bias(self, examples: Sequence[Example]) -> list[float]:
        return [0.0] * len(self.labels)

    def load(self, model: str, hardware: Hardware, options: TrainOptions) -> "Classifier":
        from ..engine.classifier import Classifier

        return Classifier(model, self.labels, hardware, options)

    def build_examples(
        self, network: "Classifier", questions: Sequence[ChoiceRow]
    ) -> Output[Example]:
        encoded, labels = network.encode(questions), (row["label"] for row in questions)
        return Output(list(map(Example, encoded.questions, labels)), encoded.truncated)

    def initialize(self, network: "Classifier", examples: Sequence[Example]) -> None:
        network.reset_head(self.initial_bias(examples))

    def losses(self, logits: "torch.Tensor", examples: Step, hardware: Hardware) -> "torch.Tensor":
        import numpy as np

        from ..engine.classifier import by_example

        targets = hardware.put(np.array([example.target for example in examples]))
        return self.loss(by_example(logits, examples, hardware), targets)

    def predict(self, network: "Classifier", rows: Sequence[ChoiceRow]) -> Output[list[float]]:
        encoded = network.encode(rows)
        return Output(network.score(encoded.questions, self.scores), encoded.truncated)


class HistoryTurn(NamedTuple):
    """An earlier turn."""

    question: str
    span: Span | None
    #: The answer as it was written. None for no answer.
    answer: str | None = None


class ReaderInput(NamedTuple):
    """All that a reader is told. It has no place for the turn's own answer, or for a later one."""

    context: str
    question: str
    #: Oldest first, and no more than are to be marked.
    history: Sequence[HistoryTurn] = ()
    turn: int = 0
    #: The row's `id`, `title`, `section_title` and `background`, where it has them.
    facts: Mapping[str, Any] = {}


class SpanLabel(NamedTuple):
    answerable: bool
    span: Span | None
    #: None where the dataset has no such label.
    yesno: str | None = None
    followup: str | None = None
    #: The answer as it was written.
    answer: str | None = None


class SpanPrediction(NamedTuple):
    #: None for no answer.
    span: Span | None
    #: y, n or x, and y, n or m. None where the reader was not trained on the flag.
    yesno: str | None = None
    followup: str | None = None
    no_answer_probability: float = 0.0
    #: A freely written answer, instead of `span`.
    text: str | None = None


class SpanMethod(Method):
    kind = "span"
    #: The earlier turns that it sees in a dialog, unless --history says otherwise.
    default_history: ClassVar[int] = DEFAULT_HISTORY

    history: int | None = option(
        None,
        f"The earlier turns that a reader sees; {DEFAULT_HISTORY} for dialogs, 0 for SQuAD.",
        ge=0,
        le=MAX_HISTORY,
    )
    rules: str | None = option(
        None, "coqa, quac or squad2, for a table that does not tell whose scorer it needs."
    )

    @abstractmethod
    def predict_spans(
        self, network: Any, turns: Sequence[ReaderInput], always_answer: bool, advance: Advance
    ) -> Output[SpanPrediction]:
        """Each turn's answer. `advance` takes the number of turns that have been answered."""
