"""Clustering in plain NumPy, in float64, and points to try it on."""

import numpy as np
from scipy.cluster.hierarchy import linkage, to_tree
from scipy.ndimage import gaussian_filter1d
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

import dspk
from commands import sample


def blobs(rng, rows, columns, count, spread=6.0, dtype=np.float32):
    """Points of unit deviation about `count` centres, and the centre of each."""
    centres = spread * rng.standard_normal((count, columns))
    truth = rng.integers(count, size=rows)
    return (centres[truth] + rng.standard_normal((rows, columns))).astype(dtype), truth


def real_table(name):
    """The test skips without it."""
    if name == "iris":
        return np.loadtxt(sample("cluster/iris.csv"), delimiter=",", skiprows=1)[:, :4]
    return np.load(sample("cluster/clusterable_data.npy"))


def awkward(rng, kind, rows, columns):
    """Points that mislead a grid, a tree or an order."""
    x = rng.standard_normal((rows, columns))
    if kind == "ties":
        x = (4 * x).round() / 4
    elif kind == "offset":
        x = (16 * x).round() / 16 + 1e6
    elif kind == "outliers":
        x[::97] *= 1e12
    elif kind == "far clusters":
        x[::2] += 1e4
    elif kind == "tiny":
        x *= 1e-15
    elif kind == "copies":
        x = x[rng.integers(3, size=rows)]
    elif kind == "line":
        x = np.sort(x[:, :1], axis=0) * np.ones(columns)
    return x


def rows_for_tree(device):
    """Enough that a tree repays its launches on the device."""
    (info,) = (info for info in dspk.devices() if info.name == device)
    return 4000 if info.software else max(9000, 500 * info.units)


def renumbered(labels):
    """By first appearance, so that equal partitions are equal. Noise stays."""
    names = {-1: -1}
    return np.array([names.setdefault(label, len(names) - 1) for label in labels])


def reachability(x, min_samples):
    distances = cdist(x, x)
    core = np.sort(distances)[:, min_samples - 1]
    return np.maximum(distances, np.maximum.outer(core, core))


def prim(weights):
    """The weights of a minimum spanning tree, in rising order."""
    outside = np.arange(1, len(weights))
    best, tree = weights[0, outside], []
    while len(outside):
        at = best.argmin()
        tree.append(best[at])
        best = np.delete(np.minimum(best, weights[outside[at], outside]), at)
        outside = np.delete(outside, at)
    return np.sort(tree)


def kruskal(weights):
    """The edges of the one tree that (weight, lower, higher) makes the least."""
    low, high = np.triu_indices(len(weights), 1)
    component, edges = np.arange(len(weights)), []
    for edge in np.argsort(weights[low, high], kind="stable"):
        a, b = component[low[edge]], component[high[edge]]
        if a != b:
            component[component == a] = b
            edges.append((low[edge], high[edge]))
    return np.array(edges)


def dbscan(x, eps, min_samples, weights=None):
    """The labels, and the rows of the core points."""
    tree = KDTree(x)
    near = tree.sparse_distance_matrix(tree, eps, output_type="coo_matrix")
    near.data[:] = 1
    near = near.tocsr()
    totals = near @ (np.ones(len(x)) if weights is None else weights)
    cores = np.flatnonzero(totals >= min_samples)
    own = renumbered(connected_components(near[cores][:, cores])[1])
    reach, labels = near[:, cores].tocoo(), np.full(len(x), len(x))
    np.minimum.at(labels, reach.row, own[reach.col].astype(int))
    return np.where(labels < len(x), labels, -1), cores


def hdbscan(x, min_size, min_samples):
    """Labels by excess of mass, cutting all edges of a weight at once."""
    weights = reachability(x, min_samples)

    def follow(rows, birth):
        """The stability of the best clusters in a cluster, and those."""
        members, own = rows, 0.0
        while True:
            inside = weights[np.ix_(rows, rows)]
            top = prim(inside)[-1]
            density = 1 / top if top else np.inf
            names = connected_components(inside < top)[1]
            parts = [rows[names == name] for name in range(names.max() + 1)]
            large = [part for part in parts if len(part) >= min_size]
            stays = len(large[0]) if len(large) == 1 else 0
            own += (density - birth) * (len(rows) - stays)
            if not stays:
                break
            rows = large[0]
        below = [follow(part, density) for part in large]
        total = sum(stability for stability, _ in below)
        if birth and own >= total:
            return own, [members]
        return total, [rows for _, clusters in below for rows in clusters]

    labels = np.full(len(x), -1)
    for label, rows in enumerate(follow(np.arange(len(x)), 0)[1]):
        labels[rows] = label
    return renumbered(labels)


