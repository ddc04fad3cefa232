import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from mcqa_kit.evaluation.correlation import spearman
from mcqa_kit.evaluation.intervals import difference, estimate, holm
from mcqa_kit.evaluation.jackknife import Clusters

EXPERIMENTS = 600


def middling(sizes, suiting=0.3, seed_noise=0.1):
    """Groups are easy or hard for both systems, and `suiting` says how much they suit just one."""
    groups = np.repeat(np.arange(len(sizes)), sizes)

    def experiment(draw, seeds, equal):
        # One seed gives an interval for that seed, so its own chance is no part of the truth.
        noise = seed_noise * (seeds > 1)
        ease, spread = draw.normal(size=len(sizes))[groups], np.sqrt(2 + suiting**2 + noise**2)

        def system(skill):
            own = suiting * draw.normal(size=len(sizes))[groups] + draw.normal(0, noise, (seeds, 1))
            right = skill + ease + own + draw.normal(size=(seeds, len(groups))) > 0
            return 100.0 * right, 100 * stats.norm.cdf(skill / spread)

        return groups.tolist(), system(0.3 if equal else 0.5), system(0.3)

    return experiment


def rare(count, size, failing, slips=0.0):
    """Whole groups fail with all seeds, and single rows slip with one."""
    groups = np.arange(count).repeat(size)

    def experiment(draw, seeds, equal):
        def system(share):
            right = (draw.random(count) >= share)[groups] & (
                draw.random((seeds, len(groups))) >= slips
            )
            return 100.0 * right, 100 * (1 - share) * (1 - slips)

        return groups.tolist(), system(failing if equal else 0), system(failing)

    return experiment


LAYOUTS = {
    "one large group": middling([300] + [5] * 20),
    "one large group that differs more": middling([300] + [5] * 20, suiting=1),
    "sizes of 400 / k²": middling([400 // k**2 for k in range(1, 21)]),
    "independent rows near 100": rare(120, 1, 0.01),
    "a few groups fail": rare(24, 5, 0.05),
    "more groups fail": rare(24, 5, 0.23),
    "a few groups fail among slips": rare(24, 20, 0.05, slips=0.03),
    "even groups": middling([5] * 24),
    "many groups and noisy seeds": middling(np.arange(120) % 7 + 1, seed_noise=0.4),
}


def experiments(layout, seeds, equal=False, count=EXPERIMENTS):
    draw = np.random.default_rng(seeds)
    return [layout(draw, seeds, equal) for _ in range(count)]


@pytest.mark.parametrize("seeds", [1, 3, 5])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_intervals_cover_the_truth_and_equal_systems_seldom_differ(layout, seeds):
    covered = []
    for groups, (a, true_a), (b, true_b) in experiments(LAYOUTS[layout], seeds):
        paired, alone = difference(a, b, groups), estimate(b, groups)
        covered += [
            (
                paired.ci_low <= true_a - true_b <= paired.ci_high,
                alone.ci_low <= true_b <= alone.ci_high,
            )
        ]
        assert (paired.p < 0.05) <= (paired.ci_low * paired.ci_high > 0) or "McNemar" in paired.test
    assert min(np.mean(covered, 0)) >= 0.93
    equal = experiments(LAYOUTS[layout], seeds, equal=True)
    assert np.mean([difference(a, b, groups).p < 0.05 for groups, (a, _), (b, _) in equal]) <= 0.07


@pytest.mark.parametrize(("count", "size"), [(12, 5), (24, 20), (120, 4), (100, 1)])
def test_even_groups_get_little_more_than_the_textbook_interval(count, size):
    """That is Student's on the groups' means, with one row's worth for continuity."""
    widths = []
    for groups, (a, _), (b, _) in experiments(middling([size] * count), 1, count=200):
        found, gaps = difference(a, b, groups), (a - b).reshape(count, size).mean(1)
        half = stats.t.ppf(0.975, count - 1) * stats.sem(gaps) + 100 / count / size
        widths.append((found.ci_high - found.ci_low, 2 * half))
    ours, textbook = np.mean(widths, 0)
    assert textbook <= ours <= 1.1 * textbook


@given(st.lists(st.integers(1, 40), min_size=2, max_size=8))
def test_the_degrees_of_freedom_are_those_of_the_full_matrices(sizes):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    # Each row of this takes the rows' values to the mean without one group, less the whole mean.
    others = groups != np.arange(len(sizes))[:, None]
    jackknife = others / others.sum(1, keepdims=True) - 1 / len(groups)
    weights = np.linalg.eigvalsh(jackknife @ jackknife.T)
    expected = 1 / len(groups) / weights.sum(), weights.sum() ** 2 / (weights @ weights)
    assert Clusters(groups).calibration(np.zeros(len(groups))) == pytest.approx(expected)


@pytest.mark.parametrize(("count", "size"), [(120, 1), (24, 5)])
def test_two_perfect_systems_get_clopper_and_pearsons_bound_for_their_groups(count, size):
    perfect = np.full((1, count * size), 100.0)
    found = difference(perfect, perfect, np.arange(count).repeat(size))
    bound = 100 * stats.binomtest(0, count).proportion_ci().high
    assert (found.ci_low, found.ci_high, found.p) == pytest.approx((-bound, bound, 1))


@pytest.mark.parametrize("count", [3, 6, 10])
def test_groups_that_agree_but_for_rounding_are_no_surer_than_their_signs(count):
    b = np.random.default_rng(0).choice([100 / 3, 200 / 7, 10.1], (1, 3 * count))
    found = difference(b + 100 / 3, b, np.arange(count).repeat(3))
    assert found.p >= 2 ** (1 - count)
    assert (found.ci_low <= 0) == (found.p >= 0.05)


@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=2, max_size=200))
def test_one_seed_on_independent_rows_is_mcnemars_exact_test(pairs):
    a, b = 100.0 * np.array(pairs).T
    wins, losses = int((a > b).sum()), int((a < b).sum())
    expected = stats.binomtest(wins, wins + losses).pvalue if wins + losses else 1
    assert difference(a[None], b[None], range(len(a))).p == pytest.approx(expected)


def test_copies_of_a_row_in_its_group_add_no_certainty():
    a, b = 100.0 * (np.random.default_rng(0).random((2, 1, 300)) > 0.5)
    once = difference(a, b, range(300))
    tenfold = difference(a.repeat(10, 1), b.repeat(10, 1), np.arange(300).repeat(10))
    assert tenfold.ci_low == pytest.approx(once.ci_low, abs=0.4)


def test_holm_steps_down_and_skips_what_was_not_tested():
    assert holm([0.04, None, 0.01, 0.03]) == pytest.approx([0.06, None, 0.03, 0.06])


def test_a_rank_correlation_needs_five_points_and_is_never_certain():
    x, y = [1, 2, 3, 4, 5, 5], [2, 1, 4, 3, 7, 6]
    assert spearman(x, y)[0] == pytest.approx(stats.spearmanr(x, y).statistic)
    assert spearman(x[:4], y[:4]) is None
    assert spearman(x[:5], x[:5])[1] < 0.5
