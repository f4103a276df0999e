"""dspk cluster"""

from xml.etree import ElementTree

import numpy as np
import pytest

from cluster_reference import blobs, renumbered
from commands import error_of, run, sample
from dspk.cluster import silhouette_score


def cluster(path, method, *options):
    return run("cluster", path, "--device", "cpu", "--method", method, *options)


def labels_of(text):
    return np.array(text.splitlines(), int)


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text(",width,kind,depth\n0,1.5,a,7\n1,1.6,b,90\n2,8.0,a,7\n3,8.1,b,91\n")
    return path


@pytest.mark.parametrize(
    "method",
    [
        "hdbscan --min-cluster-size 30",
        "dbscan --eps 3 --min-samples 4",
        "kmeans --clusters 3",
        "graph",
        "gmm --clusters 3",
        "gmm --clusters 3 --covariance tied",
    ],
)
def test_methods(tmp_path, rng, method):
    x, truth = blobs(rng, 1500, 4, 3, spread=20)
    np.save(tmp_path / "x.npy", x)
    done = cluster(tmp_path / "x.npy", *method.split())
    np.testing.assert_array_equal(renumbered(labels_of(done.stdout)), renumbered(truth))
    assert done.stderr.endswith("3 clusters of 1500 points\n")


def test_the_silhouette_leaves_out_noise(tmp_path, rng):
    x = np.vstack([blobs(rng, 200, 2, 2, spread=20)[0], [[900, 900]]])
    np.save(tmp_path / "x.npy", x)
    options = "--min-cluster-size", 30, "--silhouette", "-q"
    done = cluster(tmp_path / "x.npy", "hdbscan", *options)
    labels = labels_of(done.stdout)
    score = silhouette_score(x[labels >= 0], labels[labels >= 0])
    assert done.stderr.endswith(f"; silhouette {score:.4f} without the noise\n")
    done = cluster(tmp_path / "x.npy", "gmm", "--clusters", 1, "--silhouette")
    assert "no silhouette, which needs two clusters" in done.stderr


def test_columns(table):
    def group(*options):
        done = cluster(table, "kmeans", "--clusters", 2, *options)
        return renumbered(labels_of(done.stdout)).tolist(), done.stderr

    labels, warnings = group()
    assert labels == [0, 1, 0, 1]
    assert "text are left out: 'kind'" in warnings
    assert "column 0 is left out as an index" in warnings
    assert (
        group("--columns", "width")[0] == group("--columns", "0-1")[0] == [0, 0, 1, 1]
    )


@pytest.mark.parametrize("columns", ["1", "1,2", "0-2"])
def test_output_and_plot(table, tmp_path, columns):
    def write(labels, plot):
        files = "-o", tmp_path / labels, "--plot", tmp_path / plot
        done = cluster(table, "kmeans", "--clusters", 2, "--columns", columns, *files)
        assert done.stdout == ""

    write("labels.npy", "plot.svg")
    write("labels.txt", "plot.png")
    labels = np.load(tmp_path / "labels.npy")
    np.testing.assert_array_equal(labels, np.loadtxt(tmp_path / "labels.txt"))
    _, *dots = ElementTree.parse(tmp_path / "plot.svg").iterfind("{*}polyline")
    colours = [dot.get("stroke") for dot in dots]
    np.testing.assert_array_equal(renumbered(colours), renumbered(labels))
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_fewer_clusters_are_reported(table):
    done = cluster(table, "kmeans", "--clusters", 4, "--columns", "depth", "-q")
    assert "found only 3 of the 4 clusters" in done.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("hdbscan", "there are 4 rows, but core distances need 5"),
        ("graph", "there are 4 rows, but --method graph needs 20"),
        ("kmeans --clusters 5", "5 clusters of 4 points"),
        ("dbscan", "needs --eps"),
        ("kmeans", "needs --clusters"),
        ("gmm --clusters 2 --covariance round", "--covariance must be full, tied"),
        ("hdbscan --clusters 2", "--clusters does not apply"),
        ("graph --columns kind", "names 'kind', but the columns of numbers are 0 to 2"),
        ("graph --plot plot.pdf", ".svg or .png"),
        ("graph --plot labels.svg -o labels.svg", "would overwrite"),
        ("graph -o table.csv", "would overwrite"),
        ("hdbscan -o labels.txt", "4 rows"),
    ],
)
def test_messages(table, options, message):
    words = "cluster", table, "--device", "cpu", "--method", *options.split()
    assert message in error_of(*words, cwd=table.parent)
    assert list(table.parent.iterdir()) == [table]


