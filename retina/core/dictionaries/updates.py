"""Ways to improve atoms while the signals' supports stay fixed. All work in place."""

import numpy as np
from scipy import linalg
from scipy.sparse import csr_array

from retina.core.checks import read_only
from retina.core.coders.coder import unit_rows
from retina.core.jit import kernel
from retina.core.products import add_scaled, dot, gram_matrix, pack
from retina.core.simd import full, lanes, load, narrow, prefetch, store, wide
from retina.core.threads import map_rows

# Two atoms are duplicates if they are this alike and merging them would add little error, as a share of
# the error per atom. Likeness alone would condemn most atoms of signals that share a large mean.
_LIKE_COSINE, _LITTLE_ERROR = 0.99, 0.1
_LEAST_CHUNK = 4096
_FORESIGHT = 8  # Rows that are fetched before their turn.


def residuals_of(
    X: np.ndarray, codes: csr_array, atoms: np.ndarray, out: np.ndarray, n_jobs: int | None = 1
) -> None:
    """Write `X - codes @ atoms`."""

    def subtract(rows: slice) -> None:
        pointers = codes.indptr[rows.start : rows.stop + 1]
        _subtract(read_only(X[rows]), pointers, codes.indices, codes.data, atoms, out[rows])

    map_rows(subtract, len(X), n_jobs, _LEAST_CHUNK)


def energies_of(X: np.ndarray, n_jobs: int | None = 1) -> np.ndarray:
    """Each row's squared length."""
    return np.concatenate(
        map_rows(lambda rows: np.einsum("ij,ij->i", X[rows], X[rows]), len(X), n_jobs, _LEAST_CHUNK)
    )


def approximate_ksvd_update(atoms: np.ndarray, codes: csr_array, residuals: np.ndarray) -> None:
    """One power iteration towards each atom's best rank-one fit (Rubinstein, Zibulevsky and Elad, 2008)."""
    users = codes.tocsc()
    _power_steps(atoms, users.indptr, users.indices, users.data, residuals)


def exact_ksvd_update(atoms: np.ndarray, codes: csr_array, residuals: np.ndarray) -> None:
    """Each atom in turn becomes the best rank-one fit to what the others leave of its signals."""
    users = codes.tocsc()
    for atom, start, end in zip(atoms, users.indptr[:-1], users.indptr[1:], strict=True):
        rows = users.indices[start:end]
        left = residuals[rows] + np.outer(users.data[start:end], atom)
        if left.any():
            # The smaller of the two Gram matrices gives the first singular vector at a fraction of an SVD.
            tall = len(left) >= left.shape[1]
            gram = left.T @ left if tall else left @ left.T
            _, leading = linalg.eigh(gram, subset_by_index=(len(gram) - 1, len(gram) - 1))
            best = unit_rows(leading.T if tall else leading.T @ left)[0]
            atom[:] = best if best @ atom >= 0 else -best
        residuals[rows] = left - np.outer(left @ atom, atom)


def mod_update(atoms: np.ndarray, codes: csr_array, residuals: np.ndarray) -> None:
    """All atoms at once, by least squares (Engan, Aase and Husøy, 1999)."""
    usage = (codes.T @ codes.astype(np.float64)).toarray()
    # Solving for the change, slightly damped, leaves whatever the codes do not determine where it was.
    diagonal = usage.diagonal()
    np.fill_diagonal(usage, np.where(diagonal > 0, diagonal * (1 + 1e-6), 1))
    change = linalg.cho_solve(linalg.cho_factor(usage), codes.T @ residuals).astype(atoms.dtype, order="C")
    residuals_of(residuals, codes, change, residuals)
    atoms[:] = unit_rows(atoms + change)


def descend_atoms(atoms: np.ndarray, usage: np.ndarray, pull: np.ndarray, *, positive: bool = False) -> None:
    """Lower `½ tr(atoms' usage atoms) - tr(atoms' pull)` over unit atoms, exactly for one atom at a time.

    For the plain squared error, `usage` is `codes' codes` and `pull` is `codes' X`.
    """
    for k, atom in enumerate(atoms):
        best = pull[k] - usage[k] @ atoms + usage[k, k] * atom
        if positive:
            best = np.maximum(best, 0)
        if (length := np.linalg.norm(best)) > 0:
            atom[:] = best / length


