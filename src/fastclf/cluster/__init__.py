"""k-means clustering."""

from fastclf.cluster._kmeans import KMeans
from fastclf.cluster._minibatch import MiniBatchKMeans

__all__ = ["KMeans", "MiniBatchKMeans"]