def test_nan_is_located(table):
    table.write_text(table.read_text().replace("8.0", ""))
    message = error_of("cluster", table, "--device", "cpu", "--method", "hdbscan")
    assert "nan in row 2, column 1 ('width')" in message


def test_iris(tmp_path):
    path = sample("cluster/iris.csv")
    done = cluster(path, "kmeans", "--clusters", 3, "--columns", "0-3")
    assert sorted(np.bincount(labels_of(done.stdout))) == [38, 50, 62]
    x = np.loadtxt(path, delimiter=",", skiprows=1)[:, :4]
    ids, path = np.arange(150), tmp_path / "iris.csv"
    for names in ["Id", "sample_id", ",Unnamed: 0"]:
        table = np.column_stack([*[ids + 1] * len(names.split(",")), x])
        np.savetxt(path, table, "%g", ",", header=names + ",a,b,c,d", comments="")
        done = cluster(path, "kmeans", "--clusters", 3)
        assert sorted(np.bincount(labels_of(done.stdout))) == [38, 50, 62]
        assert "columns used: a, b, c, d\n" in done.stderr


def test_ids_are_told_from_whole_measurements(tmp_path, rng):
    x, truth = blobs(rng, 150, 2, 3, spread=20)
    count = np.arange(150)
    ids = {
        "specimen": count + 5001,
        "shuffled": rng.permutation(count) * 10,
        "filtered": rng.permutation(400)[:150],
        "record": np.sort(rng.choice(10**6, 150, replace=False))[::-1],
        "subject": count // 2 + 1,
        "user_id": rng.integers(0, 2**63 - 1, 150),
        "blocks": count % 50 + count // 50 * 1000,
        "joined": count % 75,
        "repeated": rng.permutation(np.r_[count[:148], 7, 9]),
        "subjectID": rng.integers(0, 5000, 150),
        "userid": rng.choice(10**9, 150, replace=False),
    }
    features = {
        "age": rng.integers(18, 90, 150),
        "price": rng.choice(10**5, 150, replace=False),
        "sorted": np.sort(rng.normal(count // 50 * 1e7, 1e6)).round(),
        "income": np.sort(rng.choice(10**6, 150, replace=False)),
        "paid": rng.choice(10**5, 150, replace=False),
        "pixel": count % 50 + 10,
        "grid": count % 10,
        "acid": rng.poisson(300, 150),
        "peak_idx": rng.integers(0, 300, 150),
        "flag": count % 2,
    }

    def run_on(columns, *options):
        table, path = np.column_stack([*columns.values()]), tmp_path / "table.csv"
        np.savetxt(path, table, "%.17g", ",", header=",".join(columns), comments="")
        return cluster(path, "kmeans", "--clusters", 3, *options)

    done = run_on({"x": x[:, 0]} | ids | {"y": x[:, 1]})
    assert "columns used: x, y\n" in done.stderr
    np.testing.assert_array_equal(renumbered(labels_of(done.stdout)), renumbered(truth))
    notes = run_on(ids | features, "-q").stderr
    assert f"used: {', '.join(features)}\n" in notes
    assert "('income') is used, though the rows are sorted by it" in notes
    assert "used: joined\n" in run_on(ids, "--columns", "joined").stderr

    np.save(tmp_path / "x.npy", np.column_stack([x, count]))
    done = cluster(tmp_path / "x.npy", "kmeans", "--clusters", 3)
    assert "columns used: 0, 1\n" in done.stderr
