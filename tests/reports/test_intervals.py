import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from human_eval.evaluation import estimate_pass_at_k
from human_eval.reports import intervals

TASKS = 164
TRIALS = 3000
settings = pytest.mark.parametrize(
    ("samples", "rate"), [(n, p) for n in (1, 10) for p in (0.2, 0.5, 0.8)]
)


def difficulties(generator, rate, spread):
    """Each task's own pass rate. With a low `spread`, most are near 0 or 1, as in life."""
    return generator.beta(spread * rate, spread * (1 - rate), (TRIALS, TASKS))


@settings
@pytest.mark.parametrize("spread", [0.7, 1000])
@pytest.mark.slow
def test_the_intervals_cover_the_truth_93_to_97_times_in_100(samples, rate, spread):
    generator = np.random.default_rng(0)
    runs = generator.binomial(samples, difficulties(generator, rate, spread)) / samples
    estimates = map(intervals.of_rates, runs.tolist())
    assert (
        0.93 <= np.mean([estimate.low <= rate <= estimate.high for estimate in estimates]) <= 0.97
    )


@settings
@pytest.mark.slow
def test_equal_models_are_called_different_about_5_times_in_100_at_most(samples, rate):
    generator = np.random.default_rng(1)
    truth = difficulties(generator, rate, 0.7)
    runs = (generator.binomial(samples, truth) - generator.binomial(samples, truth)) / samples
    if samples == 1:
        p_values = [intervals.sign_test(int((run > 0).sum()), int((run < 0).sum())) for run in runs]
    else:
        p_values = list(map(intervals.flip_test, runs.tolist()))
    assert 0.02 < np.mean(np.array(p_values) < 0.05) < 0.06
    estimates = [intervals.of_differences(run, 1 / samples) for run in runs.tolist()]
    assert 0.93 <= np.mean([estimate.low <= 0 <= estimate.high for estimate in estimates]) <= 0.97


@pytest.mark.parametrize("tasks", [8, 30, 164])
@pytest.mark.parametrize("samples", [10, 100])
def test_the_interval_of_a_large_even_gain_covers_it_about_95_times_in_100(tasks, samples):
    generator = np.random.default_rng(5)
    before, after = (generator.binomial(samples, rate, (TRIALS, tasks)) for rate in (0.25, 0.75))
    runs = ((after - before) / samples).tolist()
    estimates = [intervals.of_differences(run, 1 / samples) for run in runs]
    assert 0.93 <= np.mean([each.low <= 0.5 <= each.high for each in estimates]) <= 0.97


@given(st.integers(2, 2000))
def test_students_t_agrees_with_scipys(degrees):
    assert intervals.student_t(degrees) == pytest.approx(stats.t.ppf(0.975, degrees), rel=0.01)


@pytest.mark.parametrize("tasks", [3, 8, 164])
def test_an_interval_does_not_jump_when_every_task_reaches_100_percent(tasks):
    nearly, wholly = (intervals.of_rates([rate] * tasks) for rate in (1 - 1e-6, 1))
    assert nearly.low == pytest.approx(wholly.low, abs=1e-3)


@given(st.integers(0, 600), st.integers(1, 600))
def test_the_exact_test_agrees_with_scipys(up, down):
    assert intervals.sign_test(up, down) == pytest.approx(
        stats.binomtest(up, up + down).pvalue, rel=1e-6
    )


@given(st.integers(0, 200), st.integers(0, 200))
def test_one_sample_a_task_gives_wilsons_interval_at_the_ends_too(passed, failed):
    if passed + failed:
        estimate = intervals.of_rates([1.0] * passed + [0.0] * failed)
        expected = stats.binomtest(passed, passed + failed).proportion_ci(method="wilson")
        assert (estimate.low, estimate.high) == pytest.approx(tuple(expected))


