"""The EM algorithm of probabilistic PCA.

Each incomplete row has a small symmetric matrix of its own. These are kept as lower triangles, one to a
column, so that a block of rows is worked on together.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from retina.core.jit import kernel

_BLOCK_ROWS = 256  # of incomplete rows, so that their matrices stay in cache


class Block(NamedTuple):
    rows: np.ndarray
    values: np.ndarray
    """(n, n_features), 0 where missing."""
    observed: np.ndarray
    """(n, n_features) bool. Complete rows share a single row of it, and so one covariance."""


class Posterior(NamedTuple):
    """The latent variables of a block's rows."""

    means: np.ndarray
    """(n_components, n)"""
    covariances: np.ndarray
    """(triangle, n or 1)"""
    log_likelihoods: np.ndarray


def in_blocks(X: np.ndarray) -> tuple[np.ndarray, list[Block]]:
    """The rows of X, complete ones first and with 0 for NaN; and blocks that are views of them."""
    observed = ~np.isnan(X)
    complete = observed.all(axis=1)
    order, n_complete = np.argsort(~complete, kind="stable"), int(complete.sum())
    values, observed = X[order], observed[order]
    blocks = [Block(order[:n_complete], values[:n_complete], observed[:1])] if n_complete else []
    for start in range(n_complete, len(X), _BLOCK_ROWS):
        part = slice(start, start + _BLOCK_ROWS)
        # Having no branch to mispredict, this is several times faster than np.where.
        values[part] = np.fmax(values[part], 0) + np.fmin(values[part], 0)
        blocks.append(Block(order[part], values[part], observed[part]))
    return values, blocks


def posterior(block: Block, loadings: np.ndarray, mean: np.ndarray, noise: float) -> Posterior:
    i, j, places = _triangle(len(loadings))
    observed = block.observed.astype(np.float64)
    if len(observed) == 1:
        grams = ((loadings * observed) @ loadings.T)[i, j, None]
    else:
        grams = (loadings[i] * loadings[j]) @ observed.T
    covariances = grams / noise + (i == j)[:, None]
    log_determinants = np.log(_invert(covariances, places)).sum(axis=0)
    columns = np.ascontiguousarray(loadings.T) / noise
    pull = (block.values @ columns - observed @ (columns * mean[:, None])).T
    means = _times(covariances, places, pull)
    errors, counts = _misfits(block.values, observed, means.T @ loadings, mean)
    distances = errors / noise + np.einsum("in,in->n", means, means)
    volumes = counts * np.log(2 * np.pi * noise) + log_determinants
    return Posterior(means, covariances, -(distances + volumes) / 2)


def em_step(
    blocks: Sequence[Block], loadings: np.ndarray, mean: np.ndarray, noise: float
) -> tuple[float, np.ndarray, np.ndarray, float]:
    """The mean log-likelihood of the given parameters, then better loadings, mean and noise variance."""
    k, n_rows = len(loadings), sum(len(block.rows) for block in blocks)
    i, j, places = _triangle(k + 1)
    # Each feature is regressed on (z, 1) over the rows that have it. `moments` stays one matrix for
    # all features unless some row is incomplete.
    moments, all_moments = np.zeros((len(i), 1)), np.zeros(len(i))
    targets = np.zeros((k + 1, len(mean)))
    likelihood = energy = 0.0
    for block in blocks:
        found = posterior(block, loadings, mean, noise)
        latent = np.vstack([found.means, np.ones(len(block.rows))])
        if len(block.observed) == 1:
            second = (latent @ latent.T)[i, j, None]
            second[: len(found.covariances)] += len(block.rows) * found.covariances
        else:
            second = latent[i] * latent[j]
            second[: len(found.covariances)] += found.covariances
        moments = moments + (second if block.observed.all() else second @ block.observed.astype(np.float64))
        all_moments += second.sum(axis=1)
        targets += latent @ block.values
        energy += np.vdot(block.values, block.values)
        likelihood += found.log_likelihoods.sum()

    n_observed = moments[-1].mean() * len(mean)
    _invert(moments, places)
    weights = _times(moments, places, targets)
    noise = (energy - np.vdot(weights, targets)) / n_observed

    # Parameter expansion (Liu, Rubin and Wu, 1998): fold the posteriors' own mean and covariance into
    # the model. Without it EM needs thousands of iterations when the noise is low.
    overall = all_moments[places] / n_rows
    centre = overall[k, :k]
    spread = np.linalg.cholesky(overall[:k, :k] - np.outer(centre, centre))
    return likelihood / n_rows, spread.T @ weights[:k], weights[k] + centre @ weights[:k], noise


@cache
def _triangle(size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The row and column of each entry of a lower triangle, and the (size, size) places of those entries."""
    i, j = np.tril_indices(size)
    places = np.empty((size, size), np.uint32)
    places[i, j] = places[j, i] = np.arange(len(i))
    return i, j, places


@kernel(fastmath=True)
def _invert(triangles: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Invert positive definite matrices in place, by the sweep operator. Returns the pivots (size, n)."""
    size, count = len(places), triangles.shape[1]
    pivots, column, scaled = np.empty((size, count)), np.empty((size, count)), np.empty((size, count))
    for p in range(size):
        for n in range(count):
            pivots[p, n] = triangles[places[p, p], n]
        for i in range(size):
            place = places[i, p]
            for n in range(count):
                column[i, n] = triangles[place, n]
                scaled[i, n] = column[i, n] / pivots[p, n]
        for i in range(size):
            for j in range(i + 1):
                place = places[i, j]
                for n in range(count):
                    triangles[place, n] -= scaled[i, n] * column[j, n]
        for i in range(size):
            place = places[i, p]
            for n in range(count):
                triangles[place, n] = -1 / pivots[p, n] if i == p else scaled[i, n]
    triangles *= -1
    return pivots


def _times(triangles: np.ndarray, places: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Each column of `vectors` times its own matrix, or times the only one."""
    if triangles.shape[1] == 1:
        return triangles[places, 0] @ vectors
    return _times_each(triangles, places, np.ascontiguousarray(vectors))


@kernel(fastmath=True)
def _times_each(triangles: np.ndarray, places: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    out = np.zeros_like(vectors)
    for i in range(len(places)):
        for j in range(len(places)):
            place = places[i, j]
            for n in range(vectors.shape[1]):
                out[i, n] += triangles[place, n] * vectors[j, n]
    return out


@kernel(fastmath=True)
def _misfits(
    values: np.ndarray, observed: np.ndarray, fitted: np.ndarray, mean: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's squared distance from `fitted + mean` over its observed entries, and their number."""
    errors, counts = np.empty(len(values)), np.empty(len(values))
    for n in range(len(values)):
        mask = np.uint64(n % len(observed))
        error = count = 0.0
        for f in range(len(mean)):
            error += observed[mask, f] * (values[n, f] - mean[f] - fitted[n, f]) ** 2
            count += observed[mask, f]
        errors[n], counts[n] = error, count
    return errors, counts
