import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg
from scipy.spatial import KDTree
from sklearn.manifold import LocallyLinearEmbedding

from streamgate.manifold import joint, lle
from streamgate.manifold.project import closest
from streamgate.respiration.lead import leads

seeds = st.integers(0, 2**32 - 1)


def spiral(rng, count):
    along = rng.uniform(0, 1, count)
    points = np.c_[np.cos(4 * along), np.sin(4 * along), along, rng.uniform(0, 0.7, count)]
    return (points + rng.normal(0, 0.01, points.shape)).astype(np.float32)


def own_weights(points):
    index = np.arange(len(points))
    return lle.weights(points, points.T.copy(), np.c_[index, index + 1])


@given(seeds, st.integers(30, 300), st.booleans())
def test_neighbours_are_those_of_an_exact_search(seed, count, with_ties):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(count, 5)).astype(np.float32)
    points = points.round() if with_ties else points
    near = np.empty(24, np.int64)
    lle.nearest(points[3], points.T.copy(), 3, 4, near)
    expected, _ = KDTree(np.delete(points, 3, 0)).query(points[3], 24)
    assert 3 not in near and len(set(near)) == 24
    assert np.linalg.norm(points[near] - points[3], axis=1) == pytest.approx(expected, abs=1e-5)


def test_one_view_embeds_and_projects_as_scikit_learn_does():
    rng = np.random.default_rng(0)
    points, new = spiral(rng, 300), spiral(rng, 40)
    oracle = LocallyLinearEmbedding(n_neighbors=lle.NEIGHBOURS, reg=lle.REGULARISER)
    oracle.set_params(eigen_solver="dense").fit(points.astype(float))

    ours = joint.lowest_modes(joint.cost_root([own_weights(points)], {}), 2)
    assert linalg.subspace_angles(ours, oracle.embedding_).max() < 1e-3
    weights = lle.weights(new, points.T.copy(), np.zeros((40, 2), int))
    assert weights @ oracle.embedding_ == pytest.approx(oracle.transform(new), abs=1e-5)


def test_identical_points_get_finite_weights_without_their_own():
    weights = own_weights(np.ones((60, 4), np.float32)).toarray()
    assert weights.sum(1) == pytest.approx(1)
    assert not weights.diagonal().any()


@given(seeds, st.integers(3, 200))
def test_matches_are_those_of_an_exact_search(seed, count):
    rng = np.random.default_rng(seed)
    points, place = rng.normal(size=(count, 2)), rng.normal(0, 2, 2)
    order = np.argsort(points[:, 0])
    rows, squared = zip(*closest(*points[order].T.copy(), *place), strict=True)
    index, distance = tuple(order[list(rows)]), np.sqrt(squared)
    expected = KDTree(points).query(place, 3)
    assert (distance, index) == (pytest.approx(expected[0]), tuple(expected[1]))


@given(seeds)
def test_the_lead_on_a_ramp_does_not_depend_on_frame_timing(seed):
    times = np.cumsum(np.random.default_rng(seed).exponential(0.2, 50))
    expected = 2 * 0.35 * (1 - np.exp((times[0] - times) / 0.35))
    assert leads(2 * times, times, 0.35) == pytest.approx(expected)