def widened(x, labels, min_size, epsilon):
    """Grows each cluster by single linkage, until it meets another above epsilon."""
    result = np.full(len(x), -1)

    def descend(node, top):
        halves = node.left, node.right
        large = [half for half in halves if half and half.count >= min_size]
        if len(large) == 2 and node.dist > epsilon:
            return [part for half in large for part in descend(half, half)]
        return descend(large[0], top) if len(large) == 1 else [top.pre_order()]

    root = to_tree(linkage(x))
    for rows in descend(root, root):
        result[rows] = rows[0]
    # Those that were larger already stay.
    for label in range(labels.max() + 1):
        parts = set(result[labels == label])
        if len(parts) > 1:
            result[labels == label] = len(x) + label
    return renumbered(result)


def seed_greedily(x, seeds):
    """From the origin, with every point a candidate: no draw, up to 100 rows."""
    squares = cdist(x, x, "sqeuclidean")
    labels, residuals = np.zeros(len(x), int), (x**2).sum(1)
    for label in range(seeds):
        gains = np.maximum(residuals - squares, 0).sum(1)
        second, best = np.sort(gains)[-2:]
        assert second < best * (1 - 1e-4), "a tie leaves the seed to the draws"
        nearer = squares[gains.argmax()]
        labels[nearer < residuals] = label
        residuals = np.minimum(residuals, nearer)
    return labels


def assign(x, labels, seeds, step, neighbors):
    """The points' labels, and the links between labels that points have."""
    landmarks = np.arange(0, len(x), step)
    nearest = np.argsort(cdist(x, x[landmarks]), kind="stable")[:, :neighbors]
    votes = np.zeros((len(x), len(landmarks)), int)
    np.put_along_axis(votes, nearest, 1, axis=1)
    links = votes * (np.arange(len(x))[:, None] != landmarks)

    def vote(votes, degrees, labels, count):
        members = np.eye(count, dtype=int)[labels]
        scores = votes @ members * links.sum() - np.outer(degrees, members.sum(0))
        return scores.argmax(1)

    for _ in range(200):
        marks = vote(votes.T, links.sum(0), labels, seeds)
        labels = vote(votes, links.sum(1), marks, seeds)
    used, labels = np.unique(labels, return_inverse=True)
    marks = vote(votes.T, links.sum(0), labels, len(used))
    one_hot = np.eye(len(used))
    return labels, one_hot[labels].T @ links @ one_hot[marks]


def merge(labels, links):
    """The root, where a node is (rows, affinity, halves)."""
    chance = 0.001 + np.outer(links.sum(1), links.sum(0)) / links.sum()
    links, chance = links + links.T, chance + chance.T
    nodes = [(np.flatnonzero(labels == label), 0, ()) for label in range(len(links))]
    while len(nodes) > 1:
        affinity = links / chance
        np.fill_diagonal(affinity, -1)
        p, q = np.unravel_index(affinity.argmax(), affinity.shape)
        halves = nodes[p], nodes.pop(q)
        nodes[p] = np.union1d(halves[0][0], halves[1][0]), affinity[p, q], halves
        join = np.eye(len(links))
        join[p, q] = 1
        join = np.delete(join, q, axis=0)
        links, chance = join @ links @ join.T, join @ chance @ join.T
    return nodes[0]


def bimodality(left, right):
    """The last column of both is the constant."""
    x, sizes = np.vstack([left, right]), [len(left), len(right)]
    weighted = x.T * np.repeat(sizes[::-1], sizes) / len(x)
    ridge = 0.01 * np.eye(x.shape[1])
    axis = np.linalg.solve(weighted @ x + ridge, weighted @ np.repeat([1, -1], sizes))
    bins = np.histogram(x @ axis, 399, (-2, 2))[0].astype(float)
    smooth = gaussian_filter1d(bins, 4, radius=16)
    valley = 175 + smooth[175:225].argmin()
    with np.errstate(invalid="ignore"):
        return 1 - smooth[valley] / min(smooth[:valley].max(), smooth[valley:].max())


def graph_cluster(x, seeds, step, neighbors, overwrite):
    """The labels, and the halves and score of each node tested for bimodality."""
    x = x.astype(np.float64)
    root = merge(*assign(x, seed_greedily(x, seeds), seeds, step, neighbors))
    features = np.column_stack([x[:, :-1] if overwrite else x, np.ones(len(x))])
    labels, tested = np.empty(len(x), int), {}

    def cut(rows, affinity, halves):
        splits = bool(halves)
        if halves and affinity >= 0.2:
            score = bimodality(*(features[half[0]] for half in halves))
            tested[tuple(frozenset(half[0]) for half in halves)] = score
            splits = not score < 0.6
        labels[rows] = rows[0]
        for half in halves if splits else ():
            cut(*half)

    cut(*root)
    return renumbered(labels), tested
