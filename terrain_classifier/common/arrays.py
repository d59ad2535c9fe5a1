"""The array type that passes between layers. Docstrings give shapes and units."""

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    Array = np.ndarray[Any, Any]
else:
    Array = np.ndarray  # not subscriptable before NumPy 1.22