def usage_of(codes: csr_array) -> np.ndarray:
    """The energy of each atom's weights."""
    return np.bincount(codes.indices, codes.data**2, codes.shape[1]).astype(np.float64)


def replace_useless(
    atoms: np.ndarray, usage: np.ndarray, residuals: np.ndarray, errors: np.ndarray, sparsity: float
) -> np.ndarray:
    """Point unused atoms, and the less used of two duplicates, at what the worst-coded signals lack.

    `sparsity` is the mean number of atoms in a code: the more there are, the better the rest make up for a
    merge. Returns the atoms replaced.
    """
    order = np.argsort(-usage, kind="stable")
    ranked = atoms[order]
    cosines = gram_matrix(ranked, pack(ranked))
    nearest = _closest_earlier(cosines)
    cheap = usage[order] * (1 - nearest**2) <= _LITTLE_ERROR * sparsity**2 * errors.sum() / len(atoms)
    useless = order[(usage[order] == 0) | (cheap & (nearest > _LIKE_COSINE))]
    if len(useless):
        worst = np.argsort(-errors, kind="stable")[: len(useless)]
        worst = worst[errors[worst] > 0]
        useless = useless[: len(worst)]
        atoms[useless] = unit_rows(residuals[worst])
    return useless


@kernel
def _closest_earlier(cosines: np.ndarray) -> np.ndarray:
    closest = np.zeros(len(cosines))
    for i in range(len(cosines)):
        for j in range(i):
            if abs(cosines[i, j]) > _LIKE_COSINE:
                closest[i] = max(closest[i], abs(cosines[i, j]))
    return closest


@kernel(fastmath=True)
def _subtract(
    X: np.ndarray,
    pointers: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    atoms: np.ndarray,
    out: np.ndarray,
) -> None:
    zero, n_features = wide(X), X.shape[1]
    whole = n_features - n_features % lanes(zero)
    for i in range(len(X)):
        entries = range(np.uint64(pointers[i]), np.uint64(pointers[i + 1]))
        for start in range(0, whole, lanes(zero)):
            left = load(X, i * n_features + start, zero)
            for entry in entries:
                left -= load(atoms, indices[entry] * n_features + start, zero) * full(zero, values[entry])
            store(out, i * n_features + start, left)
        rest = range(np.uint64(whole), np.uint64(n_features))
        for f in rest:
            out[i, f] = X[i, f]
        for entry in entries:
            for f in rest:
                out[i, f] -= values[entry] * atoms[np.uint64(indices[entry]), f]


@kernel(fastmath=True)
def _power_steps(
    atoms: np.ndarray, pointers: np.ndarray, rows: np.ndarray, weights: np.ndarray, residuals: np.ndarray
) -> None:
    new = np.empty(atoms.shape[1], atoms.dtype)
    for k in range(len(atoms)):
        old, start, end = atoms[k], pointers[k], pointers[k + 1]
        energy = dot(weights[start:end], weights[start:end])
        if not energy > np.finfo(atoms.dtype).tiny:
            continue
        for f in range(len(new)):
            new[f] = old[f]
        for entry in range(start, end):
            _fetch(residuals, rows, entry + _FORESIGHT)
            add_scaled(new, weights[entry] / energy, residuals[rows[entry]])
        length = np.sqrt(dot(new, new))
        if not 0 < length < np.inf:
            continue
        for f in range(len(new)):
            new[f] /= length
        cosine = dot(old, new)
        # Backwards, since the last rows are still in cache. Meanwhile the next atom's are on their way.
        for entry in range(end - 1, start - 1, -1):
            _fetch(residuals, rows, entry - _FORESIGHT)
            _fetch(residuals, rows, 2 * end - 1 - entry)
            residual, before = residuals[rows[entry]], weights[entry]
            after = dot(residual, new) + before * cosine
            for f in range(len(new)):
                residual[f] += before * old[f] - after * new[f]
        for f in range(len(new)):
            old[f] = new[f]


@kernel(forceinline=True)
def _fetch(residuals: np.ndarray, rows: np.ndarray, entry: int) -> None:
    """An atom's signals lie all over memory, where the processor cannot foresee them."""
    start, like = rows[np.uint64(min(max(entry, 0), len(rows) - 1))] * residuals.shape[1], narrow(residuals)
    for f in range(0, residuals.shape[1], lanes(like)):
        prefetch(residuals, start + f, like)
