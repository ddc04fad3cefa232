"""Which earlier turns a reader is shown, in training and when it is scored."""

from dataclasses import dataclass, replace

from ...errors import UsageError
from ...runs.record import Setup
from ...spans.dialogs import dialogs_of, in_random_order, usual_history
from ...tables.reading import Table
from ...train_options import TrainOptions, flag
from ..selection import Rows


@dataclass(frozen=True)
class Protocol:
    """How a reader is asked. None stands for what the run and the dataset imply."""

    rules: str | None = None
    history: int | None = None
    predicted_history: bool = False
    always_answer: bool = False

    def check(self, setup: Setup) -> None:
        given = [name for name, value in vars(self).items() if value not in (None, False)]
        if setup.kind == "choice" and self != Protocol():
            raise UsageError(f"{flag([*given, 'history'][0])} is for readers. Leave it out.")
        most = setup.method_settings.get("history", 0)
        if self.history is not None and self.history not in range(most + 1):
            raise UsageError(
                f"This reader has learnt {most} turns of history, so it cannot be shown "
                f"{self.history}. Lower --history, or train it with that many."
            )


def has_dialogs(table: Table, rules: str | None = None) -> bool:
    return usual_history(table.rows, rules) > 0


def taught_history(table: Table, options: TrainOptions) -> int:
    return usual_history(table.rows, options.rules) if options.history is None else options.history


def as_dialogs(data: Rows, options: TrainOptions) -> Rows:
    """Where SQuAD is to teach history, each paragraph's questions become a random dialog."""
    if not options.history or has_dialogs(data.table, options.rules):
        return data
    seed = options.data_seed
    rows = [row for dialog in dialogs_of(data.rows) for row in in_random_order(dialog, seed)]
    return replace(data, rows=rows, drawn=f"{data.drawn},random-dialogs={seed}".lstrip(","))
