"""Checks a run's options, from a preset, a file and keywords, of which the later win."""

import difflib
import inspect
import logging
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, TypedDict, TypeVar, get_args, get_type_hints

import msgspec

from ..engine.options import LORA_LR, PRESETS, TrainOptions, flag
from ..errors import UsageError
from ..files.paths import PathLike, as_path
from ..jobs import note_input
from ..plugins.method import Method, TrainableMethod
from ..plugins.registry import methods, register
from ..spans.formats import layout_named
from ..tables.splits import split_named
from .record import Setup

log = logging.getLogger(__name__)

Function = TypeVar("Function", bound=Callable[..., Any])


class HardwareKeywords(TypedDict, total=False):
    device: str
    precision: str
    engine: str
    trust_remote_code: bool


class SharedKeywords(HardwareKeywords, total=False):
    """Those of `train`, `study` and `transfer` alike."""

    out: PathLike | None
    overwrite: bool
    workdir: PathLike | None
    config: PathLike | None
    preset: Literal["paper"] | None
    epochs: int
    lr: float
    batch_size: int
    max_length: int
    warmup: float
    weight_decay: float
    dropout: float | None
    lora: int | None
    quantize: Literal["4bit"] | None
    save: Literal["merged", "adapter"] | None
    keep: Literal["last", "best"]
    patience: int | None
    seed: int
    data_seed: int
    limit: int | None
    eval_limit: int | None
    train_split: str
    eval_split: str | None
    holdout: float | None
    checkpoint_minutes: float
    checkpoint_steps: int | None
    keep_checkpoints: int
    report_to: str | None
    compile: bool
    gradient_checkpointing: bool
    # The built-in methods' own. For a plug-in's, give an instance of it as the method.
    team_bias: Literal["prior", "zero"]
    team_batches: Literal["shuffled", "questions"]
    team_rank: Literal["probability", "logit"]
    overlap: int
    rules: str | None


class TrainKeywords(SharedKeywords, total=False):
    model: PathLike
    init: PathLike | None
    folds: int | None
    fold: int | None
    history: int | None
    resume: bool


def lists_keywords(function: Function) -> Function:
    """Shows the keys of `**options: Unpack[...]` to `help` and to a notebook's completion."""
    signature = inspect.signature(function)
    *own, options = signature.parameters.values()
    listed = (
        inspect.Parameter(name, options.KEYWORD_ONLY, default=getattr(TrainOptions, name, None))
        for name in get_args(options.annotation)[0].__annotations__
    )
    vars(function)["__signature__"] = signature.replace(parameters=[*own, *listed, options])
    return function


_BOUNDS = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}
_EXCLUSIVE = (("holdout", "eval_split"), ("folds", "holdout"), ("folds", "eval_split"))
_SHARED = TrainOptions.__dataclass_fields__
_FOR_TRAINING = ("preset", "init", "limit", "folds", "compile", "gradient_checkpointing")

#: A method's name, its class, or an instance that holds its options.
MethodLike = str | type[Method] | Method


def with_file(given: dict[str, Any], synonyms: dict[str, str] | None = None) -> dict[str, Any]:
    """The keywords that are not None, over those of the file that `config` names."""
    stated = {name: value for name, value in given.items() if value is not None}
    filed = _read(as_path(stated["config"])) if "config" in stated else {}
    return {(synonyms or {}).get(name, name): value for name, value in filed.items()} | stated


def configure(
    given: dict[str, Any], named: Sequence[MethodLike | None]
) -> list[tuple[Method, TrainOptions]]:
    """Each method with its own options, and with the shared ones as they apply to it.

    An option that would have no effect is refused, so that nobody reports having used it.
    """
    chosen = [_instance(each) for each in named]
    given = {name: value for name, value in given.items() if value is not None}
    own = {name: given.pop(name) for name in list(given) if name not in _SHARED}
    for name in own.keys() - {name for method in chosen for name in method.options()}:
        _check_foreign(name, own[name], chosen[0])
    trainable = [each for each in chosen if isinstance(each, TrainableMethod)]
    configured = []
    for method in chosen:
        options = checked_options(given, method.defaults)
        unused = () if trainable else (*options.with_role("training"), *_FOR_TRAINING)
        for name in (name for name in (*method.unsupported, *unused) if name in given):
            if getattr(options, name) != getattr(TrainOptions, name):
                raise _does_not_apply(name, method)
        # An instance's values are the user's, so they are checked and no preset replaces them.
        held = {n: getattr(method, n) for n in method.options()}
        stated = {n: v for n, v in held.items() if v != method.options()[n].default}
        values = dict(method.presets.get(options.preset or "", {}))
        values |= {n: _typed(type(method), n, value) for n, value in stated.items()}
        typed = {n: _typed(type(method), n, own[n]) for n in own.keys() & method.options().keys()}
        configured.append((replace(method, **{**values, **typed}), options))
    return configured


