"""Reference files: their errors, their verdicts, and what they reveal about who was in the set."""

from dataclasses import replace
from functools import cache
from itertools import permutations, product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.linear_model import RidgeCV

from benchmarks import releases, verdicts
from benchmarks.data import unpack_set
from pytest_ecgen import EcgSet
from pytest_ecgen.encoders import get_encoder
from pytest_ecgen.features.beat_codes import normalize_vectors
from pytest_ecgen.features.columns import COLUMNS_FEATURE
from pytest_ecgen.features.groups import get_patient_ids
from pytest_ecgen.features.store import FeatureTable
from pytest_ecgen.gates.key import GateKey
from pytest_ecgen.gates.measurement import measure_whole_sets
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.privacy.attack import Attack, Points
from pytest_ecgen.metrics.privacy.membership import get_code_vectors
from pytest_ecgen.metrics.realism.column_table import ColumnTable
from pytest_ecgen.metrics.realism.overall import measure_overall_distance
from pytest_ecgen.models.auroc import compute_auroc
from pytest_ecgen.reference.features import REFERENCE_METRICS
from pytest_ecgen.run.candidate import Candidate
from pytest_ecgen.run.defects import GROSS_DEFECTS
from pytest_ecgen.run.lifecycle import make_factory
from pytest_ecgen.run.reference_builder import write_reference
from pytest_ecgen.run.reference_candidate import open_reference
from pytest_ecgen.run.runner import Runner
from pytest_ecgen.settings import DEFAULT_GENERATOR, Settings
from pytest_ecgen.stats.distances import compute_squared_distances

_DIRECTORY = TemporaryDirectory(prefix="ecgen-benchmark-")


def build_reference(real: EcgSet, name: str, seconds: tuple[float, ...] = ()):
    """Return a function from a synthetic table to its candidate against the set's reference."""
    path = Path(_DIRECTORY.name, f"{name}.ecgen")
    labels = {key: real.labels[key] for key in real.labels if key == "patient_id"}
    write_reference(Settings(real=real.replace(labels=labels)), path, seconds)
    factory = make_factory(Settings(), open_reference(path))

    def make_candidate(synth: FeatureTable) -> Candidate:
        candidate = factory.make_candidate(DEFAULT_GENERATOR, synth.ecg_set)
        return replace(candidate, comparison=replace(candidate.comparison, synth=synth))

    return make_candidate


@cache
def split_archive(name: str, size: int, seed: int = 0):
    """Return `size` real recordings, their reference, and the other patients' recordings."""
    archive = verdicts.load_archive(unpack_set(name), "synth")
    patient_order = np.random.default_rng(seed).permutation(len(archive))[get_patient_ids(archive)]
    rows = np.argsort(patient_order, kind="stable")
    real, others = archive[rows[:size]], archive[rows[size + 10 :]]
    return real, build_reference(archive.ecg_set.take(real.rows), f"{name}{seed}"), others


def list_failures(settings: Settings, candidate: Candidate) -> list[str]:
    return list(verdicts.iter_failures(settings, candidate))


def print_errors() -> None:
    """Each score with the reference, over the same score with the recordings."""
    real, make_candidate, _ = split_archive("chapman", 600)
    synth = verdicts.load_archive(unpack_set("pulse2pulse"), "synth")[:300]
    comparisons = make_candidate(synth).comparison, Comparison(real, synth, real)
    suite, ratios = Runner(Settings()).suite, {}
    for name in REFERENCE_METRICS[2:-1]:
        spec = suite.resolve_assertion(DEFAULT_GENERATOR, GateKey(name))
        approximate, exact = (measure_whole_sets(spec, x, 42).score for x in comparisons)
        ratios[name] = approximate / exact
    approximate, exact = (measure_overall_distance(x, 42) for x in comparisons)
    ratios["overall distance"] = approximate / exact
    print("Errors:", ", ".join(f"{name} {ratio - 1:+.2%}" for name, ratio in ratios.items()))


