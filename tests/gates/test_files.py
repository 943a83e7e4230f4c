from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from pytest_ecgen import EcgenError
from pytest_ecgen.gates.baseline import (
    Baseline,
    BaselineEntry,
    SetRecord,
    edit_baseline,
    format_baseline,
    read_baseline,
)
from pytest_ecgen.gates.key import GateKey
from pytest_ecgen.gates.limits import Limits

ENTRY = BaselineEntry(floor=1e-06, bound=2, noise=0.5, baseline=2, sizes=[9, 9], version=1)
REAL = SetRecord("1e5", 18, ["II"], 500, 5000)
LIMITS = "mmd: {max: 1e-6, params: {n_subsample: 500}}\n"
FORMAT_1 = """
format: 1
real: {fingerprint: 9f2c, recordings: 2000, leads: [I, II], fs: 500, samples: 5000}
compared:
  default: {leads: [II], fs: 500, samples: 5000, normalize: zscore}
generators:
  default:
    fed: {floor: 0.95, bound: 1.5, noise: 0.41, score: 6.3, baseline: 6.3, best: 5.9,
          sizes: [500, 500], version: 1, params: {backbone: builtin, weights: a75f}}
    mmd[lead=II]: {floor: 0.1, bound: 0.2, noise: 0.01, baseline: 0.2, sizes: [50, 50], version: 1}
    realism: {floor: 0.1, bound: 0.2, noise: 0.01, score: 1.0, baseline: 1.0, best: 1.0,
              sizes: [2000, 500], version: 1, groups: {rhythm: [0.5, 0.02]}}
    latency_ms[model=G]: {noise: 1.0, score: 9.0, baseline: 9.0, best: 8.0, version: 1,
                          params: {input: float32}, hardware: a CPU}
"""


def read_limits(directory, content):
    (directory / "limits.yaml").write_bytes(
        content.encode() if isinstance(content, str) else content
    )
    return Limits.read(directory)


def add_entry(directory, key, generator="default"):
    def edit(baseline):
        entries = baseline.generators.get(generator, {}) | {key: ENTRY}
        return Baseline(REAL, generators={generator: entries})

    edit_baseline(directory, edit)


@pytest.mark.parametrize(
    "content",
    [
        LIMITS,
        LIMITS.encode("utf-8-sig"),
        LIMITS.encode("utf-16"),
        f"# a note\n---\n{LIMITS}\n\ngenerators:\n".replace("\n", "\r\n"),
        "mmd:\n  max: '1.0E-6'\n  params:\n    n_subsample: '500'",
        "fd: &shared {max: 0.000001}\nmmd: {<<: *shared, params: {n_subsample: 500}}",
    ],
)
def test_limits_read_same_however_they_are_saved(tmp_path, content):
    rule = read_limits(tmp_path, content).get("default", GateKey("mmd"))
    assert (rule.max.evaluate({}), rule.params) == (1e-6, {"n_subsample": 500})


def test_gate_inherits_from_its_name_and_takes_parameters_from_its_metric(tmp_path):
    read = read_limits(
        tmp_path,
        "pr_dist: {min: 0.9, params: {k: 5}}\npr_dist.recall: {min: 0.6}\n"
        "generators: {2024: {pr_dist.recall: {min: 0.4}}}",
    )
    for generator, gate, minimum in [
        ("a", GateKey("pr_dist.recall", "II"), "0.6"),
        ("2024", GateKey("pr_dist.recall"), "0.4"),
        ("a", GateKey("pr_dist.precision"), None),
    ]:
        rule = read.get(generator, gate)
        assert (rule.min and rule.min.text, rule.params) == (minimum, {"k": 5})


