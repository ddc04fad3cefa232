"""Settles all that a run depends on, before any long work starts."""

import platform
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ..conversion.table_sets import Tables
from ..draws import digest
from ..errors import UsageError
from ..models.hardware import Hardware, choose_hardware
from ..models.revision import model_revision
from ..places import PathLike
from ..runs.folder import MODEL, find_run, is_run, read_run
from ..runs.record import Setup
from ..scoring.spans import rules_of
from ..spans.dialogs import layout_of
from ..tables.reading import Table
from ..train_options import METHOD_NAMES, TrainOptions, kind_for
from ..version import __version__
from .readers.histories import as_dialogs, taught_history
from .selection import Rows, select


@dataclass(frozen=True)
class Plan:
    setup: Setup
    options: TrainOptions
    hardware: Hardware
    #: One for each dataset.
    train: list[Rows]
    validation: list[Rows]
    #: The run that this one starts from.
    init: Path | None
    #: That of `model` when the plan was made.
    revision: str

    @property
    def model(self) -> str:
        return str(self.init / MODEL) if self.init else self.options.model

    @property
    def folder_name(self) -> str:
        """The same for the same work, so that a finished run is found again."""
        model = re.sub(r"[^\w.-]+", "-", Path(self.setup.settings["model"].rpartition("@")[0]).name)
        key = digest(self.setup.identity)[:8]
        return (
            f"{self.setup.learnt[:100]}-{self.setup.method}-{model}-seed{self.options.seed}-{key}"
        )


def method_named(name: object) -> str:
    if not isinstance(name, str) or name.lower() not in METHOD_NAMES:
        found = "No method was given" if name is None else f"There is no method {name!r}"
        raise UsageError(f"{found}. Use --method {', '.join(METHOD_NAMES)}.")
    return name.lower()


def make_plan(
    method: str,
    datasets: Sequence[Tables],
    options: TrainOptions,
    workdir: PathLike | None,
    *,
    tuning: bool = False,
) -> Plan:
    selected = [select(each, kind_for(method), options, tuning) for each in datasets]
    train, validation = map(list, zip(*selected, strict=True))
    method_settings = options.with_role("team") if method == "team" else {}
    if kind_for(method) == "span":
        for each in validation:
            _check_rules(each.table, options.rules)
        train = [as_dialogs(each, options) for each in train]
        history = max(taught_history(each.table, options) for each in train)
        method_settings = options.with_role("span") | {"history": history, "no_answer": "marginal"}
    picking = [each.table.info for each in validation if options.keep == "best"]
    if any(info.split == "test" for info in picking):
        raise UsageError(
            "The test split must not pick the best epoch. Train with the validation split or a "
            "--holdout, and then run `mcqa-kit evaluate RUN --split test`."
        )
    hardware = choose_hardware(options.device, options.precision, options.engine)
    init = find_run(options.init, workdir) if options.init else None
    former = read_run(init).setup if init else None
    if former and former.method == "bidaf" != method:
        raise UsageError(
            f"All that {init} has learnt is in BiDAF++'s own layers, which {method} does not have. "
            "Start from its encoder with --model."
        )
    if not init and is_run(Path(options.model)):
        raise UsageError(f"{options.model} is a run. Start from it with --init.")
    revision = model_revision(str(init / MODEL) if init else options.model)
    libraries = {name: version(name) for name in ("torch", "transformers", "tokenizers")}
    setup = Setup(
        method=method,
        options=asdict(options),
        settings=options.with_role("setting")
        | _start(options, former, revision)
        | ({"engine": "plain"} if options.engine == "plain" else {})
        | {
            "device": hardware.device.type,
            "precision": hardware.precision,
            "torch": libraries["torch"],
            "transformers": libraries["transformers"],
            "mcqa-kit": __version__,
        },
        method_settings=method_settings,
        datasets=[each.spec for each in datasets],
        train=[each.selection for each in train],
        validation=[each.selection for each in validation],
        picked_on=[info.fingerprint for info in picking] + (former.picked_on if former else []),
        versions={"mcqa-kit": __version__, "python": platform.python_version(), **libraries},
        lineage=_lineage(former) if former else "",
        ancestors=[*former.ancestors, (former.method, former.learnt)] if former else [],
    )
    return Plan(setup, options, hardware, train, validation, init, revision)


def _check_rules(table: Table, rules: str | None) -> None:
    own = layout_of(table.rows)
    followed = rules_of(table, rules or own).name
    if own and followed != own:
        raise UsageError(
            f"{table.info.dataset} follows {own}'s rules, and its runs are scored by those. Leave "
            f"out --rules, and afterwards run `mcqa-kit evaluate RUN --rules {rules}`."
        )


def _lineage(former: Setup) -> str:
    started = former.lineage or former.settings.get("init")
    return digest(former.identity | {"seed": None, "init": started})[:12]


def _start(options: TrainOptions, former: Setup | None, revision: str) -> dict[str, Any]:
    if former:
        told = f"{former.method}-on-{former.learnt}@{revision[:12]}"
        return {"model": former.settings["model"], "init": told}
    return {"model": f"{options.model}@{revision[:12]}"}
