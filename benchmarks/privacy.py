"""What the privacy checks find on real data. No measured patient trained either encoder."""

from itertools import batched, combinations

import numpy as np
import pandas as pd
from scipy.signal import resample, resample_poly

from benchmarks import disguises
from benchmarks.data import get_data_directory, load_set
from pytest_ecgen.data.ecg_set import EcgSet
from pytest_ecgen.features.patient_embedding import PATIENT_EMBEDDING
from pytest_ecgen.features.store import FeatureStore, FeatureTable
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.privacy import CopiesMetric, MembershipMetric, ReidentificationMetric
from pytest_ecgen.metrics.scoring import score_whole_sets
from pytest_ecgen.run.candidate import CandidateFactory

FS = 100
COPIES_PER_KIND, KINDS_PER_SET = 100, 13


def read_labels(name: str) -> pd.DataFrame:
    return pd.read_csv(get_data_directory() / f"{name}_labels.csv")


def make_table(signals: np.ndarray, patient_ids=None, lead_names=None) -> FeatureTable:
    labels = None if patient_ids is None else {"patient_id": np.asarray(patient_ids)}
    ecg_set = EcgSet(np.asarray(signals, np.float32), FS, lead_names, labels=labels)
    return FeatureStore(ecg_set).get_table()


def get_verdict(metric, result) -> str:
    return "passes" if metric.run_test(result, None).passed else "fails"


def print_copies(train: EcgSet, others: np.ndarray) -> None:
    rng, signals = np.random.default_rng(2), train.data
    factory, metric = CandidateFactory(EcgSet(others[:8], FS), train), CopiesMetric()

    def find_copies(synth):
        comparison = factory.make_candidate("synthetic", EcgSet(synth, FS)).comparison
        result = score_whole_sets(metric, comparison)
        return result.extra["copies"], get_verdict(metric, result)

    def crop(recording, fs, rng):
        start = rng.integers(recording.shape[1] - 2 * fs + 1)
        return recording[:, start : start + 2 * fs]

    def cut_noisy_beat(recording, fs, rng):
        beat = rng.choice(disguises.cut_beats(recording, fs))
        return beat + rng.normal(0, 0.01, beat.shape)

    basic = disguises.BASIC_DISGUISES
    whole = [[each] for each in basic + disguises.OTHER_DISGUISES] + [*combinations(basic, 2)]
    crops = [[crop], *([each, crop] for each in basic[1:-1])]
    for kinds, length in ((whole, 10 * FS), (crops, 2 * FS), ([[cut_noisy_beat]], 70)):
        for batch in batched(kinds, KINDS_PER_SET, strict=False):
            sources = rng.integers(len(signals), size=(len(batch), COPIES_PER_KIND))
            planted = [
                disguises.plant_copy(signals[row], rng.choice(others)[:, :length], kind, FS, rng)
                for kind, rows in zip(batch, sources, strict=True)
                for row in rows
            ]
            named = np.full(sources.size, -1)
            for copy in find_copies(planted)[0]:
                named[copy["synthetic"]] = copy["source"]
            for kind, is_named in zip(batch, named.reshape(sources.shape) == sources, strict=True):
                print(f"{is_named.mean():5.0%} named: {', '.join(x.__name__ for x in kind)}")
    for kind in ([disguises.render_at_new_rhythm], [disguises.add_noise, disguises.keep_part]):
        verdicts = []
        for rows in np.split(rng.permutation(len(others))[:2000], 4):
            synth = others[rows]
            for row, source in enumerate(rng.integers(len(signals), size=10)):
                synth[row] = disguises.plant_copy(signals[source], synth[row], kind, FS, rng)
            copies, verdict = find_copies(synth)
            verdicts.append(f"{verdict} with {sum(x['synthetic'] < 10 for x in copies)}")
            verdicts[-1] += f" and {sum(x['synthetic'] >= 10 for x in copies)} false"
        print(f"10 in 500, {', '.join(x.__name__ for x in kind)}: {'; '.join(verdicts)}")
    flows = ["flow_seed0", "flow_seed0_redraw", "flow_seed1", "flow_seed2", "flow_overfit"]
    for name, synth in {"other patients": others, **{x: load_set(x) for x in flows}}.items():
        copies, verdict = find_copies(synth)
        sources = sorted({copy["source"] for copy in copies})
        print(f"{name} {verdict}: {len(copies)} of {len(synth)} named, {sources=}")


def print_attacks(train: FeatureTable, held_out: FeatureTable, labels: pd.DataFrame) -> None:
    signals = train.ecg_set.data
    is_first = ~labels["patient_id"].duplicated().to_numpy()
    stretched = resample(signals[:300], 1030, axis=-1)[..., :1000]
    chapman = make_table(resample_poly(load_set("chapman")[:, [0, 1, *range(6, 12)]], 1, 5, axis=2))
    in_half = labels["patient_id"].to_numpy() % 2 == 0
    half, new_patients = train[in_half], signals[~in_half][:1000]
    cases = {
        "flow_seed0": (held_out, load_set("flow_seed0"), train),
        "new patients": (held_out, new_patients, half),
        "new patients, Chapman held out": (chapman, new_patients, half),
        "300 stretched, trained on those": (held_out, stretched, train[:300]),
        "300 stretched, trained on all": (held_out, stretched, train),
        "other recordings of training patients": (held_out, signals[~is_first], train[is_first]),
    }
    for name, sets in cases.items():
        print(name)
        for metric in (MembershipMetric(), ReidentificationMetric()):
            result = score_whole_sets(metric, Comparison(sets[0], make_table(sets[1]), sets[2]))
            if result.reason:
                print(f"  {metric.name}: {result.reason}")
                continue
            print(f"  {metric.name} {get_verdict(metric, result)}", *result.findings, sep="\n    ")


def print_linkage(train: FeatureTable, patient_ids: pd.Series) -> None:
    is_first, patients = ~patient_ids.duplicated().to_numpy(), patient_ids.to_numpy()
    lead_ii = make_table(train.ecg_set.data[:, 1:2], lead_names=["II"])
    for name, table in (("8 leads", train), ("lead II", lead_ii)):
        vectors = table.get_feature(PATIENT_EMBEDDING)["embedding"]
        nearest = (vectors[~is_first] @ vectors[is_first].T).argmax(axis=1)
        is_linked = patients[is_first][nearest] == patients[~is_first]
        print(
            f"{name}: {is_linked.mean():.1%} of {len(is_linked)} later recordings are linked to "
            f"the right one of {is_first.sum()} patients"
        )


def main() -> None:
    labels, held_out_labels = read_labels("ptbxl_train"), read_labels("ptbxl_holdout")
    train = make_table(load_set("ptbxl_train"), labels["patient_id"])
    is_unseen = (held_out_labels["strat_fold"] == 9).to_numpy()
    others = load_set("ptbxl_holdout")[is_unseen]
    print_copies(EcgSet(train.ecg_set.data, FS), others)  # no patient_id, which is harder
    print_attacks(train, make_table(others, held_out_labels["patient_id"][is_unseen]), labels)
    print_linkage(train, labels["patient_id"])