def stored_options(setup: Setup, **changes: Any) -> TrainOptions:
    return TrainOptions(**{k: v for k, v in setup.options.items() if k in _SHARED} | changes)


def _instance(method: MethodLike | None) -> Method:
    if isinstance(method, Method | type):
        register(type(method) if isinstance(method, Method) else method)
        return method if isinstance(method, Method) else method()
    return methods.find(method, "method")()


def _check_foreign(name: str, value: Any, method: Method) -> None:
    """One config file may serve several methods for the same tables, so their options pass."""
    owners = [each for each in methods.by_name.values() if name in each.options()]
    if not owners:
        known = [*_SHARED, *(name for each in methods.by_name.values() for name in each.options())]
        close = difflib.get_close_matches(name, known, n=1, cutoff=0)[0]
        raise UsageError(f"There is no option {name!r}. Did you mean {close!r}?")
    if _typed(owners[0], name, value) != owners[0].options()[name].default:
        if method.kind == "any" or all(each.kind != method.kind for each in owners):
            raise _does_not_apply(name, method)
        log.warning(f"{flag(name)} is an option of {owners[0].name}, and has no effect here.")


def _does_not_apply(name: str, method: Method) -> UsageError:
    return UsageError(f"{flag(name)} does not apply to the method {method.name}. Leave it out.")


def checked_options(
    given: dict[str, Any], defaults: Mapping[str, Any] | None = None
) -> TrainOptions:
    """`given` has only fields of TrainOptions, and `defaults` are a method's own."""
    typed = {k: _typed(TrainOptions, k, value) for k, value in given.items() if value is not None}
    own = dict(defaults or {})
    own = ({"lr": LORA_LR} if own.get("lora") else {}) | own
    implied: dict[str, Any] = {"lr": LORA_LR} if "lora" in typed else {}
    implied |= {"keep": "best"} if "patience" in typed else {}
    implied |= {"save": "adapter"} if "quantize" in typed else {}
    options = TrainOptions(**own | PRESETS.get(typed.get("preset", ""), {}) | implied | typed)
    for pair in _EXCLUSIVE:
        if all(name in typed for name in pair):
            raise UsageError(
                f"{' and '.join(map(flag, pair))} both say what to evaluate on. Give one."
            )
    if options.fold and options.fold > (options.folds or 0):
        raise UsageError(f"--fold {options.fold} needs --folds of {options.fold} or more.")
    if options.patience and options.keep != "best":
        raise UsageError("--patience keeps the best epoch. Leave out --keep last.")
    if (options.quantize or options.save == "adapter") and not options.lora:
        raise UsageError("--quantize and --save adapter are for LoRA. Also give --lora 16.")
    if options.quantize and options.save != "adapter":
        raise UsageError("An adapter cannot be merged into 4-bit weights. Leave out --save merged.")
    # The default, whether typed or not, is the same run.
    return replace(options, save=None) if options.save == "merged" else options


def _typed(owner: Any, name: str, value: Any) -> Any:
    if name == "lr_search":
        rates = value.split(",") if isinstance(value, str) else value
        if not isinstance(rates, list | tuple) or len(rates) < 2:
            raise UsageError("--lr-search takes two or more rates, such as 1e-5,3e-5.")
        return ",".join(
            map(str, sorted({_typed(owner, "lr", str(rate).strip()) for rate in rates}))
        )
    try:
        # Not strict, since YAML reads 1e-5 as text.
        plain = msgspec.to_builtins(value, enc_hook=_plain)
        typed = msgspec.convert(plain, get_type_hints(owner)[name], strict=False)
    except msgspec.ValidationError as error:
        cause = str(error).replace("`", "")
        raise UsageError(f"{flag(name)} cannot be {value!r}. {cause}.") from None
    for relation, bound in owner.__dataclass_fields__[name].metadata["bounds"].items():
        if typed is not None and not getattr(operator, relation)(typed, bound):
            raise UsageError(
                f"{flag(name)} cannot be {value!r}. It must be {_BOUNDS[relation]} {bound:g}."
            )
    if name == "rules":
        return layout_named(typed).name
    return split_named(typed) if name.endswith("_split") and typed else typed


def _plain(value: Any) -> Any:
    """NumPy's numbers as Python's, and paths as text."""
    return value.item() if hasattr(value, "item") else str(value)


def _read(path: Path) -> dict[str, Any]:
    formats = {
        ".toml": msgspec.toml,
        ".yaml": msgspec.yaml,
        ".yml": msgspec.yaml,
        ".json": msgspec.json,
    }
    if path.suffix.lower() not in formats:
        raise UsageError(f"{path} is not a .toml, .yaml or .json file. Check --config.")
    note_input(path)
    try:
        text = path.read_text("utf-8-sig")
        stated = formats[path.suffix.lower()].decode(text, type=dict[str, Any])
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise UsageError(f"{path} cannot be read as options ({error}). Correct it.") from None
    return {name.strip("- ").lower().replace("-", "_"): value for name, value in stated.items()}
