"""What training and evaluation need of a model, whichever kind of table it works on."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..engine.network import Network
from ..engine.objective import Example, Objective
from ..engine.processes import Processes
from ..runs.evaluations import Evaluated
from ..runs.folder import text_hash
from ..runs.record import Setup
from ..tables.schema import Row
from ..version import __version__
from .plan import Plan
from .selection import Rows


class Model(ABC):
    def __init__(self, network: Network, method: Objective, setup: Setup) -> None:
        self.network, self.method, self.setup = network, method, setup
        self.limit = network.limit(method.options.max_length)
        self.processes = Processes(network.hardware)

    @abstractmethod
    def lessons(self, plan: Plan) -> tuple[list[Example], int]:
        """Make the heads ready to learn. Gives the questions, and how many were cut to fit."""

    @abstractmethod
    def assess(self, data: Rows, trained_on: set[str], run: Path) -> tuple[Evaluated, list[Row]]:
        """The result, and each row's scores."""

    @property
    def computed_in(self) -> str:
        """The precision and the engine, and the release if another one trained the model."""
        later: bool = self.setup.settings["mcqa-kit"] != __version__
        return self.network.hardware.signature + f",mcqa-kit={__version__}" * later

    def signature(self, data: str, marks: Sequence[str]) -> str:
        return "|".join([f"data:{data},{self.computed_in}", *marks, self.setup.signature])

    def _facts(
        self, data: Rows, trained_on: set[str], run: Path, marks: Sequence[str] = ()
    ) -> dict[str, Any]:
        setup, precision = self.setup, self.network.hardware.precision
        return {
            "run": run,
            "method": setup.method,
            "train": setup.train,
            "data": data.selection,
            "picked_here": data.table.info.fingerprint in setup.picked_on,
            "seen_rows": sum(text_hash(row) in trained_on for row in data.rows),
            "precision": precision,
            "engine": self.network.hardware.engine,
            "signature": self.signature(data.selection.signature, marks),
        }
