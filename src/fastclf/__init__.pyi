from fastclf import cluster as cluster
from fastclf import metrics as metrics
from fastclf import neighbors as neighbors
from fastclf._config import show_config
from fastclf.cluster import KMeans, MiniBatchKMeans
from fastclf.neighbors import KNeighborsClassifier, KNeighborsClassifierCV, NearestCentroid, NearestNeighbors

__version__: str
__all__ = [
    "KMeans",
    "KNeighborsClassifier",
    "KNeighborsClassifierCV",
    "MiniBatchKMeans",
    "NearestCentroid",
    "NearestNeighbors",
    "show_config",
]