def print_false_alarms(reference_count: int, draw_count: int) -> None:
    for size in (50, 250, 1000):
        runs = []
        for seed in range(reference_count):
            _, make_candidate, others = split_archive("ptbxl_holdout", 1000, seed)
            rng = np.random.default_rng([size, seed])
            for _ in range(draw_count):
                candidate = make_candidate(others[rng.permutation(len(others))[:size]])
                runs.append(list_failures(Settings(strict=True), candidate))
        verdicts.print_false_alarms(f"Reference of 1000, {size} healthy", runs)


def print_detections() -> None:
    _, make_candidate, others = split_archive("chapman", 600)
    candidate = make_candidate(others[:250])
    draw = {
        name: verdicts.find_detecting_gate(
            Settings(), candidate.plant_defect(name, 0), ("validity", "realism")
        )
        for name in GROSS_DEFECTS
    }
    verdicts.print_detections("Reference of Chapman", [draw])


def print_agreement() -> None:
    """Baselines that were recorded on the recordings, gated with the reference."""
    make_candidate = build_reference(releases.get_factory().real, "flow", (4.8,))
    degraded = releases.DEGRADED[:4]
    pairs = [*product(degraded, releases.FINISHED), *permutations(releases.FINISHED, 2)]
    expected = dict.fromkeys(pairs, True) | {("seed0", name): False for name in degraded}
    wrong = {}
    for (accepted, name), should_pass in expected.items():
        candidate = make_candidate(releases.get_candidate(name).comparison.synth)
        if bool(gates := list_failures(releases.accept_model(accepted), candidate)) == should_pass:
            wrong[accepted, name] = gates
    print(f"Flow verdicts that agree: {len(expected) - len(wrong)} of {len(expected)} {wrong}")


def print_membership() -> None:
    """The AUROC with which attacks tell the 1000 members from 1000 other patients' recordings."""
    real, make_candidate, others = split_archive("ptbxl_holdout", 1000)
    targets, population = Comparison(real, others[:1000], real), others[1000:3000]
    is_member, reference = (
        np.arange(len(targets)) < len(real),
        make_candidate(population).comparison,
    )
    feature = get_encoder("builtin").feature
    fed = Runner(Settings()).suite.resolve_assertion("", GateKey("fed")).metric
    embeddings = targets.get_feature(feature)["embedding"].astype(float)
    table = ColumnTable.from_comparison(reference)
    columns = table.convert(targets.get_feature(COLUMNS_FEATURE)["columns"])
    column_sets = [np.nan_to_num(table.scale_to_real(x)[:, 0]) for x in (columns, table.real)]
    surrogates, outsiders = (
        side.get_feature(feature)["embedding"].astype(float)
        for side in reference.select_subgroup({}, fed).sides
    )

    # The file has no beat codes, so the attacker learns to predict them from its columns.
    known = table.convert(population.get_feature(COLUMNS_FEATURE)["columns"])
    known = np.nan_to_num(table.scale_to_real(known)[:, 0])
    regression = RidgeCV([1e2, 1e3, 1e4]).fit(known, get_code_vectors(population))
    members, controls = (Points(get_code_vectors(x), get_patient_ids(x)) for x in targets.sides)
    controls = controls._replace(groups=controls.groups + len(real))
    predicted = normalize_vectors(regression.predict(column_sets[1]))
    attack = Attack.run(members, controls, members, predicted, seed=0)
    print(f"Membership AUROC, the gate's attack: {attack.estimate_auroc().format('.3f')}")

    def compute_mahalanobis(rows: np.ndarray) -> np.ndarray:
        centered = embeddings - rows.mean(axis=0)
        return np.vecdot(centered @ np.linalg.inv(np.cov(rows.T)), centered)

    for name, distances in {
        "nearest row, embeddings": compute_squared_distances(embeddings, surrogates).min(axis=1),
        "nearest row, columns": compute_squared_distances(*column_sets).min(axis=1),
        "likelihood": compute_mahalanobis(surrogates),
        "likelihood ratio, with 2000 other recordings of that hospital": (
            np.log(compute_mahalanobis(surrogates) / compute_mahalanobis(outsiders))
        ),
    }.items():
        print(f"Membership AUROC, {name}: {compute_auroc(-distances, is_member):.3f}")


def main() -> None:
    print_errors()
    print_detections()
    print_agreement()
    print_membership()
    print_false_alarms(reference_count=3, draw_count=40)
