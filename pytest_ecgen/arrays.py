"""Array types that the whole package shares."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Index = NDArray[np.intp]
type Columns = dict[str, Array]
"""Named arrays whose first axis runs over recordings."""
