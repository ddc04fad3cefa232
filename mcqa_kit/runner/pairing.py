"""Pairs the runs of two methods that differ in nothing else, so that their delta is fair."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from ..engine.options import TrainOptions, as_flags
from ..evaluation.choices import is_near_chance
from ..files.hashing import digest
from ..notices import Notice
from .record import EvaluationRecord, Run, Setup, differences

#: One system's runs, each with its evaluation on the same rows, in the order of their seeds.
Seeds = list[tuple[Run, Any]]


class Pair(NamedTuple):
    #: The runs with the seeds that both have.
    baseline: Seeds
    other: Seeds
    #: The seeds that only one of them has.
    left_out: list[Notice]

    @property
    def notices(self) -> list[Notice]:
        """Also says where a method's own default makes the two differ in a setting."""
        a, b = self.setups
        differing = differences(a.shared_settings, b.shared_settings) if a.train and b.train else {}
        own = [
            (each.title, {n: v for n, v in each.defaults.items() if n in differing})
            for each in (a, b)
        ]
        return self.left_out + [
            Notice("own_default", {"method": title, "options": as_flags(values)})
            for title, values in own
            if values
        ]

    @property
    def setups(self) -> tuple[Setup, Setup]:
        return self.baseline[0][0].setup, self.other[0][0].setup

    @property
    def main(self) -> Run:
        """The run that stands for the settings: the baseline's, unless only the other is
        trained."""
        return max(self.baseline[0][0], self.other[0][0], key=lambda run: bool(run.setup.train))

    @property
    def priority(self) -> tuple[int, int, bool, int, int, str]:
        """By this, one of several settings stands for a dataset, so that no quick trial does."""
        run, record = self.main, self.other[0][1]
        newest = max(each.finished for each, _ in (*self.baseline, *self.other))
        sizes = min(run.train_rows, record.n), run.train_rows * record.n
        return *sizes, not record.variant, len(self.other), run.train_questions, newest


def paired(found: Iterable[tuple[Run, Any]], order: Sequence[str]) -> list[Pair]:
    """Each system beside the baseline: the first method in `order` that it can be compared with.

    Other methods follow those in `order`. Of equal runs the newest counts. Folds and mixes of
    datasets are left out.
    """
    systems: dict[str, dict[int | None, tuple[Run, Any]]] = defaultdict(dict)
    for run, record in sorted(found, key=lambda each: each[0].finished):
        setup = run.setup
        if len(setup.datasets) == 1 and not setup.options["folds"]:
            own = setup.method, setup.shared_settings, setup.method_settings, _train_key(setup)
            systems[digest(own, record.data.key, record.computed_in, record.protocol)][
                setup.seed
            ] = run, record

    def rank(system: Seeds) -> tuple[int, bool]:
        setup = system[0][0].setup
        return order.index(setup.method) if setup.method in order else len(order), not setup.train

    baselines: list[Seeds] = []
    pairs = []
    by_seed = (
        [own[seed] for seed in sorted(own, key=lambda s: s or 0)] for own in systems.values()
    )
    for system in sorted(by_seed, key=rank):
        matching = [each for each in baselines if _comparable(each, system)]
        # One that only predicts meets every model's runs, unless its own model is among them.
        model = system[0][0].setup.model_name
        matching = [each for each in matching if each[0][0].setup.model_name == model] or matching
        pairs += [_with_shared_seeds(baseline, system) for baseline in matching]
        baselines += [] if matching else [system]
    return [pair for pair in pairs if pair.baseline]


def _train_key(setup: Setup) -> list[tuple[str, str]]:
    return [each.key for each in setup.train]


def _comparable(first: Seeds, second: Seeds) -> bool:
    """A method that only predicts needs no more than the same rows."""
    (run, record), (other_run, other_record) = first[0], second[0]
    a, b = run.setup, other_run.setup
    if a.method == b.method or record.data.key != other_record.data.key:
        return False
    if not (a.train and b.train):
        return True

    def is_default(setup: Setup, name: str) -> bool:
        default = setup.defaults.get(name, getattr(TrainOptions, name, None))
        return bool(setup.settings.get(name) == default)

    changed = differences(a.shared_settings, b.shared_settings)
    same_work = (_train_key(a), record.computed_in) == (_train_key(b), other_record.computed_in)
    return same_work and all(is_default(a, name) and is_default(b, name) for name in changed)


def _with_shared_seeds(baseline: Seeds, other: Seeds) -> Pair:
    sides = baseline, other
    seeds = [{run.setup.seed for run, _ in side} for side in sides]
    if None in seeds[0] | seeds[1]:
        return Pair(baseline, other, [])
    shared, titles = seeds[0] & seeds[1], [side[0][0].setup.title for side in sides]
    left_out = [
        Notice("seed_left_out", {"method": title, "seed": run.setup.seed, "other": rival})
        for side, title, rival in zip(sides, titles, titles[::-1], strict=True)
        for run, _ in side
        if run.setup.seed not in shared
    ]
    first, second = ([each for each in side if each[0].setup.seed in shared] for side in sides)
    return Pair(first, second, left_out)


def _is_below_chance(record: Any) -> bool:
    """Whether it is wrong significantly more often than guessing."""
    return not is_near_chance(100 - record.accuracy, 100 - record.chance, record.n)


def status_of(records: Sequence[EvaluationRecord]) -> str:
    """What a reader must know about one method's runs, in a few words."""
    weak = [_is_below_chance(each) for each in records if each.near_chance]
    where = "below" if all(weak) else "near or below" if any(weak) else "near"
    for words, count in (
        ("collapsed", sum(each.collapsed for each in records)),
        (f"{where} chance", len(weak)),
    ):
        if count:
            return words if count == len(records) else f"{count} of {len(records)} {words}"
    return ""
