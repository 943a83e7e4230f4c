import numpy as np
import pytest
import torch

from pytest_ecgen.data.ecg_set import EcgSet
from pytest_ecgen.errors import EcgenError
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.reconstruction import (
    ReconstructionMAEMetric,
    ReconstructionMSEMetric,
    ReconstructionRMetric,
    ReconstructionRMSEMetric,
)
from pytest_ecgen.stats.resampling import Split

pytestmark = pytest.mark.filterwarnings("error")

DEFINITIONS = {
    ReconstructionMAEMetric: lambda x, y: np.abs(x - y).mean(),
    ReconstructionMSEMetric: lambda x, y: np.square(x - y).mean(),
    ReconstructionRMSEMetric: lambda x, y: np.sqrt(np.square(x - y).mean()),
    ReconstructionRMetric: lambda x, y: np.corrcoef(x, y)[0, 1],
}
for_each_metric = pytest.mark.parametrize("metric_class", DEFINITIONS)
LEADS = ["I", "II", "V1"]
RNG = np.random.default_rng(0)
REAL = (RNG.normal(size=(10, 3, 40)) + RNG.normal(100, 1, (10, 3, 1))).astype(np.float32)
SYNTH = (REAL + RNG.normal(0.1, [[0.2], [0.5], [1]], REAL.shape)).astype(np.float32)
SAMPLE_MASK = RNG.random(REAL.shape) < 0.4
LEAD_MASK = np.array([False, True, True])


def compute_mae(mask, real=REAL, synth=SYNTH):
    return ReconstructionMAEMetric(mask=mask).compute(real, synth, LEADS)


@for_each_metric
@pytest.mark.parametrize(
    ("mask", "expected_mask"),
    [
        (None, True),
        ([0, 1, 1], LEAD_MASK[:, None]),
        (["v1", "II"], LEAD_MASK[:, None]),
        ("II,V1", LEAD_MASK[:, None]),
        (SAMPLE_MASK[..., 0], SAMPLE_MASK[..., :1]),
        (SAMPLE_MASK[0, 0], SAMPLE_MASK[0, 0]),
        (SAMPLE_MASK[0], SAMPLE_MASK[0]),
        (SAMPLE_MASK[:, 0], SAMPLE_MASK[:, :1]),
        (SAMPLE_MASK[:, :1], SAMPLE_MASK[:, :1]),
        (torch.from_numpy(SAMPLE_MASK).float(), SAMPLE_MASK),
    ],
)
def test_score_matches_definition(metric_class, mask, expected_mask):
    unobserved, definition = np.broadcast_to(expected_mask, REAL.shape), DEFINITIONS[metric_class]
    x, y = REAL.astype(float), SYNTH.astype(float)
    result = metric_class(mask=mask).compute(REAL, torch.from_numpy(SYNTH), LEADS)
    assert result.score == pytest.approx(definition(x[unobserved], y[unobserved]))
    assert result.extra["n_samples"] == unobserved.sum()
    by_lead = {
        lead: definition(x[:, i][unobserved[:, i]], y[:, i][unobserved[:, i]])
        for i, lead in enumerate(LEADS)
        if unobserved[:, i].any()
    }
    assert result.per_lead_scores == pytest.approx(by_lead)


