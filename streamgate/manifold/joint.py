"""The joint embedding V of all views, which keeps Tr(V' H V) small.

Tr(V' H V) = sum_l |Y_l - W_l Y_l|^2 + mu/2 sum_{n != m} sum_ij U_ij |y_i - y_j|^2
"""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

# For a pair of views, (A, B): each row of A Y_n - B Y_m is a difference that should be small.
Couplings = Mapping[tuple[int, int], tuple[sparse.csr_array, sparse.csr_array]]


def picking(rows: np.ndarray, strength: np.ndarray, size: int) -> sparse.csr_array:
    """One side of a coupling that pulls each of `rows` with its `strength` (mu U_ij)."""
    return sparse.csr_array((np.sqrt(strength), (np.arange(len(rows)), rows)), (len(rows), size))


def cost_root(weights: Sequence[sparse.csr_array], couplings: Couplings) -> sparse.csr_array:
    """R with H = R'R. It has far fewer entries than H."""
    starts = np.cumsum([0, *(w.shape[0] for w in weights)])

    def placed(block: sparse.csr_array, view: int) -> sparse.csr_array:
        parts = block.data, block.indices + starts[view], block.indptr
        return sparse.csr_array(parts, (block.shape[0], starts[-1]))

    within = sparse.eye_array(starts[-1]) - sparse.block_diag(weights)
    between = [placed(a, n) - placed(b, m) for (n, m), (a, b) in couplings.items()]
    return sparse.vstack([within, *between], format="csr")


def lowest_modes(root: sparse.csr_array, dimensions: int) -> np.ndarray:
    """H's 2nd to (dimensions + 1)th smallest eigenvectors, as columns."""
    h = (root.T @ root).tocsc()
    start = np.random.default_rng(0).standard_normal(h.shape[0])
    # H is singular, so shift-invert just below 0.
    values, vectors = linalg.eigsh(h, dimensions + 1, sigma=-1e-9, v0=start)
    return vectors[:, np.argsort(values)[1:]]


def is_connected(weights: sparse.csr_array) -> bool:
    return csgraph.connected_components(weights, directed=False)[0] == 1


def anchored(root: sparse.csr_array, anchor: np.ndarray, strength: np.ndarray) -> np.ndarray:
    """Minimise Tr(V' H V) + sum_i strength_i |V_i - anchor_i|^2.

    Only the first len(strength) rows move; the rest stay at their anchor.
    """
    free = len(strength)
    moving = root[:, :free]
    back = moving.T.tocsr()
    system = linalg.LinearOperator(
        (free, free), lambda v: back @ (moving @ v) + strength * v, dtype=float
    )
    jacobi = sparse.diags_array(1 / (back.power(2).sum(1) + strength))
    embedding = anchor.copy()
    for column in embedding.T:
        column[:free] -= linalg.cg(system, back @ (root @ column), rtol=1e-5, M=jacobi)[0]
    return embedding
