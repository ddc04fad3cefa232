"""Makes checked options from a preset, a file and keywords, of which the later win."""

import difflib
import operator
from dataclasses import fields
from pathlib import Path
from typing import Any, get_type_hints

import msgspec

from ..errors import UsageError
from ..jobs import note_input
from ..layouts import layout_named
from ..places import as_path
from ..splits import split_named
from ..train_options import BIDAF_LR, CHOICE_METHODS, LORA_LR, PRESETS, TrainOptions, flag

_BOUNDS = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}
_RIVALS = (("holdout", "eval_split"), ("folds", "holdout"), ("folds", "eval_split"))


def with_file(given: dict[str, Any], synonyms: dict[str, str] | None = None) -> dict[str, Any]:
    """The keywords that are not None, over those of the file that `config` names."""
    stated = {name: value for name, value in given.items() if value is not None}
    filed = _read(as_path(stated["config"])) if "config" in stated else {}
    return {(synonyms or {}).get(name, name): value for name, value in filed.items()} | stated


def checked_options(given: dict[str, Any], method: str | None = None) -> TrainOptions:
    """`given` has been through `with_file`, or is a run's own record."""
    typed = {name: _typed(name, value) for name, value in given.items() if value is not None}
    implied: dict[str, Any] = {"lr": LORA_LR} if "lora" in typed else {}
    implied |= {"lr": BIDAF_LR} if method == "bidaf" else {}
    implied |= {"keep": "best"} if "patience" in typed else {}
    options = TrainOptions(**PRESETS.get(typed.get("preset", ""), {}) | implied | typed)
    for pair in _RIVALS:
        if all(name in typed for name in pair):
            raise UsageError(
                f"{' and '.join(map(flag, pair))} both say what to evaluate on. Give one."
            )
    if options.fold and options.fold > (options.folds or 0):
        raise UsageError(f"--fold {options.fold} needs --folds of {options.fold} or more.")
    if options.patience and options.keep != "best":
        raise UsageError("--patience keeps the best epoch. Leave out --keep last.")
    if method:
        _check_suited(options, method)
    return options


def _check_suited(options: TrainOptions, method: str) -> None:
    """An option that would have no effect is refused, so that nobody reports having used it."""
    foreign = [*options.with_role("span")]
    if method not in CHOICE_METHODS:
        foreign = ["preset", *options.with_role("team")]
        foreign += ["lora", "gradient_checkpointing", "compile"] if method == "bidaf" else []
    for name in foreign:
        if getattr(options, name) != getattr(TrainOptions, name):
            raise UsageError(f"{flag(name)} does not apply to the method {method}. Leave it out.")


def _typed(name: str, value: Any) -> Any:
    known = {each.name: each.metadata["bounds"] for each in fields(TrainOptions)}
    if name == "lr_search":
        rates = value.split(",") if isinstance(value, str) else value
        if not isinstance(rates, list | tuple) or len(rates) < 2:
            raise UsageError("--lr-search takes two or more rates, such as 1e-5,3e-5.")
        return ",".join(map(str, sorted({_typed("lr", str(rate).strip()) for rate in rates})))
    if name not in known:
        close = difflib.get_close_matches(name, known, n=1, cutoff=0)[0]
        raise UsageError(f"There is no training option {name!r}. Did you mean {close!r}?")
    try:
        # Not strict, since YAML reads 1e-5 as text.
        plain = msgspec.to_builtins(value, enc_hook=_plain)
        typed = msgspec.convert(plain, get_type_hints(TrainOptions)[name], strict=False)
    except msgspec.ValidationError as error:
        cause = str(error).replace("`", "")
        raise UsageError(f"{flag(name)} cannot be {value!r}. {cause}.") from None
    for relation, bound in known[name].items():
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
        raise UsageError(f"{path} is no .toml, .yaml or .json file. Check --config.")
    note_input(path)
    try:
        text = path.read_text("utf-8-sig")
        stated = formats[path.suffix.lower()].decode(text, type=dict[str, Any])
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise UsageError(f"{path} cannot be read as options ({error}). Correct it.") from None
    return {name.strip("- ").lower().replace("-", "_"): value for name, value in stated.items()}
