"""TEAM - Score, from runs that differ in their method and their seed, and in nothing else."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean

from ..draws import digest
from ..places import PathLike
from ..tables.info import TableInfo
from .evaluations import Evaluation
from .folder import readable_runs
from .record import Run

Seeds = list[tuple[Run, Evaluation]]


@dataclass(frozen=True)
class Delta:
    #: Each method's runs, one for each seed that both have.
    score: list[Evaluation]
    team: list[Evaluation]
    #: The other settings with runs on the same table, which are older or have fewer rows.
    others: int = 0

    @property
    def accuracies(self) -> tuple[float, float]:
        """Score's and TEAM's, as means over the seeds."""
        return fmean(e.accuracy for e in self.score), fmean(e.accuracy for e in self.team)

    @property
    def delta(self) -> float | None:
        """None if a run has collapsed, since its accuracy then says nothing about its method."""
        score, team = self.accuracies
        return None if any(each.collapsed for each in (*self.score, *self.team)) else team - score


def paired(found: Iterable[tuple[Run, Evaluation]]) -> list[tuple[Seeds, Seeds]]:
    """Score's and TEAM's runs that differ only in method and seed, on the same rows.

    A seed counts if both have it, and of equal runs the newest. Folds and mixes are left out.
    """
    alike: dict[str, dict[str, dict[int, tuple[Run, Evaluation]]]] = defaultdict(dict)
    for run, evaluation in sorted(found, key=lambda each: each[0].finished):
        setup = run.setup
        if setup.kind == "choice" and len(setup.train) == 1 and not setup.options["folds"]:
            shared = setup.paired_settings | {"seed": None}, setup.train[0].key
            methods = alike[digest(*shared, evaluation.data.key, evaluation.precision)]
            name = digest(setup.method_settings) if setup.method == "team" else ""
            methods.setdefault(name, {})[setup.settings["seed"]] = run, evaluation
    pairs = []
    for methods in alike.values():
        score = methods.pop("", {})
        for team in methods.values():
            if seeds := sorted(score.keys() & team.keys()):
                pairs.append(([score[seed] for seed in seeds], [team[seed] for seed in seeds]))
    return pairs


def stored_pairs(workdir: PathLike | None) -> list[tuple[Seeds, Seeds]]:
    return paired((run, each) for run, own in readable_runs(workdir) for each in own)


def newest_delta(table: TableInfo, pairs: list[tuple[Seeds, Seeds]]) -> Delta | None:
    """Of the pairs that were trained on this dataset and evaluated on this table: those with the
    most rows, then those with TEAM's usual options, then the newest."""

    def fits(run: Run, evaluation: Evaluation) -> bool:
        scored, own = evaluation.data.table, run.setup.validation[0].table
        home = run.setup.learnt == scored.dataset or own.fingerprint == table.fingerprint
        return home and scored.fingerprint == table.fingerprint

    def rank(pair: tuple[Seeds, Seeds]) -> tuple[int, bool, str]:
        team = pair[1][0][1]
        return team.n, not team.variant, max(run.finished for side in pair for run, _ in side)

    if not (found := [pair for pair in pairs if fits(*pair[0][0])]):
        return None
    score, team = ([each for _, each in side] for side in max(found, key=rank))
    return Delta(score, team, len(found) - 1)
