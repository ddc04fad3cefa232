"""Settles all that a run depends on, before any long work starts."""

import platform
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, fields, replace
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
from .tasks import task_of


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
    method.on_chosen()
    train, validation = _rows(method, datasets, options, tuning)
    kind, resolved = validation[0].table.info.kind, method
    if isinstance(method, SpanMethod) and kind == "span":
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
    hardware = hardware_for(method, options)
    init = find_run(options.init, workdir) if options.init else None
    init_setup = _starting_point(init, method, options)
    revision = (
        model_revision(str(init / MODEL) if init else options.model) if method.runs_locally else ""
    )
    libraries = {name: version(name) for name in ("torch", "transformers", "tokenizers")}
    settings = options.with_role(*(("setting", "training") if train else ("setting",)))
    settings |= _start(options, init_setup, revision)
    settings |= {"engine": "plain"} if options.engine == "plain" else {}
    settings |= {"device": hardware.device.type, "precision": hardware.precision}
    settings |= {name: libraries[name] for name in ("torch", "transformers")}
    if not method.runs_locally:
        named = {"model": options.model} if method.uses_model else {}
        settings = named | {name: settings[name] for name in ("seed", "data_seed")}
    if not method.uses_seed:
        del settings["seed"]
    setup = Setup(
        method=method.name,
        title=method.title,
        kind=kind,
        options=asdict(options) | {name: getattr(method, name) for name in method.options()},
        settings=settings | {"mcqa-kit": __version__},
        method_settings=method_settings(resolved),
        task={}
        if train
        else method.task_settings(task_of(validation[0].table, method, options.seed)),
        defaults=dict(method.defaults),
        model_name=init_setup.model_name if init_setup else options.model * method.uses_model,
        model_path=None if train else _location(options.model) * method.runs_locally,
        datasets=[each.spec for each in datasets],
        train=[each.selection for each in train],
        validation=[each.selection for each in validation],
        picked_on=[info.fingerprint for info in selecting]
        + (init_setup.picked_on if init_setup else []),
        versions={"mcqa-kit": __version__, "python": platform.python_version(), **libraries},
        lineage=_lineage(init_setup) if init_setup else "",
        ancestors=[*init_setup.ancestors, (init_setup.method, init_setup.trained_on)]
        if init_setup
        else [],
    )
    return Plan(setup, method, options, hardware, train, validation, init, revision)


def hardware_for(method: Method, options: TrainOptions) -> Hardware:
    hardware = choose_hardware(options.device, options.precision, options.engine)
    if options.precision == "auto" and method.runs_locally:
        with suppress(UsageError):
            preferred = method.default_precision(options.model, options)
            return choose_hardware(options.device, preferred, options.engine)
        return replace(hardware, precision="float32")
    return hardware


def method_settings(method: Method) -> dict[str, Any]:
    """An edit to a plug-in makes it another method. The release stands for a built-in one's
    code."""
    own = {
        each.name: getattr(method, each.name)
        for each in fields(method)
        if each.metadata.get("role") != "runtime"
        and (getattr(method, each.name), each.default) != (None, None)
    }
    if type(method).__module__.startswith("mcqa_kit."):
        return own
    classes = (each for each in type(method).__mro__ if issubclass(each, Method))
    code = [source_code(each) for each in classes if not each.__module__.startswith("mcqa_kit.")]
    return own | {"code": digest(code)[:8]}


def _location(model: str) -> str:
    return str(Path(model).resolve()) if Path(model).is_dir() else model


def _rows(
    method: Method, datasets: Sequence[Tables], options: TrainOptions, tuning: bool
) -> tuple[list[Rows], list[Rows]]:
    if isinstance(method, TrainableMethod):
        selected = [select(each, method.kind, options, tuning) for each in datasets]
        return [train for train, _ in selected], [validation for _, validation in selected]
    split = options.train_split if options.holdout else options.eval_split
    tables = [each.table_to_score(split) for each in datasets]
    tables = tables if method.kind == "any" else [table.of_kind(method.kind) for table in tables]
    return [], [sampled_rows(table, options, held=True) for table in tables]


def _starting_point(init: Path | None, method: Method, options: TrainOptions) -> Setup | None:
    if init is None:
        if is_run(Path(options.model)):
            raise UsageError(f"{options.model} is a run. Start from it with --init.")
        return None
    init_setup = read_run(init).setup
    reusable = getattr(methods.by_name.get(init_setup.method), "fine_tunes_encoder", True)
    if not init_setup.train or not (reusable or init_setup.method == method.name):
        raise UsageError(
            f"{init_setup.title} did not fine-tune the model in {init}, so {method.name} has "
            "nothing to start from. Name the pretrained model with --model."
        )
    return init_setup


def _check_rules(table: Table, rules: str | None) -> None:
    own = layout_of(table.rows)
    followed = rules_of(table, rules or own).name
    if own and followed != own:
        raise UsageError(
            f"{table.info.dataset} follows {own}'s rules, and its runs are scored by those. Leave "
            f"out --rules, and afterwards run `mcqa-kit evaluate RUN --rules {rules}`."
        )


def _lineage(init_setup: Setup) -> str:
    started = init_setup.lineage or init_setup.settings.get("init")
    return digest(init_setup.identity | {"seed": None, "init": started})[:12]


def _start(options: TrainOptions, init_setup: Setup | None, revision: str) -> dict[str, Any]:
    if init_setup:
        told = f"{init_setup.method}-on-{init_setup.trained_on}@{revision[:12]}"
        return {"model": init_setup.settings["model"], "init": told}
    return {"model": f"{options.model}@{revision[:12]}"}
