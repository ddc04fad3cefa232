"""Settles all that a run depends on, before any long work starts."""

import platform
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ..data.table_sets import Tables
from ..engine.hardware import Hardware, choose_hardware
from ..engine.loading import model_revision
from ..engine.options import TrainOptions
from ..errors import UsageError
from ..evaluation.spans import rules_of
from ..files.hashing import digest, source_code
from ..files.paths import PathLike
from ..plugins.method import Method, SpanMethod, TrainableMethod
from ..plugins.registry import methods
from ..spans.dialogs import layout_of
from ..tables.reading import Table
from ..version import __version__
from .folder import MODEL, find_run, is_run, read_run
from .history import as_dialogs, training_history
from .record import Setup
from .selection import Rows, sampled_rows, select


@dataclass(frozen=True)
class Plan:
    setup: Setup
    #: With its options as they were given. `setup` has them resolved.
    method: Method
    options: TrainOptions
    hardware: Hardware
    #: One for each dataset. A method that only predicts has no training rows.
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
        setup = self.setup
        parts = [
            (setup.trained_on or setup.validation[0].table.dataset)[:100],
            setup.method,
            Path(setup.model_name).name,
            "" if setup.seed is None else f"seed{setup.seed}",
            digest(setup.identity)[:8],
        ]
        return re.sub(r"[^\w.+-]+", "-", "-".join(filter(None, parts)))


def make_plan(
    method: Method,
    datasets: Sequence[Tables],
    options: TrainOptions,
    workdir: PathLike | None,
    *,
    tuning: bool = False,
) -> Plan:
    train, validation = _rows(method, datasets, options, tuning)
    resolved = method
    if isinstance(method, SpanMethod):
        for each in validation:
            _check_rules(each.table, method.rules)
        train = [as_dialogs(each, method, options.data_seed) for each in train]
        history = max(training_history(each.table, method) for each in train or validation)
        resolved = replace(method, history=history)
    selecting = [each.table.info for each in validation if train and options.keep == "best"]
    if any(info.split == "test" for info in selecting):
        raise UsageError(
            "The test split must not select the best epoch. Train with the validation split or a "
            "--holdout, and then run `mcqa-kit evaluate RUN --split test`."
        )
    hardware = choose_hardware(options.device, options.precision, options.engine)
    init = find_run(options.init, workdir) if options.init else None
    former = _starting_point(init, method, options)
    revision = (
        model_revision(str(init / MODEL) if init else options.model) if method.uses_model else ""
    )
    libraries = {name: version(name) for name in ("torch", "transformers", "tokenizers")}
    settings = options.with_role(*(("setting", "training") if train else ("setting",)))
    settings |= _start(options, former, revision)
    settings |= {"engine": "plain"} if options.engine == "plain" else {}
    settings |= {"device": hardware.device.type, "precision": hardware.precision}
    settings |= {name: libraries[name] for name in ("torch", "transformers")}
    if not method.uses_model:
        settings = {name: settings[name] for name in ("seed", "data_seed")}
    if not method.uses_seed:
        del settings["seed"]
    model, folder = options.model * method.uses_model, Path(options.model)
    setup = Setup(
        method=method.name,
        title=method.title,
        kind=method.kind,
        options=asdict(options) | {name: getattr(method, name) for name in method.options()},
        settings=settings | {"mcqa-kit": __version__},
        method_settings=method_settings(resolved),
        defaults=dict(method.defaults),
        model_name=former.model_name if former else model,
        model_path=None if train else str(folder.resolve()) if model and folder.is_dir() else model,
        datasets=[each.spec for each in datasets],
        train=[each.selection for each in train],
        validation=[each.selection for each in validation],
        picked_on=[info.fingerprint for info in selecting] + (former.picked_on if former else []),
        versions={"mcqa-kit": __version__, "python": platform.python_version(), **libraries},
        lineage=_lineage(former) if former else "",
        ancestors=[*former.ancestors, (former.method, former.trained_on)] if former else [],
    )
    return Plan(setup, method, options, hardware, train, validation, init, revision)


def method_settings(method: Method) -> dict[str, Any]:
    """An edit to a plug-in makes it another method. The release stands for a built-in one's
    code."""
    own = {
        k: v
        for k, v in asdict(method).items()
        if v is not None or getattr(type(method), k) is not None
    }
    if type(method).__module__.startswith("mcqa_kit."):
        return own
    classes = (each for each in type(method).__mro__ if issubclass(each, Method))
    code = [source_code(each) for each in classes if not each.__module__.startswith("mcqa_kit.")]
    return own | {"code": digest(code)[:8]}


def _rows(
    method: Method, datasets: Sequence[Tables], options: TrainOptions, tuning: bool
) -> tuple[list[Rows], list[Rows]]:
    if isinstance(method, TrainableMethod):
        selected = [select(each, method.kind, options, tuning) for each in datasets]
        return [train for train, _ in selected], [validation for _, validation in selected]
    split = options.train_split if options.holdout else options.eval_split
    tables = (each.table_to_score(split).of_kind(method.kind) for each in datasets)
    return [], [sampled_rows(table, options, held=True) for table in tables]


def _starting_point(init: Path | None, method: Method, options: TrainOptions) -> Setup | None:
    if init is None:
        if is_run(Path(options.model)):
            raise UsageError(f"{options.model} is a run. Start from it with --init.")
        return None
    former = read_run(init).setup
    reusable = getattr(methods.by_name.get(former.method), "fine_tunes_encoder", True)
    if not former.train or not (reusable or former.method == method.name):
        raise UsageError(
            f"{former.title} did not fine-tune the model in {init}, so {method.name} has nothing "
            "to "
            "start from. Name the pretrained model with --model."
        )
    return former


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
        told = f"{former.method}-on-{former.trained_on}@{revision[:12]}"
        return {"model": former.settings["model"], "init": told}
    return {"model": f"{options.model}@{revision[:12]}"}
