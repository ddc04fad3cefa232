"""Simulations of the tests of similarity, of slices, and of the power calculation."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from mcqa_kit.evaluation.answers import NONE, Answers
from mcqa_kit.evaluation.intervals import Regression, difference, estimate, slope
from mcqa_kit.evaluation.jackknife import Clusters
from mcqa_kit.evaluation.power import sample_size
from mcqa_kit.evaluation.similarity import AnswerPairs, PairScores
from mcqa_kit.evaluation.similarity_tests import distractor_tests

SIZES = {
    "independent rows": [1] * 300,
    "even groups": [8] * 40,
    "sizes of 100 / k": [100 // k for k in range(1, 101)],
    "one large group": [300] + [5] * 20,
    "sizes of 400 / k²": [400 // k**2 for k in range(1, 21)],
}


def groups_of(sizes):
    return np.repeat(np.arange(len(sizes)), sizes)


def dataset(draw, sizes, seeds, effect, skewed=False, skill=0.3, lead=0.0):
    """Similarity goes with the groups, makes questions harder, and suits some seeds more."""
    groups = groups_of(sizes)
    x = (draw.normal(size=len(sizes))[groups] + draw.normal(size=len(groups))) / 2**0.5
    # As BLEU between short answers, which is zero for most questions.
    x = np.where(x > 1.2, np.exp(x), 0) / 2 if skewed else x
    ease = skill + draw.normal(size=len(sizes))[groups] - 0.2 * x * (not lead)

    def system(own):
        by_seed = draw.normal(0, 0.1 * (seeds > 1), (2, seeds, 1))
        own = own + 0.5 * draw.normal(size=len(sizes))[groups] + by_seed[0] + by_seed[1] * x / 2
        return 100.0 * (ease + own + draw.normal(size=(seeds, len(groups))) > 0)

    return Regression([system(lead + effect * x), system(0)], groups, x)


def slope_rate(layouts, seeds, effect, count, **kind):
    draw, found = np.random.default_rng(seeds), []
    for _ in range(count):
        parts = [dataset(draw, sizes, seeds, effect, **kind) for sizes in layouts]
        if parts := [each for each in parts if each.is_testable]:
            tested = slope(parts)
            found.append(tested.p < 0.05 and tested.estimate * effect >= 0)
    return np.mean(found)


@pytest.mark.parametrize(
    ("layout", "seeds", "kind"),
    [
        ("independent rows", 1, {"skewed": True, "skill": 2, "lead": 0.7}),
        ("even groups", 3, {"lead": 0.5}),
        ("one large group", 1, {}),
        ("sizes of 400 / k²", 3, {"skewed": True}),
    ],
)
def test_a_slope_is_seldom_found_where_there_is_none(layout, seeds, kind):
    assert slope_rate([SIZES[layout]], seeds, 0, 300, **kind) <= 0.07


def test_a_planted_slope_is_found_and_more_often_when_datasets_are_pooled():
    even = SIZES["even groups"]
    assert slope_rate([even], 3, 0.7, 50) >= 0.8
    assert slope_rate([even] * 4, 3, 0.3, 50) >= slope_rate([even], 3, 0.3, 50) + 0.3
    assert slope_rate(list(SIZES.values()), 3, 0, 150) <= 0.07


def test_the_pooled_slope_is_that_of_least_squares_with_an_intercept_for_each_dataset():
    draw = np.random.default_rng(0)
    parts = [dataset(draw, [2] * 30, 2, 0.5, lead=lead) for lead in (-1, 2)]
    parts[1] = Regression(parts[1].systems, parts[1].groups, 3 * parts[1].covariate + 9)
    x = np.concatenate([each.covariate for each in parts])
    y = np.concatenate([(each.systems[0] - each.systems[1]).mean(0) for each in parts])
    design = np.column_stack([x, np.eye(2).repeat(60, 0)])
    assert slope(parts).estimate == pytest.approx(np.linalg.lstsq(design, y)[0][0])


@given(st.lists(st.integers(1, 20), min_size=3, max_size=8))
def test_a_slopes_jackknife_is_that_of_refitting_without_each_group(sizes):
    groups = groups_of(sizes)
    x, y = np.random.default_rng(0).normal(size=(2, len(groups)))
    design = np.column_stack([np.ones(len(x)), x])
    whole = np.linalg.pinv(design)[1]
    without = [np.linalg.pinv(design * (groups != g)[:, None])[1] for g in range(len(sizes))]
    jackknife, clusters = whole - np.array(without), Clusters(groups, x)
    assert clusters.influence(y) == pytest.approx(jackknife @ y)
    weights = np.linalg.eigvalsh(jackknife @ jackknife.T)
    expected = whole @ whole / weights.sum(), weights.sum() ** 2 / (weights @ weights)
    assert clusters.calibration(0 * y) == pytest.approx(expected)


def test_a_covariate_that_varies_in_one_group_alone_has_no_slope():
    scores = [np.zeros((1, 6))]
    assert not Regression(scores, [0, 0, 1, 1, 2, 2], np.array([1.0, 2, 5, 5, 5, 5])).is_testable
    assert not Regression(scores, range(6), np.full(6, 0.1)).is_testable


def distractor_rates(sizes, seeds, pulls, count, skills=(1.5, 0.0), shared=0.0):
    """Choice 0 is right and choice 1 is most like it. Each group has its own taste for that one,
    and with `shared` both systems are drawn to it on the hard questions alone."""
    draw, groups, found = np.random.default_rng(seeds), groups_of(sizes), []
    rows = [{"id": str(n), "choices": list("abcd"), "label": 0} for n in range(len(groups))]
    pairs = AnswerPairs(
        SimpleNamespace(of_kind=lambda _: SimpleNamespace(labelled_positions=[0])), rows
    )
    similarity = {"m": PairScores(pairs, [9, 5, 1] * len(rows), "")}
    for _ in range(count):
        ease, systems = draw.normal(size=len(rows)), {}
        for name, pull, skill in zip("AB", pulls, skills, strict=True):
            taste = draw.uniform(-0.15, 0.15, len(sizes))[groups] + shared * (ease < -0.5)
            taste = taste + draw.uniform(-0.05, 0.05, (seeds, 1)) * (seeds > 1)
            lucky, nearest = draw.random((2, seeds, len(rows)))
            wrong = np.where(nearest < 1 / 3 + pull + taste, 1, 2)
            picks = np.where(lucky < stats.norm.cdf(skill - 0.7 + ease), 0, wrong)
            none = np.full(picks.shape, NONE)
            ids = np.array(pairs.ids, object)
            systems[name] = Answers(ids, groups, 100.0 * (picks == 0), picks, none, np.zeros(1))
        tests = {(t.system, t.against): t.p < 0.05 for t in distractor_tests(systems, similarity)}
        found.append([tests.get(key, False) for key in [("B", "chance"), ("A", "B")]])
    return np.mean(found, 0)


@pytest.mark.parametrize(("layout", "seeds"), [("even groups", 3), ("sizes of 400 / k²", 1)])
def test_systems_without_a_taste_for_the_nearest_distractor_seldom_show_one(layout, seeds):
    assert max(distractor_rates(SIZES[layout], seeds, (0, 0), 200)) <= 0.07


def test_a_planted_taste_is_found_and_more_skill_is_not_taken_for_one():
    assert min(distractor_rates([1] * 600, 3, (-0.1, 0.2), 30)) >= 0.8
    assert distractor_rates([1] * 600, 1, (0, 0), 400, shared=0.45)[1] <= 0.07


def macro_coverage(sizes, seeds, count):
    """Of three slices, the smallest has a twentieth of the rows."""
    draw, groups, covered = np.random.default_rng(seeds), groups_of(sizes), []
    slices, skills = draw.choice(3, len(groups), p=[0.8, 0.15, 0.05]), np.array([1, 0, -0.5])
    clusters = Clusters(groups, weights=1 / np.bincount(slices)[slices])
    for _ in range(count):
        ease = skills[slices] + draw.normal(size=len(sizes))[groups]
        found = estimate(100.0 * (ease + draw.normal(size=(seeds, len(groups))) > 0), clusters)
        covered.append(
            found.ci_low <= 100 * stats.norm.cdf(skills / 2**0.5).mean() <= found.ci_high
        )
    return np.mean(covered)


@pytest.mark.parametrize("layout", SIZES)
def test_the_macro_averages_interval_covers_the_truth(layout):
    assert macro_coverage(SIZES[layout], 1, 300) >= 0.93


def experiment(draw, sizes, seeds, points, seed_noise):
    """B scores 50, and A `points` more."""
    groups, noise = groups_of(sizes), seed_noise * (seeds > 1)
    ease = draw.normal(size=len(sizes))[groups] / 2 + draw.normal(size=len(groups))
    lead = stats.norm.ppf(0.5 + points / 100) * np.sqrt(1.25 + 0.3**2 + noise**2 + 0.5**2)

    def system(skill):
        own = 0.3 * draw.normal(size=len(sizes))[groups] + draw.normal(0, noise, (seeds, 1))
        return 100.0 * (skill + ease + own + draw.normal(0, 0.5, (seeds, len(groups))) > 0)

    return system(lead), system(0), groups


def power(draw, count, *design):
    return np.mean([difference(*experiment(draw, *design)).p < 0.05 for _ in range(count)])


@pytest.mark.parametrize(
    ("layout", "seeds", "noise"),
    [("independent rows", 1, 0), ("even groups", 5, 0.15), ("sizes of 100 / k", 3, 0.05)],
)
def test_the_detectable_difference_is_found_four_times_in_five(layout, seeds, noise):
    draw, sizes = np.random.default_rng(0), SIZES[layout]
    pilots = [difference(*experiment(draw, sizes, seeds, 0, noise)) for _ in range(60)]
    points = np.median([each.detectable or 100 for each in pilots])
    assert power(draw, 250, sizes, seeds, points, noise) == pytest.approx(0.8, abs=0.1)


def test_a_planned_experiment_has_the_power_that_it_was_planned_for():
    draw = np.random.default_rng(0)
    plans = [sample_size(*experiment(draw, [4] * 100, 5, 0, 0.08), 5) for _ in range(15)]
    with_ten = [{d.seeds: d.questions for d in each.designs}.get(10, np.inf) for each in plans]
    questions = np.median(with_ten)
    assert power(draw, 200, [4] * int(questions / 4), 10, 5, 0.08) == pytest.approx(0.8, abs=0.1)


def test_a_plan_says_when_more_seeds_or_more_questions_cannot_help():
    draw = np.random.default_rng(0)
    few_rows = sample_size(*experiment(draw, [1] * 300, 5, 0, 0.001), 3)
    noisy_seeds = sample_size(*experiment(draw, [1] * 9000, 3, 0, 0.3), 3)
    assert (few_rows.seeds, few_rows.designs[0].questions > 300) == (None, True)
    assert (noisy_seeds.questions, noisy_seeds.seeds > 3) == (None, True)


def slice_rate(sizes, seeds, effect, count):
    """How often a slice with a tenth of the rows, which gathers in some groups, stands out."""
    draw, groups, found = np.random.default_rng(seeds), groups_of(sizes), []
    for _ in range(count):
        inside = draw.normal(size=len(sizes))[groups] + draw.normal(size=len(groups)) > 1.8
        ease = 1.2 + draw.normal(size=len(sizes))[groups] / 2 - effect * inside
        scores = 100.0 * (ease + draw.normal(size=(seeds, len(groups))) > 0)
        contrast = Regression([scores], groups, 1.0 * inside)
        found.append(contrast.is_testable and slope([contrast]).p < 0.05)
    return np.mean(found)


def test_a_slice_stands_out_only_where_it_differs():
    assert slice_rate(SIZES["sizes of 100 / k"], 1, 0, 300) <= 0.07
    assert slice_rate(SIZES["independent rows"], 1, 1.5, 40) >= 0.8


def agreeing(draw, rows, share, points):
    """Equal systems disagree on this share. A difference raises wins as it lowers losses."""
    differing, luck = np.hypot(share, points / 100), draw.random(rows)
    a, b = np.array([draw.random(rows) < 0.8] * 2)
    a[luck < differing] = luck[luck < differing] < (differing + points / 100) / 2
    b[luck < differing] = ~a[luck < differing]
    return 100.0 * a[None], 100.0 * b[None], np.arange(rows)


@pytest.mark.parametrize(("rows", "share"), [(120, 0), (500, 0.01), (500, 0.04)])
def test_the_detectable_difference_holds_for_systems_that_seldom_disagree(rows, share):
    draw = np.random.default_rng(0)
    points = np.median([difference(*agreeing(draw, rows, share, 0)).detectable for _ in range(21)])
    found = [difference(*agreeing(draw, rows, share, points)).p < 0.05 for _ in range(250)]
    assert np.mean(found) == pytest.approx(0.8, abs=0.1)
