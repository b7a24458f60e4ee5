"""Rows that belong together, directly or through others."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components


def same_value_pairs(values: Iterable[object]) -> list[tuple[int, int]]:
    """Each row paired with the first that has its value. A blank is unknown, and pairs with nothing."""
    first: dict[object, int] = {}
    return [(first.setdefault(value, row), row) for row, value in enumerate(values) if value != ""]


def connected(n_rows: int, pairs: list[tuple[int, int]]) -> NDArray[np.intp]:
    """A number for each row, shared by all the rows that a chain of pairs joins."""
    ends = np.array(pairs, dtype=np.intp).reshape(-1, 2).T
    links = coo_array((np.ones(len(pairs)), tuple(ends)), shape=(n_rows, n_rows))
    return connected_components(links, directed=False)[1].astype(np.intp)