@given(st.lists(st.integers(0, 10), min_size=1, max_size=20))
def test_an_interval_is_open_and_holds_its_estimate(counts):
    estimate = intervals.of_rates([count / 10 for count in counts])
    assert (
        0 <= estimate.low <= estimate.value <= estimate.high <= 1 and estimate.low < estimate.high
    )


def test_holms_adjustment():
    assert intervals.holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])


def pass_at(k, samples, correct):
    return estimate_pass_at_k(samples, range(samples + 1), k)[correct]


@pytest.mark.parametrize("samples", [(10, 10), (20, 20), (100, 100), (10, 100)])
@pytest.mark.parametrize("rate", [0.1, 0.5, 0.8])
@pytest.mark.slow
def test_equal_models_differ_in_pass_at_10_about_5_times_in_100_at_most(samples, rate):
    generator = np.random.default_rng(2)
    truth = difficulties(generator, rate, 0.7)
    samples_a, samples_b = samples
    a = pass_at(10, samples_a, generator.binomial(samples_a, truth))
    b = pass_at(10, samples_b, generator.binomial(samples_b, truth))
    if max(samples) == 10:
        p_values = [intervals.sign_test(int((d > 0).sum()), int((d < 0).sum())) for d in a - b]
    else:
        p_values = list(map(intervals.flip_test, (a - b).tolist()))
    assert np.mean(np.array(p_values) < 0.05) < 0.06


@pytest.mark.parametrize(("samples", "k"), [(2, 1), (10, 1), (20, 10)])
def test_the_error_from_sampling_is_the_spread_of_repeated_runs(samples, k):
    generator = np.random.default_rng(3)
    correct = generator.binomial(samples, difficulties(generator, 0.4, 0.7)[0], (TRIALS, TASKS))
    errors = [intervals.sampling_error([(samples, c) for c in run], k) for run in correct[:100]]
    spread = pass_at(k, samples, correct).mean(axis=1).std()
    assert np.sqrt(np.mean(np.square(errors))) == pytest.approx(spread, rel=0.05)
    assert intervals.sampling_error([(2 * k - 1, 1)], k) is None


@pytest.mark.parametrize("flipping", [0.1, 0.3])
def test_the_detectable_difference_is_found_about_4_times_in_5(flipping):
    generator = np.random.default_rng(4)
    flips = round(flipping * TASKS / 2)
    seen = intervals.of_differences([1, -1] * flips + [0] * (TASKS - 2 * flips), 1)
    size = intervals.detectable(seen, TASKS, 1, 0.05)
    shares = [(flipping + size) / 2, (flipping - size) / 2, 1 - flipping]
    runs = generator.multinomial(TASKS, shares, TRIALS).tolist()
    assert 0.72 < np.mean([intervals.sign_test(up, down) < 0.05 for up, down, _ in runs]) < 0.9


@given(st.lists(st.integers(-4, 4), min_size=2, max_size=8))
def test_the_flip_test_of_few_tasks_agrees_with_scipys_exact_one(quarters):
    differences = np.array(quarters) / 4
    exact = stats.permutation_test([differences], np.sum, permutation_type="samples")
    assert intervals.flip_test(differences.tolist()) == pytest.approx(exact.pvalue)


@pytest.mark.parametrize("tasks", [8, 12, 30])
def test_the_detectable_difference_is_not_overstated_on_few_tasks(tasks):
    size = intervals.detectable(intervals.of_differences([0] * tasks, 1 / 4), tasks, 1 / 4, 0.05)
    gains = np.random.default_rng(6).binomial(4, size, (500, tasks)) / 4
    assert np.mean([intervals.flip_test(run) < 0.05 for run in gains.tolist()]) > 0.78
    assert intervals.detectable(intervals.of_differences([0] * 5, 1 / 4), 5, 1 / 4, 0.05) is None


def test_a_tiny_p_value_is_not_zero():
    assert intervals.flip_test([0.5] * 100) / (2 * stats.norm.sf(10)) == pytest.approx(1)