BOMB = "a: &a [1, 1]\n" + "".join(
    f"{chr(98 + n)}: &{chr(98 + n)} [{f'*{chr(97 + n)}, ' * 9}]\n" for n in range(9)
)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("mdd: {max: 1}", "did you mean 'mmd'"),
        ("mmd: {mx: 1}", "did you mean 'max'"),
        ("mmd: {max:1}", "did you mean 'max'"),
        ("mmd: {max: 0,05}", "decimals with a point"),
        ("mmd: {max: 010}", "leading zero"),
        ("mmd: {max: 1:30}", "not arithmetic"),
        ("mmd: {max: .nan}", "finite"),
        ("mmd: {max: }", "a number or an expression"),
        ("mmd: 0.05", "expected 'name: value' pairs"),
        ("mmd: {gate: maybe}", "true, false or warn"),
        ("mmd: {params: {n_subsampel: 5}}", "did you mean 'n_subsample'"),
        ("mmd[lead=II]: {}\nmmd[lead=ii]: {}", "a second entry"),
        ("mmd[II]: {}", "is not a gate key"),
        ("- mmd", "expected 'name: value' pairs"),
        ("mmd:\n\tmax: 1", "line 2.*not tabs"),
        (f"```yaml\n{LIMITS}```", "Markdown fence"),
        ("mmd:\n  max:\xa01\n  min: 0", "no-break spaces"),
        ("mmd: !!python/object/apply:os.getcwd []", "invalid YAML"),
        ("# µV".encode("cp1252"), "UTF-8"),
        ("[" * 40 + "]" * 40, "over the limit"),
        ("a: &a [*a]", "over the limit"),
        (BOMB, "over the limit"),
        ("#" * 5_000_000, "over the limit"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_bad_limits_name_file_and_cause(tmp_path, content, message):
    with pytest.raises(EcgenError, match=rf"limits\.yaml.*{message}"):
        read_limits(tmp_path, content)


@pytest.mark.parametrize(
    "name", ["limits.yml", "limit.yaml", "Limits.yaml", "limtis.yaml", "limits.yaml.txt", "limits"]
)
def test_misnamed_limits_file_is_error(tmp_path, name):
    (tmp_path / name).write_text(LIMITS)
    with pytest.raises(EcgenError, match=r"would be ignored; rename it to limits\.yaml"):
        Limits.read(tmp_path)


def test_misnamed_baseline_file_is_error(tmp_path):
    (tmp_path / "baselines.yml").write_text(FORMAT_1)
    with pytest.raises(EcgenError, match=r"rename it to baseline\.yaml"):
        read_baseline(tmp_path)


def test_backups_and_other_files_are_not_misnamed(tmp_path):
    for name in ("limits.yaml.bak", "limits.yaml~", "limits_strict.yaml", "README.md"):
        (tmp_path / name).write_text(LIMITS)
    assert Limits.read(tmp_path).keys == {}


def test_shipped_limits_file_is_valid_and_types_no_limit():
    shipped = Limits.read(Path(__file__).parents[2] / "thresholds")
    assert not any(shipped.get("default", gate).expressions for gate in shipped.keys.values())


@pytest.mark.parametrize(
    "text",
    [FORMAT_1, (Path(__file__).parents[1] / "compatibility/format_1/baseline.yaml").read_text()],
    ids=["handwritten", "released"],
)
def test_format_1_baseline_migrates_without_loss(tmp_path, text):
    (tmp_path / "baseline.yaml").write_text(text)
    baseline, original = read_baseline(tmp_path), yaml.safe_load(text)
    accepted = {name: {"release": "0.1.0", "train": "unknown"} for name in original["generators"]}
    expected = original | {"format": 2, "accepted": accepted}
    assert yaml.safe_load(format_baseline(baseline)) == expected
    (tmp_path / "baseline.yaml").write_text(format_baseline(baseline))
    assert read_baseline(tmp_path) == baseline


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format: 1", "format: 99", "upgrade pytest-ecgen"),
        (FORMAT_1, "", "restore it"),
        ("score: 6.3", "score: .nan", "fed: Expected `float`.*score"),
        ("baseline: 6.3, ", "", "fed: .*missing required field `baseline`"),
        ("sizes: [2000, 500]", "sizes: [2000]", "length >= 2.*sizes"),
        ("[0.5, 0.02]", "high", "Expected `array`.*groups"),
        ("generators:", "<<<<<<< HEAD\ngenerators:", "merge conflict"),
    ],
    ids=lambda value: value[:20],
)
def test_damaged_baseline_is_refused(tmp_path, old, new, message):
    (tmp_path / "baseline.yaml").write_text(FORMAT_1.replace(old, new))
    with pytest.raises(EcgenError, match=message):
        read_baseline(tmp_path)


@given(st.sampled_from(["no", "1e3", "2024", "a: b", "µ", "<<", "\x85"]) | st.text(min_size=1))
def test_any_generator_name_round_trips(tmp_path_factory, name):
    directory = tmp_path_factory.mktemp("names")
    add_entry(directory, "mmd", name)
    read = read_baseline(directory)
    assert (read.get_entry(name, "mmd"), read.real) == (ENTRY, REAL)


def test_concurrent_updates_lose_no_entry(tmp_path):
    keys = [f"mmd[k={number}]" for number in range(8)]
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda key: add_entry(tmp_path, key), keys))
    assert list(read_baseline(tmp_path).generators["default"]) == keys


def test_interrupted_update_preserves_old_file(tmp_path, monkeypatch):
    def die(_):
        raise KeyboardInterrupt

    add_entry(tmp_path, "mmd")
    before = (tmp_path / "baseline.yaml").read_bytes()
    monkeypatch.setattr("os.fsync", die)
    with pytest.raises(KeyboardInterrupt):
        add_entry(tmp_path, "fd")
    assert (tmp_path / "baseline.yaml").read_bytes() == before
    assert [path.name for path in tmp_path.iterdir()] == ["baseline.yaml"]


@pytest.mark.parametrize(
    ("gate", "key"),
    [
        (GateKey("mmd"), "mmd"),
        (
            GateKey("a.b", "avr", {"MI": 1}, {"z": 0.5, "k": 5}),
            "a.b[lead=aVR,where.MI=1,k=5,z=0.5]",
        ),
        (GateKey("mmd", params={"b": [0.1, 1], "eps": 1e-9}), "mmd[b=[0.1,1],eps=1e-09]"),
        (GateKey("mmd", where={"dx": "a, b]"}), 'mmd[where.dx="a, b]"]'),
        (GateKey("mmd", where={"smoker": "no"}), "mmd[where.smoker=no]"),
        (GateKey("mmd", where={"x": ["ON", "null", "007", -1]}), "mmd[where.x=[ON,null,007,-1]]"),
    ],
)
def test_keys_have_fixed_order_and_parse_back(gate, key):
    assert str(gate) == key
    assert GateKey.parse(key) == gate
