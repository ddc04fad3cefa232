"""TEAM - Score, from runs that differ in their method and their seed, and in nothing else."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

from ..draws import digest
from ..places import PathLike
from ..tables.info import TableInfo
from .evaluations import Evaluation
from .folder import readable_runs
from .record import Run

Seeds = list[tuple[Run, Evaluation]]


class Pair(NamedTuple):
    #: Each method's runs, one for each seed that both have.
    score: Seeds
    team: Seeds
    #: Sentences on the seeds that only one method has.
    left_out: list[str]

    @property
    def weight(self) -> tuple[int, bool, int, int, str]:
        """By this, one of several settings stands for a dataset, so that no quick trial does."""
        run, team = self.team[0]
        newest = max(each.finished for each, _ in (*self.score, *self.team))
        size = run.train_rows * team.n
        return size, not team.variant, len(self.team), run.train_questions, newest


@dataclass(frozen=True)
class Delta:
    #: Each method's runs, one for each seed that both have.
    score: list[Evaluation]
    team: list[Evaluation]
    #: The other settings with runs on the same table, which are older or have fewer rows.
    others: int = 0
    #: Sentences on the seeds that only one method has.
    left_out: list[str] = field(default_factory=list)

    @property
    def accuracies(self) -> tuple[float, float]:
        """Score's and TEAM's, as means over the seeds."""
        return fmean(e.accuracy for e in self.score), fmean(e.accuracy for e in self.team)

    @property
    def delta(self) -> float | None:
        """None if a run has collapsed, since its accuracy then says nothing about its method."""
        score, team = self.accuracies
        return None if any(each.collapsed for each in (*self.score, *self.team)) else team - score


def paired(found: Iterable[tuple[Run, Evaluation]]) -> list[Pair]:
    """Score's and TEAM's runs that differ only in method and seed, on the same rows.

    A seed counts if both have it, and of equal runs the newest. Folds and mixes are left out.
    """
    alike: dict[str, dict[str, dict[int, tuple[Run, Evaluation]]]] = defaultdict(dict)
    for run, evaluation in sorted(found, key=lambda each: each[0].finished):
        setup = run.setup
        if setup.kind == "choice" and len(setup.train) == 1 and not setup.options["folds"]:
            shared = setup.paired_settings | {"seed": None}, setup.train[0].key
            methods = alike[digest(*shared, evaluation.data.key, evaluation.computed_in)]
            name = digest(setup.method_settings) if setup.method == "team" else ""
            methods.setdefault(name, {})[setup.settings["seed"]] = run, evaluation
    pairs = []
    for methods in alike.values():
        score = methods.pop("", {})
        for team in methods.values():
            if seeds := sorted(score.keys() & team.keys()):
                sides = ([side[seed] for seed in seeds] for side in (score, team))
                left_out = [
                    f"{name}'s run with seed {seed} is left out, as {other} has none with it."
                    for name, other, side in (("Score", "TEAM", score), ("TEAM", "Score", team))
                    for seed in sorted(side.keys() - seeds)
                ]
                pairs.append(Pair(next(sides), next(sides), left_out))
    return pairs


def stored_pairs(workdir: PathLike | None) -> list[Pair]:
    return paired((run, each) for run, own in readable_runs(workdir) for each in own)


def main_delta(table: TableInfo, pairs: list[Pair]) -> Delta | None:
    """That of the weightiest pair that was trained on this dataset and evaluated on this table."""

    def fits(run: Run, evaluation: Evaluation) -> bool:
        scored, own = evaluation.data.table, run.setup.validation[0].table
        home = run.setup.learnt == scored.dataset or own.fingerprint == table.fingerprint
        return home and scored.fingerprint == table.fingerprint

    if not (found := [pair for pair in pairs if fits(*pair.score[0])]):
        return None
    score, team, left_out = max(found, key=lambda pair: pair.weight)
    return Delta([e for _, e in score], [e for _, e in team], len(found) - 1, left_out)
