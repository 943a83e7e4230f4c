import numpy as np
import pytest

from pytest_ecgen.data.leads import STANDARD_LEADS
from pytest_ecgen.data.simulator import simulate


@pytest.fixture(scope="session")
def counts():
    """Return 11 recordings at 250 Hz in integer µV, which every format stores exactly."""
    values = np.rint(1000 * simulate(11, fs=250, seconds=1).data).astype(np.int16)
    values.flags.writeable = False
    return values


@pytest.fixture(scope="session")
def millivolts(counts):
    values = counts.astype(np.float32) / 1000
    values.flags.writeable = False
    return values


@pytest.fixture(scope="session")
def write_wfdb():
    def write(stem, counts, names=STANDARD_LEADS, fs=250, gain="1000.0(0)/mV", start=""):
        stem.parent.mkdir(parents=True, exist_ok=True)
        gains = [gain] * len(counts) if isinstance(gain, str) else gain
        lines = [f"{stem.name} {len(counts)} {fs} {counts.shape[1]}{start}"]
        for name, lead, lead_gain in zip(names, counts, gains, strict=True):
            lines.append(
                f"{stem.name}.dat 16 {lead_gain} 16 0 {lead[0]} {lead.sum() % 65536} 0 {name}"
            )
        stem.with_suffix(".hea").write_text("\n".join(lines) + "\n# a comment\n")
        counts.T.astype("<i2").tofile(stem.with_suffix(".dat"))

    return write
