"""faiss's exact search and k-means."""

import faiss
import numpy as np

METRICS = {"euclidean": faiss.METRIC_L2, "manhattan": faiss.METRIC_L1, "cosine": faiss.METRIC_INNER_PRODUCT}


class KNeighbors:
    def __init__(self, n_neighbors, metric):
        self.n_neighbors, self.metric = n_neighbors, metric

    def _rows(self, X):
        if self.metric != "cosine":
            return np.ascontiguousarray(X, dtype=np.float32)
        rows = np.array(X, dtype=np.float32, order="C")
        faiss.normalize_L2(rows)
        return rows

    def fit(self, X, y):
        self.index = faiss.IndexFlat(X.shape[1], METRICS[self.metric])
        self.index.add(self._rows(X))
        self.y = y
        return self

    def kneighbors(self, X):
        return self.index.search(self._rows(X), self.n_neighbors)

    def predict(self, X):
        votes = self.y[self.kneighbors(X)[1]]
        classes, codes = np.unique(votes, return_inverse=True)
        cells = codes.reshape(votes.shape) + len(classes) * np.arange(len(votes))[:, None]
        counts = np.bincount(cells.ravel(), minlength=len(votes) * len(classes))
        return classes[counts.reshape(len(votes), -1).argmax(axis=1)]


class KMeans:
    def __init__(self, n_clusters, init, max_iter):
        self.n_clusters, self.init, self.max_iter = n_clusters, init, max_iter

    def fit(self, X):
        # faiss would otherwise train on a subsample.
        model = faiss.Kmeans(X.shape[1], self.n_clusters, niter=self.max_iter, max_points_per_centroid=len(X))
        model.train(X, init_centroids=self.init)
        self.cluster_centers_ = model.centroids
        return self
