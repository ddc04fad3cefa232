"""TEAM - Score, from two runs that differ in their method and in nothing else."""

from collections import defaultdict
from dataclasses import dataclass

from ..draws import digest
from ..places import PathLike
from ..tables.info import TableInfo
from .evaluations import Evaluation
from .folder import readable_runs
from .record import Run


@dataclass(frozen=True)
class Delta:
    score: Evaluation
    team: Evaluation
    #: The other pairs of runs on the same table, which are older or were scored on fewer rows.
    other_pairs: int = 0

    @property
    def delta(self) -> float | None:
        """None if a run has collapsed, since its accuracy then says nothing about its method."""
        if self.score.collapsed or self.team.collapsed:
            return None
        return self.team.accuracy - self.score.accuracy


def newest_delta(table: TableInfo, workdir: PathLike | None) -> Delta | None:
    """Of the pairs that were trained on this dataset and evaluated on this table: those with the
    most rows, then those with TEAM's usual options, then the newest."""
    alike: dict[str, dict[str, tuple[Run, Evaluation]]] = defaultdict(dict)
    found = [(run, each) for run, evaluations in readable_runs(workdir) for each in evaluations]
    for run, evaluation in sorted(found, key=lambda each: each[0].finished):
        setup, scored = run.setup, evaluation.data.table
        if setup.options["folds"]:
            continue
        if scored.fingerprint == table.fingerprint and (
            [each.table.dataset for each in setup.train] == [scored.dataset]
            or [each.table.fingerprint for each in setup.validation] == [table.fingerprint]
        ):
            key = digest(
                setup.pairing, setup.settings["seed"], evaluation.data.key, evaluation.precision
            )
            alike[key][setup.method + evaluation.variant] = run, evaluation
    pairs = [
        (runs["score"], team)
        for runs in alike.values()
        for team in runs.values()
        if "score" in runs and team[1].method == "team"
    ]
    if not pairs:
        return None
    score, team = max(
        pairs, key=lambda p: (p[0][1].n, not p[1][1].variant, max(run.finished for run, _ in p))
    )
    return Delta(score[1], team[1], len(pairs) - 1)
