from itertools import combinations, permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from streamgate.manifold import descriptors, joint

seeds = st.integers(0, 2**32 - 1)


def random_problem(rng, sizes, mu):
    """(W of each view, U of each pair, the root of H)."""
    weights = [rng.dirichlet(np.ones(n), n) for n in sizes]
    kernels, couplings = {}, {}
    for a, b in combinations(range(len(sizes)), 2):
        i, j, u = descriptors.one_to_one(rng.random((sizes[a], 4)), rng.random((sizes[b], 4)))
        kernels[a, b] = sparse.coo_array((u, (i, j)), (sizes[a], sizes[b])).toarray()
        kernels[b, a] = kernels[a, b].T
        couplings[a, b] = joint.picking(i, mu * u, sizes[a]), joint.picking(j, mu * u, sizes[b])
    return weights, kernels, joint.cost_root(list(map(sparse.csr_array, weights)), couplings)


@given(seeds, st.lists(st.integers(4, 9), min_size=1, max_size=4))
def test_the_block_matrix_gives_the_written_out_cost(seed, sizes):
    rng, mu = np.random.default_rng(seed), 0.7
    weights, kernels, root = random_problem(rng, sizes, mu)
    ys = [rng.normal(size=(n, 2)) for n in sizes]
    cost = sum(((y - w @ y) ** 2).sum() for w, y in zip(weights, ys, strict=True))
    for a, b in permutations(range(len(sizes)), 2):
        cost += mu / 2 * (kernels[a, b] * ((ys[a][:, None] - ys[b]) ** 2).sum(2)).sum()
    v = np.vstack(ys)
    assert np.trace(v.T @ (root.T @ root) @ v) == pytest.approx(cost)


@given(seeds)
def test_the_anchored_solve_agrees_with_a_dense_one_and_leaves_fixed_rows(seed):
    rng = np.random.default_rng(seed)
    root = random_problem(rng, [8, 6, 7], 1.0)[2]
    h, anchor = (root.T @ root).toarray(), rng.normal(size=(21, 2))
    strength = rng.uniform(0.05, 1, 14)
    pull = strength[:, None] * anchor[:14] - h[:14, 14:] @ anchor[14:]
    solved = joint.anchored(root, anchor, strength)
    dense = np.linalg.solve(h[:14, :14] + np.diag(strength), pull)
    assert solved[:14] == pytest.approx(dense, abs=1e-3)
    assert (solved[14:] == anchor[14:]).all()


@given(seeds)
def test_a_lazy_walk_settles_at_the_closed_form(seed):
    points = np.random.default_rng(seed).random((20, 3))
    graph = descriptors.affinity(points, points)
    step = (np.eye(20) + graph / graph.sum(1, keepdims=True)) / 2
    walked = np.eye(20)[0] @ np.linalg.matrix_power(step, 4096)
    assert walked == pytest.approx(descriptors.stationary(graph))


def test_descriptors_pair_two_unlike_pictures_of_one_motion():
    rng = np.random.default_rng(0)
    depth, other = (np.sin(rng.uniform(0, np.pi, n)) ** 4 for n in (200, 150))
    a = descriptors.describe(np.outer(depth, [1, 2, 3]))
    b = descriptors.describe(np.outer(other, [-50, 10]) + 7)
    i, j, _ = descriptors.one_to_one(a, b)
    assert len(set(i)) == len(set(j)) == 150
    assert np.corrcoef(depth[i], other[j])[0, 1] > 0.9


def test_a_broken_neighbour_graph_is_noticed():
    block = np.ones((3, 3))
    assert joint.is_connected(sparse.csr_array(block))
    assert not joint.is_connected(sparse.block_diag([block, block], "csr"))
