"""Size limits, checked on headers before any allocation."""

from pytest_ecgen.errors import EcgenError

MAX_RECORDINGS = 10_000_000
MAX_LEADS = 256
MAX_SAMPLES = 50_000_000
"""Per recording, over all its leads."""
MAX_SAMPLE_MAGNITUDE = 1e12
"""Sums of squares in float32 overflow not far above this, and ECGs are far below it in any unit."""
MAX_FS = 100_000.0
MAX_FILES = 1_000_000
MAX_UNPACKED_BYTES = 32 * 2**30
"""An array in an archive, which is unpacked to disk."""
MAX_LOADED_BYTES = 2 * 2**30
"""A file or array that its reader must load into memory in full."""
MAX_TEXT_BYTES = 2**29
MAX_METADATA_BYTES = 2**28
"""A label table, a sidecar, or a metadata array."""
MAX_HEADER_BYTES = 2**20


def require_max_size(size: int, limit: int, quantity: str) -> None:
    if size > limit:
        raise EcgenError(f"{size:,} {quantity} is over the limit of {limit:,}")


def validate_shape(shape: tuple[int, int, int]) -> None:
    row_count, lead_count, sample_count = shape
    if min(shape) < 1:
        raise EcgenError(
            f"is empty: {row_count} recordings, {lead_count} leads, {sample_count} samples"
        )
    require_max_size(row_count, MAX_RECORDINGS, "recordings")
    require_max_size(lead_count, MAX_LEADS, "leads")
    require_max_size(lead_count * sample_count, MAX_SAMPLES, "samples per recording")
