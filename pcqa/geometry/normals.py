"""Normals from local principal axes, turned so that neighbours agree."""

import numpy as np

from pcqa.geometry.nearest import nearest_in_block
from pcqa.geometry.pca import covariance, dot, principal_axes
from pcqa.geometry.tree import Block, Tree, map_blocks
from pcqa.jit import inlined, kernel, map_ranges, signed, unsigned

# Orientation spreads along links to the neighbours at these fractions of the neighbourhood: near
# ones follow the surface, and the far ones bridge the gaps between clumps.
LINK_RANKS = np.array([0.05, 0.1, 0.2, 0.45, 1.0])
TRUST_LEVELS = 8


def estimate_normals(
    points: np.ndarray, tree: Tree, neighbours: int = 30, *, orient: bool = True
) -> np.ndarray:
    """Unit normals, float32 [N, 3], of `points` [N, 3], which `tree` indexes.

    Each is the direction of least variance of the point's nearest `neighbours`, itself included.
    With `orient`, signs are propagated along a spanning forest that takes the most trustworthy
    links first (Hoppe et al., 1992), and each connected piece then faces away from the centroid.
    """
    normals, links = fit_normals(points, tree, neighbours)
    if orient:
        orient_normals(points, normals, links)
    return normals


def fit_normals(points: np.ndarray, tree: Tree, neighbours: int) -> tuple[np.ndarray, np.ndarray]:
    """Normals of arbitrary sign, and each point's links [N, 5] to some of its neighbours."""
    k = min(neighbours, len(points))
    ranks = np.ceil(LINK_RANKS * (k - 1)).astype(np.int64)
    normals = np.empty((len(points), 3), np.float32)
    links = np.empty((len(points), len(ranks)), np.int32)

    def fit(block: Block) -> None:
        _fit_planes(
            points, block.rows, nearest_in_block(tree, block, k).indices, ranks, normals, links
        )

    map_blocks(fit, tree)
    return normals, links


def orient_normals(points: np.ndarray, normals: np.ndarray, links: np.ndarray) -> None:
    """In place, and mostly on one thread."""
    trust = np.empty(links.shape, np.int8)
    map_ranges(
        lambda *span: _rate_links(points, normals, links, trust, *span), len(points), 1 << 16
    )
    _orient(points, normals, links, trust)


@kernel
def _fit_planes(
    points: np.ndarray,
    rows: np.ndarray,
    neighbours: np.ndarray,
    ranks: np.ndarray,
    normals: np.ndarray,
    links: np.ndarray,
) -> None:
    m = np.empty((6, len(rows)))
    for q in range(len(rows)):
        m[0, q], m[1, q], m[2, q], m[3, q], m[4, q], m[5, q] = covariance(points, neighbours[q])[1]
    x, y, z = np.empty(len(rows)), np.empty(len(rows)), np.empty(len(rows))
    for q in range(len(rows)):  # apart from the other loops, so that it vectorises
        x[q], y[q], z[q] = principal_axes((m[0, q], m[1, q], m[2, q], m[3, q], m[4, q], m[5, q]))[3]
    for q, row in enumerate(rows):
        normals[row, 0], normals[row, 1], normals[row, 2] = x[q], y[q], z[q]
        for j, rank in enumerate(ranks):
            links[row, j] = neighbours[q, rank]


@kernel
def _rate_links(
    points: np.ndarray,
    normals: np.ndarray,
    links: np.ndarray,
    trust: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Rate each link from 1 to TRUST_LEVELS, negated where its two normals are opposed.

    A link is trusted where the normals are parallel and it runs along the surface; one that runs
    along the normals joins the two sides of a thin wall.
    """
    for a in range(start, stop):
        own = normals[a, 0], normals[a, 1], normals[a, 2]
        for j in range(links.shape[1]):
            b = links[a, j]
            other = normals[b, 0], normals[b, 1], normals[b, 2]
            step = (
                points[b, 0] - points[a, 0],
                points[b, 1] - points[a, 1],
                points[b, 2] - points[a, 2],
            )
            across = max(dot(own, step) ** 2, dot(other, step) ** 2) / (dot(step, step) + 1e-300)
            cosine = dot(own, other)
            level = min(1 + int(TRUST_LEVELS * cosine**4 * (1 - across)), TRUST_LEVELS)
            trust[a, j] = level if cosine >= 0 else -level


@kernel
def _orient(points: np.ndarray, normals: np.ndarray, links: np.ndarray, trust: np.ndarray) -> None:
    """Kruskal's algorithm on a union-find forest that also tracks each point's sign."""
    count = len(points)
    parents = np.empty(count, np.int32)
    flipped = np.zeros(count, np.bool_)  # relative to the parent
    # Most points are joined by the first level, and the later ones visit only the rest.
    pending, remaining = np.empty(count, np.uint32), count
    for a in range(count):
        parents[a] = pending[a] = a
    for level in range(TRUST_LEVELS, 0, -1):
        for a in pending[:remaining]:
            for j in range(links.shape[1]):
                b = unsigned(links[a, j])
                if (abs(trust[a, j]) == level) & (parents[a] != parents[b]):
                    _join(parents, flipped, signed(a), signed(b), trust[a, j] < 0)
        _point_to_roots(parents, flipped)
        remaining = _keep_unjoined(parents, links, pending, remaining)

    x = y = z = 0.0
    for a in range(count):
        x, y, z = x + points[a, 0], y + points[a, 1], z + points[a, 2]
    x, y, z = x / count, y / count, z / count
    outwardness = np.zeros(count)
    for a in range(count):
        offset = points[a, 0] - x, points[a, 1] - y, points[a, 2] - z
        outward = dot(offset, (normals[a, 0], normals[a, 1], normals[a, 2]))
        outwardness[parents[a]] += -outward if flipped[a] else outward
    for a in range(count):
        sign = np.float32(-1 if flipped[a] ^ (outwardness[parents[a]] < 0) else 1)
        for axis in range(3):
            normals[a, axis] *= sign


@inlined
def _point_to_roots(parents: np.ndarray, flipped: np.ndarray) -> None:
    for a in range(len(parents)):  # parents precede their children, so one pass is enough
        parent = unsigned(parents[a])
        flipped[a] ^= flipped[parent]
        parents[a] = parents[parent]


@inlined
def _keep_unjoined(roots: np.ndarray, links: np.ndarray, pending: np.ndarray, count: int) -> int:
    """Of `pending[:count]`, move those with a link to another tree to the front, and count them."""
    kept = 0
    for i in range(count):
        a, apart = pending[i], False
        for j in range(links.shape[1]):
            apart |= roots[a] != roots[unsigned(links[a, j])]
        pending[unsigned(kept)] = a
        kept += apart
    return kept


@inlined
def _join(parents: np.ndarray, flipped: np.ndarray, a: int, b: int, opposed: bool) -> None:
    root_a, flip_a = _find(parents, flipped, a)
    root_b, flip_b = _find(parents, flipped, b)
    if root_a != root_b:
        child = max(root_a, root_b)
        parents[child], flipped[child] = min(root_a, root_b), flip_a ^ flip_b ^ opposed


@inlined
def _find(parents: np.ndarray, flipped: np.ndarray, point: int) -> tuple[int, bool]:
    """A point's root and its sign relative to that root, halving the path on the way."""
    flip = False
    while parents[point] != point:
        parent = parents[point]
        flipped[point] ^= flipped[parent]
        parents[point] = parents[parent]
        flip ^= flipped[point]
        point = parents[point]
    return point, flip
