"""Known defects to plant in a set, to see which ones the gates catch."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pytest_ecgen.arrays import Array, Index
from pytest_ecgen.data.ecg_set import EcgSet
from pytest_ecgen.data.leads import CHEST_LEADS, LIMB_LEADS
from pytest_ecgen.errors import EcgenError, format_list, make_unknown_name_error
from pytest_ecgen.run import distortions
from pytest_ecgen.run.distortions import DefectContext

Requirement = Callable[[EcgSet], str | None]


@dataclass(frozen=True)
class Defect:
    """`description` is of full strength. `apply` gets one recording, which it may overwrite."""

    description: str
    apply: Callable[[Array, DefectContext], Array]
    has_strength: bool = True
    requirements: tuple[Requirement, ...] = ()

    def get_unsupported_reason(self, ecg_set: EcgSet) -> str | None:
        """Why the defect cannot be planted in this set, if it cannot."""
        return next(filter(None, (requirement(ecg_set) for requirement in self.requirements)), None)


def _require_all_leads(*leads: str) -> Requirement:
    def requirement(ecg_set: EcgSet) -> str | None:
        missing = [lead for lead in leads if lead not in ecg_set.lead_names]
        return f"needs lead {format_list(missing)}" if missing else None

    return requirement


def _require_any_lead(kind: str, leads: Sequence[str]) -> Requirement:
    return lambda ecg_set: None if set(leads) & set(ecg_set.lead_names) else f"needs a {kind} lead"


def _require_rate(hz: float) -> Requirement:
    return lambda ecg_set: None if ecg_set.fs >= hz else f"needs a rate of at least {hz:g} Hz"


def _require_count(count: int) -> Requirement:
    return lambda ecg_set: None if len(ecg_set) >= count else f"needs at least {count} recordings"


def _check_duration(ecg_set: EcgSet) -> str | None:
    return None if ecg_set.shape[2] >= 3 * ecg_set.fs else "needs strips of at least 3 s"


_CHEST, _LIMB = _require_any_lead("chest", CHEST_LEADS), _require_any_lead("limb", LIMB_LEADS)

GROSS_DEFECTS: dict[str, Defect] = {
    "gain": Defect("gain × 1.25", distortions.apply_gain),
    "noise": Defect("20 µV white noise", distortions.add_noise),
    "lowpass": Defect(
        "low-pass at 30 Hz", distortions.apply_lowpass, requirements=(_require_rate(80),)
    ),
    "hum": Defect(
        "20 µV mains hum at 50 Hz", distortions.add_hum, requirements=(_require_rate(100),)
    ),
    "wander": Defect("0.15 mV wander at 0.3 Hz", distortions.add_wander),
    "tone": Defect("a 10 µV tone at a quarter of the rate", distortions.add_tone),
    "swap_v1_v2": Defect(
        "V1 and V2 swapped", distortions.swap_v1_v2, False, (_require_all_leads("V1", "V2"),)
    ),
    "swap_arms": Defect(
        "arm electrodes swapped", distortions.swap_arms, False, (_require_all_leads("I", "II"),)
    ),
    "reverse": Defect("time reversed", distortions.reverse_time, False),
    "faster": Defect("10% faster", distortions.speed_up, requirements=(_check_duration,)),
    "collapse": Defect(
        "collapse to 20 recordings", distortions.collapse_modes, requirements=(_require_count(21),)
    ),
    "mix_chest": Defect(
        "chest leads from another recording",
        distortions.mix_chest_leads,
        False,
        (_CHEST, _LIMB, _require_count(2)),
    ),
    "scale_iii": Defect(
        "lead III alone × 0.9",
        distortions.scale_lead_iii,
        requirements=(_require_all_leads("III"),),
    ),
    "flat": Defect("5% flat recordings", distortions.flatten_recordings),
    "tile": Defect("one beat tiled", distortions.tile_beat, False, (_check_duration,)),
    "st_raise": Defect(
        "ST raised 0.05 mV in the chest leads", distortions.raise_st_level, requirements=(_CHEST,)
    ),
}
SUBTLE_DEFECTS: dict[str, Defect] = {
    "scale_v3": Defect(
        "V3 alone × 1.25", distortions.scale_lead_v3, requirements=(_require_all_leads("V3"),)
    ),
    "noise_few": Defect("50 µV noise in 5% of recordings", distortions.add_noise_to_few),
    "end_ramp": Defect("a 0.15 mV ramp in the last 50 ms", distortions.add_end_ramp),
    "reverse_few": Defect("time reversed in 4% of recordings", distortions.reverse_few),
    "steps": Defect(
        "20 µV steps every 2 s", distortions.add_steps, requirements=(_check_duration,)
    ),
    "superimpose_few": Defect(
        "two recordings superimposed in 5%",
        distortions.superimpose_few,
        requirements=(_require_count(2),),
    ),
    "late_t": Defect("T waves 25 ms late", distortions.delay_t_waves),
    "narrow_amplitude": Defect(
        "amplitudes pulled halfway to the median",
        distortions.narrow_amplitudes,
        requirements=(_require_count(2),),
    ),
}
DEFECTS = GROSS_DEFECTS | SUBTLE_DEFECTS
_AMPLITUDE_SAMPLE_SIZE = 100


class _PlantedSource:
    """A set's recordings, each given the defect as it is read."""

    def __init__(self, clean: EcgSet, name: str, strength: float, seed: int) -> None:
        self.clean, self.name, self.strength, self.seed = clean, name, strength, seed
        self.shape = clean.shape
        self.order = np.random.default_rng(seed).permutation(len(clean))
        self.positions = np.argsort(self.order)

    @cached_property
    def median_amplitude(self) -> float:
        sample = self.clean.read(self.order[:_AMPLITUDE_SAMPLE_SIZE])
        return float(np.nanmedian(distortions.compute_amplitude(sample)))

    def read(self, rows: Index, leads: Sequence[int] | None = None) -> Array:
        signals = self.clean.read(rows)
        for recording, row in zip(signals, rows, strict=True):
            if np.isfinite(recording).all():
                rng = np.random.default_rng([self.seed, row])
                context = DefectContext(
                    self.clean,
                    self.strength,
                    rng,
                    self.order,
                    self.positions[row],
                    lambda: self.median_amplitude,
                )
                recording[:] = DEFECTS[self.name].apply(recording, context)
        return signals if leads is None else np.ascontiguousarray(signals[:, list(leads)])


def plant(ecg_set: EcgSet, name: str, strength: float = 1.0, seed: int = 42) -> EcgSet:
    """A lazy view of the set with one of `DEFECTS`. A defect with no strength ignores it."""
    if name not in DEFECTS:
        raise make_unknown_name_error("defect", name, DEFECTS)
    if not 0 < strength < math.inf:
        raise EcgenError(f"a defect's strength must be a number above 0, not {strength}")
    if reason := DEFECTS[name].get_unsupported_reason(ecg_set):
        raise EcgenError(f"cannot plant {name!r}: it {reason}")
    source = _PlantedSource(ecg_set, name, strength, seed)
    return EcgSet(source, ecg_set.fs, ecg_set.lead_names, ecg_set.units, ecg_set.labels)
