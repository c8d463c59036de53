from fastclf import cluster as cluster
from fastclf import metrics as metrics
from fastclf import neighbors as neighbors
from fastclf import svm as svm
from fastclf._config import show_config
from fastclf.cluster import KMeans, MiniBatchKMeans
from fastclf.neighbors import KNeighborsClassifier, KNeighborsClassifierCV, NearestCentroid, NearestNeighbors
from fastclf.svm import SVC, SVCCV, MultipleKernelSVC

__version__: str
__all__ = [
    "SVC",
    "SVCCV",
    "KMeans",
    "KNeighborsClassifier",
    "KNeighborsClassifierCV",
    "MiniBatchKMeans",
    "MultipleKernelSVC",
    "NearestCentroid",
    "NearestNeighbors",
    "show_config",
]
