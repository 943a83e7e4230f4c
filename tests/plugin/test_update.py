import numpy as np
import pytest
import yaml

from pytest_ecgen.features.descriptors import DESCRIPTORS
from pytest_ecgen.features.store import FeatureStore


@pytest.fixture
def accepted(project):
    """A generator with twice the real gain, accepted."""
    project.save("gen", project.simulate(60, seed=2) * 2)
    project.accept()
    return project


def assert_update_refused(project, message, *args, **options):
    before = project.baseline_path.read_bytes() if project.baseline_path.exists() else None
    result = project.run("--ecgen-update", *args, **options)
    after = project.baseline_path.read_bytes() if project.baseline_path.exists() else None
    assert result.ret == pytest.ExitCode.TESTS_FAILED
    assert message in result.text
    assert after == before


def test_accept_then_pass_fresh_draw_and_fail_worse_one(project):
    project.save("gen", project.simulate(60, seed=2) * 2)
    assert project.run().ret == 1
    project.accept().stdout.fnmatch_lines(["entry*old baseline*new baseline", "*", "mmd * - *"])
    entry = project.read_entries()["swd"]
    assert entry["floor"] < entry["bound"] < entry["score"] == entry["baseline"] == entry["best"]
    assert entry["sizes"] == [60, 60]
    project.save("gen", project.simulate(60, seed=3) * 2)
    assert project.run().ret == 0
    project.save("gen", project.simulate(60, seed=3) * 4)
    assert project.run().ret == 1


def test_second_update_of_whole_suite_changes_no_byte(project):
    project.save("gen", project.simulate(60, seed=2) * 1.5)
    recorded = project.accept(metrics=None).gates
    first = project.baseline_path.read_bytes()
    for extra in ([], ["--ecgen-force"]):
        assert "0 entries changed" in project.accept(*extra, metrics=None).text
        assert project.baseline_path.read_bytes() == first
    later = project.run(metrics=None).gates
    assert {n: g["score"] for n, g in later.items()} == {n: g["score"] for n, g in recorded.items()}
    assert [path.name for path in project.baseline_path.parent.iterdir()] == ["baseline.yaml"]


def test_near_perfect_set_gets_bound_as_its_baseline(project):
    project.accept()
    entry = project.read_entries()["swd"]
    assert entry["score"] < entry["bound"] == entry["baseline"]


def test_with_no_synthetic_set_it_records_floors(project):
    real = ("--ecgen-real=real.npy", "--ecgen-fs=100", "--ecgen-update")
    project.write_assertions("'mmd', lead='II', below='baseline*1.2'", "'psd', below=0.1")
    assert project.run_pytest(*real).ret == 0
    entries = project.read_entries()
    assert {"fed", "mmd[lead=II]", "snr"} <= set(entries)
    assert "score" not in entries["fed"]
    assert entries["fed"]["baseline"] == entries["fed"]["bound"] > entries["fed"]["floor"] > 0
    assert project.run(metrics=None).ret == 0


def test_recording_floors_keeps_acceptance(accepted):
    before = accepted.read_entries()["mmd"]
    accepted.run_pytest("--ecgen-real=real.npy", "--ecgen-fs=100", "--ecgen-update", "-k", "mmd")
    assert accepted.read_entries()["mmd"] == before


def test_entries_that_did_not_run_stay_and_assertions_are_recorded(accepted):
    before = accepted.read_entries()
    accepted.write_assertions(
        "'pr_dist.recall', k=4, lead='ii', above='baseline'", "'fd', below=1e9"
    )
    accepted.accept("test_mine.py")
    entries = accepted.read_entries()
    assert set(entries) == {"mmd", "swd", "fd", "pr_dist.recall[lead=II,k=4]"}
    assert {key: entries[key] for key in before} == before
    assert accepted.run("test_mine.py").ret == 0


def test_regression_needs_force_and_preserves_best(accepted):
    best = accepted.read_entries()["swd"]["best"]
    accepted.save("gen", accepted.simulate(60, seed=2) * 4)
    assert_update_refused(accepted, "--ecgen-force accepts it anyway")
    accepted.accept("--ecgen-force")
    assert (
        accepted.read_entries()["swd"]["baseline"] > accepted.read_entries()["swd"]["best"] == best
    )
    assert "Drift: swd is" in accepted.run().text
    accepted.write_limits("swd: {max: 'min(baseline*1.2, best*1.5)'}")
    assert accepted.run().gates["swd"]["limit"] == pytest.approx(best * 1.5)


def test_better_generator_passes_and_is_suggested(accepted):
    accepted.save("gen", accepted.simulate(60, seed=3))
    result = accepted.run()
    assert result.ret == 0
    assert "To accept the better generator" in result.text


@pytest.mark.parametrize("force", [[], ["--ecgen-force"]])
def test_failing_constant_limit_blocks_update(project, force):
    project.write_limits("swd: {max: 1e-6}")
    assert_update_refused(project, "is above the limit 1e-06", *force)