def test_splits_use_their_mask_rows_and_share_one_pass(monkeypatch):
    sets, rows = Comparison.from_data(REAL, SYNTH), np.array([7, 2, 9, 4])
    comparison = sets.select(sets.real[rows], sets.synth[rows])
    half, all_indices = np.array([3, 0]), np.arange(4)
    splits = [comparison.full_split, Split(half, half + 4), Split(all_indices, all_indices)]
    read, sizes = Comparison.read, []
    monkeypatch.setattr(
        Comparison, "read", lambda self, indices: sizes.append(len(indices)) or read(self, indices)
    )
    monkeypatch.setattr("pytest_ecgen.data.sources.MAX_CHUNK_SAMPLES", 3000)
    for metric_class, definition in DEFINITIONS.items():
        expected = [
            definition(
                REAL[indices][SAMPLE_MASK[indices]].astype(float),
                candidates[indices][SAMPLE_MASK[indices]].astype(float),
            )
            for indices, candidates in [(rows, SYNTH), (rows[half], SYNTH), (rows, REAL)]
        ]
        scores = [
            result.score for result in metric_class(mask=SAMPLE_MASK).measure(comparison, splits)
        ]
        assert scores == pytest.approx(expected)
    assert (sum(sizes), max(sizes)) == (16, 3)


def test_finding_names_worst_lead():
    assert compute_mae(None).findings[0].startswith("worst leads: V1 ")


def test_r_of_constant_signals():
    flat = np.full_like(REAL, 0.1)
    assert ReconstructionRMetric(mask=SAMPLE_MASK).compute(REAL, flat).score == 0
    result = ReconstructionRMetric(mask=SAMPLE_MASK).compute(flat, SYNTH)
    assert np.isnan(result.score)
    assert "constant" in result.reason


def test_unpaired_sets_give_reason():
    assert "paired" in compute_mae(None, synth=SYNTH[:5]).reason


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        ([0, 2], "only 1"),
        ([0.5, 1, 1], "only 1"),
        ([0, 0, 0], "marks nothing"),
        ([], "marks nothing"),
        (["V5"], "mask names V5"),
        (SAMPLE_MASK[:5], "does not fit"),
        (np.ones(10), "does not fit"),
    ],
)
def test_invalid_mask_raises(mask, message):
    with pytest.raises(EcgenError, match=message):
        compute_mae(mask)


def test_ambiguous_mask_shape_raises():
    with pytest.raises(EcgenError, match=r"reshape it to \(3, 1, 40\) or \(1, 3, 40\)"):
        compute_mae(SAMPLE_MASK[0], REAL[:3], SYNTH[:3])


@pytest.mark.parametrize("reordered", ["real", "synth", "both"])
@pytest.mark.parametrize("fs", [100, 200])
def test_reordered_leads_require_mask_by_name(reordered, fs):
    def make_set(role, data, rate):
        order = [2, 0, 1] if reordered in (role, "both") else [0, 1, 2]
        return EcgSet(data[:, order], rate, [LEADS[i] for i in order])

    real, synth = make_set("real", REAL, 100), make_set("synth", SYNTH, fs)
    with pytest.raises(EcgenError, match="reordered"):
        compute_mae([1, 0, 0], real, synth)
    expected = compute_mae([0, 0, 1], EcgSet(REAL, 100, LEADS), EcgSet(SYNTH, fs, LEADS))
    assert compute_mae(["V1"], real, synth).score == pytest.approx(expected.score)


def test_mask_must_fit_aligned_sets():
    real = EcgSet(REAL, 100, LEADS)
    with pytest.raises(EcgenError, match="does not fit"):
        compute_mae(LEAD_MASK, real, EcgSet(SYNTH[:, 1:], 100, LEADS[1:]))
    with pytest.raises(EcgenError, match="does not fit"):
        compute_mae(SAMPLE_MASK, real, EcgSet(SYNTH[..., ::2], 50, LEADS))


def test_parameters_contain_mask_digest():
    def get_digest(mask):
        return ReconstructionMAEMetric(mask=mask).parameters()["mask"]

    assert (
        get_digest(SAMPLE_MASK)
        == get_digest(torch.from_numpy(SAMPLE_MASK).float())
        != get_digest(~SAMPLE_MASK)
    )
    assert get_digest("v1,II") == get_digest({"II", "V1"}) != get_digest("II")
    assert (len(get_digest(SAMPLE_MASK)), get_digest(None)) == (12, None)
    assert not ReconstructionMAEMetric().is_in_default_suite([], [])
