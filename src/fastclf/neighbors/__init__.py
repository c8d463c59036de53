"""Exact nearest neighbours, and nearest centroids."""

from fastclf.neighbors._centroid import NearestCentroid
from fastclf.neighbors._classifier import KNeighborsClassifier, KNeighborsClassifierCV
from fastclf.neighbors._unsupervised import NearestNeighbors

__all__ = ["KNeighborsClassifier", "KNeighborsClassifierCV", "NearestCentroid", "NearestNeighbors"]
