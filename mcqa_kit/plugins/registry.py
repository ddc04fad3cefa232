"""Finds converters, metrics and methods through entry points, the built-in ones like any others."""

import difflib
import functools
import importlib
import logging
import pkgutil
from collections.abc import Callable, Iterator, Sequence
from types import ModuleType
from typing import Any, Generic, TypeVar

from ..errors import UsageError
from ..files.names import folded
from .converter import Converter
from .method import Method
from .metric import Metric, Scorer

log = logging.getLogger(__name__)
Plugin = TypeVar("Plugin", Converter, Metric, Scorer, type[Method])

#: What `study` and `similarity` compare unless they are told. The first is the baseline.
DEFAULT_METHODS = ("score", "team")
#: What `transfer` trains, and how a published question-answering checkpoint is run.
DEFAULT_READER = "reader"
#: What `study --language-model` adds.
DEFAULT_LANGUAGE_METHOD = "cloze"


class Registry(Generic[Plugin]):
    """The plug-ins of one kind.

    An entry point names a plug-in, a module that holds some, or a package of such modules. So a
    new built-in one is one new file.
    """

    def __init__(self, group: str, accepts: Callable[[Any], bool]) -> None:
        self.group, self.accepts = group, accepts

    @functools.cached_property
    def by_name(self) -> dict[str, Plugin]:
        from importlib.metadata import entry_points

        found: dict[str, Plugin] = {}
        # The built-in ones come first, so that no installed package can change what a name means.
        for point in sorted(entry_points(group=self.group), key=lambda p: p.name != "builtin"):
            for plugin in filter(self.accepts, _members(point.value, point.load)):
                if found.setdefault(plugin.name, plugin) is not plugin:
                    log.warning(f"The name {plugin.name} is taken; {point.value} cannot have it.")
        return found

    def find(self, name: object, what: str) -> Plugin:
        for plugin in self.by_name.values():
            if folded(str(name)) == folded(plugin.name):
                return plugin
        found = f"No {what} was given" if name is None else f"There is no {what} {name!r}"
        raise UsageError(f"{found}. Choose from {', '.join(sorted(self.by_name))}.")


def _members(origin: str, load: Callable[[], object], *, nested: bool = False) -> Iterator[Any]:
    try:
        target = load()
    except (Exception, SystemExit) as error:
        log.warning(f"The plug-in {origin} is left out, as it failed to load: {error!r}")
        return
    if isinstance(target, ModuleType):
        yield from list(vars(target).values())
    elif any(registry.accepts(target) for registry in _REGISTRIES):
        yield target
    else:
        log.warning(
            f"The plug-in {origin} is left out, as it is not a converter, metric or method."
        )
    for module in () if nested else pkgutil.iter_modules(getattr(target, "__path__", [])):
        if not module.name.startswith("_"):
            name = f"{origin}.{module.name}"
            yield from _members(name, functools.partial(importlib.import_module, name), nested=True)


def _is_method(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, Method) and "name" in vars(value)


converters = Registry[Converter]("mcqa_kit.converters", lambda each: isinstance(each, Converter))
metrics = Registry[Metric]("mcqa_kit.metrics", lambda each: isinstance(each, Metric))
scorers = Registry[Scorer]("mcqa_kit.metrics", lambda each: isinstance(each, Scorer))
methods = Registry[type[Method]]("mcqa_kit.methods", _is_method)
_REGISTRIES: list[Registry[Any]] = [converters, metrics, scorers, methods]


def register(plugin: Converter | Metric | Scorer | type[Method]) -> None:
    """Add a plug-in for the life of this process, instead of any with the same name."""
    registry = next((each for each in _REGISTRIES if each.accepts(plugin)), None)
    if registry is None:
        raise UsageError(f"{plugin!r} is not a converter, a metric or a method class with a name.")
    registry.by_name[plugin.name] = plugin


def find_converter(name: str) -> Converter | None:
    for converter in converters.by_name.values():
        if folded(name) in map(folded, (converter.name, *converter.aliases)):
            return converter
    return None


def unknown_dataset(name: str) -> UsageError:
    for converter in converters.by_name.values():
        if pointer := converter.mistaken_names.get(name.lower()):
            return UsageError(pointer)
    close = difflib.get_close_matches(name.lower(), converters.by_name, n=2)
    guess = f" Did you mean {' or '.join(close)}?" if close else ""
    return UsageError(f"There is no dataset {name!r}.{guess} `mcqa-kit datasets` lists them all.")


def method_list(named: str | Sequence[Any]) -> list[Any]:
    """What `--methods` takes."""
    return (
        [each.strip().lower() for each in named.split(",")] if isinstance(named, str) else [*named]
    )
