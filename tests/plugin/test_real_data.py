import numpy as np
import pytest

from pytest_ecgen import run_gates

pytestmark = pytest.mark.realdata


def run(project, *args):
    return project.run_pytest("--ecgen-real", "real.npy", "--ecgen-synth", "gen.npy", *args)


def test_pulse2pulse_fails_until_accepted_then_detects_defects(project, real_ecgs):
    generated = real_ecgs("pulse2pulse")
    project.save("real", real_ecgs("chapman")[:400])
    project.save("gen", generated[:200])
    first = run(project)
    assert {first.gates[name]["status"] for name in ("realism", "fed", "mmd")} == {"failed"}
    assert run(project, "--ecgen-update").ret == 0
    project.save("gen", generated[200:400])
    assert run(project).ret == 0
    assert run(project, "--ecgen-plant=gain").ret == 1
    project.save("gen", np.zeros_like(generated[:200]))
    run(project).assert_outcomes(failed=1)


def test_one_half_of_chapman_passes_against_other(project, real_ecgs):
    project.save("real", real_ecgs("chapman")[::2])
    project.save("gen", real_ecgs("chapman")[1::2])
    result = run(project)
    assert result.ret == 0
    assert len(result.gates) >= 40


def test_bare_100_hz_array_names_rate_option(project, real_ecgs):
    project.save("real", real_ecgs("ptbxl_100hz")[:50])
    project.save("gen", real_ecgs("ptbxl_100hz")[50:100])
    result = run(project)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert "--ecgen-fs" in result.text


@pytest.mark.realdata
@pytest.mark.parametrize(
    ("accepted", "candidate", "expected"),
    [
        ("seed0_steps3", "seed1", True),
        ("seed2", "seed0_redraw", True),
        ("seed0", "seed0_at30", False),
    ],
)
def test_better_and_retrained_models_pass_and_worse_ones_fail(
    real_ecgs, tmp_path, accepted, candidate, expected
):
    real = real_ecgs("ptbxl_holdout")[::9]
    options = {"fs": 100, "thresholds": tmp_path, "metrics": "realism,fed,mmd,spectral_entropy"}
    assert run_gates(real, real_ecgs(f"flow_{accepted}"), update=True, **options).passed
    assert run_gates(real, real_ecgs(f"flow_{candidate}"), **options).passed == expected
