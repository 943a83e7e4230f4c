import numpy as np
import pytest
import torch
from torch import nn

from pytest_ecgen.errors import EcgenError
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.critic import CriticGapMetric, GradientPenaltyMetric
from pytest_ecgen.stats.resampling import Split

for_each_metric = pytest.mark.parametrize("metric_class", [CriticGapMetric, GradientPenaltyMetric])
REAL = np.random.default_rng(0).normal(1, 1, (33, 2, 20)).astype(np.float32)
SYNTH = np.random.default_rng(1).normal(0, 1, (40, 2, 20)).astype(np.float32)


def make_linear_critic(dtype=torch.float32):
    model = nn.Sequential(nn.Flatten(), nn.Dropout(), nn.Linear(40, 1))
    nn.init.constant_(model[2].weight, 0.5)
    return model.to(dtype)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
def test_linear_critic_matches_closed_form(dtype):
    critic, tolerance = make_linear_critic(dtype), 1e-2 if dtype == torch.bfloat16 else 1e-5
    gap = 0.5 * 40 * (REAL.mean() - SYNTH.mean())
    assert CriticGapMetric(critic=critic).compute(REAL, SYNTH).score == pytest.approx(
        gap, tolerance
    )
    penalty = GradientPenaltyMetric(critic=critic).compute(REAL, SYNTH)
    assert penalty.score == pytest.approx(10 * (np.sqrt(10) - 1) ** 2)
    assert penalty.extra["gradient_norm"] == pytest.approx(np.sqrt(10))


def test_penalty_uses_uniform_interpolates():
    # The gradient of ‖x‖²/2 is x, so its norm is uniform on (1, 4): the mean of (norm − 1)² is 3.
    real, synth = np.full((2000, 1, 16), 1.0), np.full((2000, 1, 16), 0.25)
    scores = [
        GradientPenaltyMetric(
            critic=lambda x: (x**2).sum((1, 2)) / 2, weight=2, seed=seed, batch_size=size
        )
        .compute(real, synth)
        .score
        for seed, size in [(0, 500), (0, 77), (1, 500)]
    ]
    assert scores == pytest.approx([6] * 3, rel=0.06)
    assert scores[0] == scores[1] != scores[2]


@pytest.mark.parametrize(
    "critic", [lambda x: x, lambda x: x.mean((1, 2)).squeeze(), lambda x: x.numpy().mean((1, 2))]
)
def test_gap_accepts_patches_squeezed_scores_and_arrays(critic):
    score = CriticGapMetric(critic=critic).compute(REAL[:25], SYNTH).score  # a last batch of one
    assert score == pytest.approx(REAL[:25].mean() - SYNTH.mean(), 1e-5)


@for_each_metric
def test_critic_state_is_preserved_and_seeded(metric_class):
    critic = make_linear_critic()
    critic.register_forward_pre_hook(lambda _, args: args[0].mul_(torch.rand(())))
    state = torch.get_rng_state()
    first = metric_class(critic=critic).compute(REAL, SYNTH).score
    assert torch.equal(torch.get_rng_state(), state)
    assert critic.training
    assert all(weight.grad is None for weight in critic.parameters())
    with torch.random.fork_rng(), torch.inference_mode():
        torch.rand(3)
        assert metric_class(critic=critic).compute(REAL, SYNTH).score == first


@pytest.mark.parametrize(
    ("metric_class", "calls"), [(CriticGapMetric, 73), (GradientPenaltyMetric, 57)]
)
def test_critic_runs_once_per_recording(metric_class, calls):
    sizes = []
    metric = metric_class(critic=lambda x: sizes.append(len(x)) or (x**2).mean((1, 2)))
    sets = Comparison.from_data(REAL, SYNTH)
    comparison, indices = sets.select(sets.real, sets.synth), np.arange(16)
    splits = [
        Split(indices, np.arange(*bounds)) for bounds in [(33, 73), (33, 53), (16, 33), (16, 24)]
    ]
    results = metric.measure(comparison, splits)
    assert sum(sizes) == calls
    for split, result in zip(splits, results, strict=True):
        assert metric.measure(comparison, [split])[0].score == pytest.approx(result.score)


@pytest.mark.parametrize(
    ("metric_class", "critic", "reason"),
    [
        (CriticGapMetric, None, 'assert_metric("critic_gap", critic=model)'),
        (GradientPenaltyMetric, None, "needs a critic"),
        (CriticGapMetric, lambda x: x.mean(), "must score each recording"),
        (CriticGapMetric, lambda x: (x, x), "got tuple"),
        (CriticGapMetric, lambda x: x.log(), "non-finite"),
        (GradientPenaltyMetric, lambda x: x.detach(), "no gradient"),
    ],
)
def test_unusable_critic_gives_nan_and_reason(metric_class, critic, reason):
    result = metric_class(critic=critic).compute(REAL, SYNTH)
    assert np.isnan(result.score)
    assert reason in result.reason


@for_each_metric
def test_critic_is_validated_and_excluded_from_parameters(metric_class):
    assert metric_class(critic=make_linear_critic()).parameters() == metric_class().parameters()
    assert "critic" not in metric_class().parameters()
    assert not metric_class().is_in_default_suite([], [])
    with pytest.raises(EcgenError, match="got str"):
        metric_class(critic="critic.pt")
