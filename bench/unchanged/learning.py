"""scikit-learn: a pipeline is chosen by cross-validation, and its table clustered."""

import sys

import numpy as np
from sklearn.cluster import DBSCAN, HDBSCAN, KMeans
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.metrics import silhouette_score
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

table, kinds = make_blobs(15000, 40, centers=12, cluster_std=7, random_state=0)
pipeline = make_pipeline(StandardScaler(), PCA(), KNeighborsClassifier())
grid = {"pca__n_components": [8, 20], "kneighborsclassifier__n_neighbors": [5, 15]}
search = GridSearchCV(pipeline, grid, cv=3).fit(table, kinds)

points = make_pipeline(StandardScaler(), PCA(8)).fit_transform(table)
centers = KMeans(12, random_state=0).fit_predict(points)

np.savez(
    sys.argv[1],
    scores=search.cv_results_["mean_test_score"],
    points=points,
    kmeans=centers,
    silhouette=silhouette_score(points, centers),
    dbscan=DBSCAN(1.3, min_samples=20).fit_predict(points),
    hdbscan=HDBSCAN(20, copy=True).fit_predict(points),
)
