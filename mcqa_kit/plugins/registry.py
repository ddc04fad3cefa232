"""Finds converters and metrics through entry points, the built-in ones like any others."""

import difflib
import functools
import importlib
import logging
import pkgutil
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Generic, TypeVar

from ..errors import UsageError
from ..words import folded
from .converter import Converter
from .metric import Metric
from .scorer import Scorer

log = logging.getLogger(__name__)
Plugin = TypeVar("Plugin", Converter, Metric, Scorer)


class Registry(Generic[Plugin]):
    """The plug-ins of one kind.

    An entry point names a plug-in, a module that holds some, or a package of such modules. So a
    new built-in one is one new file.
    """

    def __init__(self, kind: type[Plugin], group: str) -> None:
        self._kind: type[Plugin] = kind
        self._group = group

    @functools.cached_property
    def by_name(self) -> dict[str, Plugin]:
        from importlib.metadata import entry_points

        found: dict[str, Plugin] = {}
        # The built-in ones come first, so that no installed package can change what a name means.
        points = sorted(entry_points(group=self._group), key=lambda p: p.name != "builtin")
        for point in points:
            for plugin in self._load(point.value, point.load):
                if found.setdefault(plugin.name, plugin) is not plugin:
                    log.warning(f"The name {plugin.name} is taken; {point.value} cannot have it.")
        return found

    def _load(self, origin: str, load: Callable[[], object]) -> Iterator[Plugin]:
        try:
            target = load()
        except (Exception, SystemExit) as error:
            log.warning(f"The plug-in {origin} is left out, as it failed to load: {error!r}")
            return
        values = vars(target).values() if isinstance(target, ModuleType) else [target]
        yield from [value for value in values if isinstance(value, self._kind)]
        if not isinstance(target, ModuleType | Converter | Metric | Scorer):
            log.warning(f"The plug-in {origin} is left out, as it is no {self._kind.__name__}.")
        for module in pkgutil.iter_modules(getattr(target, "__path__", [])):
            if not module.name.startswith("_"):
                name = f"{origin}.{module.name}"
                yield from self._load(name, functools.partial(importlib.import_module, name))


converters = Registry(Converter, "mcqa_kit.converters")
metrics = Registry(Metric, "mcqa_kit.metrics")
scorers = Registry(Scorer, "mcqa_kit.metrics")


def register(plugin: Converter | Metric | Scorer) -> None:
    """Add a plug-in for the life of this process, in the place of any namesake."""
    if isinstance(plugin, Converter):
        converters.by_name[plugin.name] = plugin
    elif isinstance(plugin, Scorer):
        scorers.by_name[plugin.name] = plugin
    else:
        metrics.by_name[plugin.name] = plugin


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


def find_metric(name: str) -> Metric:
    for metric in metrics.by_name.values():
        if folded(name) == folded(metric.name):
            return metric
    raise UsageError(f"There is no metric {name!r}. Choose from {', '.join(metrics.by_name)}.")