@pytest.mark.parametrize("metrics", ["mmd", "validity,copies,mmd"])
@pytest.mark.parametrize("fault", ["nan", "flat", "noise", "copies"])
def test_some_sets_are_never_accepted(project, fault, metrics):
    synth = project.simulate(60, seed=2)
    synth[5, 0, 0] = np.nan
    noise = np.random.default_rng(0).normal(0, 0.2, synth.shape)
    sets = {"nan": synth, "flat": noise * 0, "noise": noise, "copies": project.simulate(60, seed=1)}
    project.save("gen", sets[fault])
    causes = {"nan": "non-finite samples", "copies": "copy a training recording"}
    message = causes.get(fault, "are flat or beatless")
    assert_update_refused(project, message, "--ecgen-force", metrics=metrics)


def test_real_sets_file_type_unit_and_order_do_not_matter(accepted):
    before = accepted.run().gates
    real = accepted.simulate(120, seed=1)[::-1].astype(np.float64)
    np.savez(accepted.path / "moved.npz", x=np.round(real * 1000).transpose(0, 2, 1))
    after = accepted.run("--ecgen-real=moved.npz", "--ecgen-units=real=uV").gates
    for name, gate in before.items():
        assert after[name]["status"] == "passed"
        assert after[name]["score"] == pytest.approx(gate["score"], rel=1e-5)


def test_another_real_set_fails_and_replacing_it_drops_its_entries(accepted):
    real = accepted.simulate(120, seed=1)
    real[17, 3, 200] += 0.05
    accepted.save("real", real)
    result = accepted.run()
    result.assert_outcomes(failed=1)
    assert "recorded with another real set (fingerprint was" in result.text
    assert_update_refused(accepted, "recorded with another real set")
    accepted.accept("--ecgen-force", metrics="mmd").stdout.fnmatch_lines(["default: swd*dropped"])
    assert list(accepted.read_entries()) == ["mmd"]


@pytest.mark.parametrize(
    ("args", "limits", "named"),
    [
        (["--ecgen-seed=1"], "", "seed was 42, is 1"),
        (["--ecgen-normalize=zscore"], "", "normalize was None, is zscore"),
        (["--ecgen-fs=real=125", "--ecgen-fs=synth=125"], "", "fs was 100, is 125"),
        ([], "mmd: {params: {n_subsample: 50}}", "n_subsample was 1000, is 50"),
    ],
)
def test_other_settings_fail_with_difference_named(accepted, args, limits, named):
    accepted.write_limits(limits)
    result = accepted.run(*args)
    assert result.ret == 1
    assert named in result.text
    assert_update_refused(accepted, named, *args)
    accepted.accept("--ecgen-force", *args)
    assert accepted.run(*args).ret == 0


def test_other_leads_fail_with_difference_named(accepted):
    accepted.save("gen", accepted.simulate(60, seed=2)[:, [0, 1, 6, 7, 8, 9, 10, 11]])
    assert "leads was I II III" in accepted.run().text


def test_other_weights_or_another_version_fail(project):
    project.accept(metrics="fed,mmd")
    content = yaml.safe_load(project.baseline_path.read_text())
    content["generators"]["default"]["fed"]["params"]["weights"] = "old"
    content["generators"]["default"]["mmd"]["version"] = 0
    project.baseline_path.write_text(yaml.safe_dump(content))
    result = project.run(metrics="fed,mmd")
    assert "weights was old" in result.gates["fed"]["reason"]
    assert "version was 0, is 1" in result.gates["mmd"]["reason"]


def test_larger_sets_are_cut_to_recorded_sizes_and_smaller_ones_fail(project):
    project.save("gen", project.simulate(40, seed=2))
    project.accept(metrics="validity,realism,mmd")
    project.save("gen", project.simulate(60, seed=2))
    gates = project.run(metrics="validity,realism,mmd").gates
    assert [gate["sizes"] for gate in gates.values()] == [[120, 60], [120, 40], [80, 40]]
    project.save("gen", project.simulate(39, seed=2))
    assert "needs 40 synthetic recordings, and there are 39" in project.run().text


def test_failing_test_blocks_write(project):
    project.write_tests("def test_bad(): assert False")
    assert_update_refused(project, "The baseline was not changed")


def test_entries_are_fixture(accepted):
    accepted.write_tests(
        "def test_it(ecgen_baselines): assert ecgen_baselines['default']['mmd'].floor < 1"
    )
    accepted.pytester.runpytest().assert_outcomes(passed=1)


def test_update_adds_a_sketch_and_keeps_it_for_a_rounded_real_set(accepted):
    def get_fingerprint():
        return yaml.safe_load(accepted.baseline_path.read_text())["real"]["fingerprint"]

    fingerprint = get_fingerprint()
    text = accepted.baseline_path.read_text()
    accepted.baseline_path.write_text(text.replace(fingerprint, repr(fingerprint.split(":")[0])))
    accepted.accept()
    assert get_fingerprint() == fingerprint
    accepted.save("real", accepted.simulate(120, seed=1).astype("float16"))
    accepted.accept()
    assert get_fingerprint() == fingerprint


def test_larger_set_is_measured_only_at_the_accepted_size(project, monkeypatch):
    project.save("gen", project.simulate(20, seed=2))
    project.accept()
    project.save("gen", project.simulate(60, seed=3))
    row_counts, run_pass = [], FeatureStore._run_pass

    def record_pass(store, features, rows, manages_threads):
        if len(store) == 60 and DESCRIPTORS in features:
            row_counts.append(len(rows))
        run_pass(store, features, rows, manages_threads)

    monkeypatch.setattr(FeatureStore, "_run_pass", record_pass)
    assert (project.run().ret, row_counts) == (0, [20])
