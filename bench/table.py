"""Every workload and its peers. A peer is left off a row only where another is several times faster."""

from dataclasses import replace

from .tasks import SEED_MARGIN, Classify, Cluster, Matrix, Search, Vote
from .workload import FASTCLF, Contender, Workload


def _sklearn_style(name, package, algorithm):
    return Contender(name, f"{package}.neighbors:KNeighborsClassifier", {"algorithm": algorithm, "n_jobs": -1})


NEIGHBOR_PEERS = {
    "faiss": Contender("faiss", "bench.peers.faiss_models:KNeighbors"),
    "intelex": _sklearn_style("intelex", "sklearnex", "brute"),
    "intelex-tree": _sklearn_style("intelex kd-tree", "sklearnex", "kd_tree"),
    "sklearn": _sklearn_style("scikit-learn", "sklearn", "brute"),
    "sklearn-tree": _sklearn_style("scikit-learn kd-tree", "sklearn", "kd_tree"),
    "chi2": Contender("scikit-learn", "bench.peers.sklearn_recipes:Chi2Neighbors"),
}
BRUTE = "faiss intelex sklearn"


def knn(name, title, data, peers=BRUTE, *, k=5, metric="euclidean", task=Vote, **row):
    """Fit and predict (or search, with `task=Search`), timed together because indexes are built lazily."""
    params = {"n_neighbors": k, "metric": metric}
    # Given bytes, the peers would fall back on float64 or on slower code.
    rivals = [
        replace(peer, params=peer.params | params, float32="-u8" in data)
        for peer in map(NEIGHBOR_PEERS.get, peers.split())
    ]
    estimator = "KNeighborsClassifier" if task is Vote else "NearestNeighbors"
    ours = Contender(FASTCLF, f"fastclf:{estimator}", params)
    return Workload(name, title, data, task(k, metric), ours, rivals, **row)


def same_name(name, title, data, task, estimator, params, *, intelex=False, also=(), **row):
    """An estimator, as "module:Class", that has the same name and parameters in scikit-learn."""
    peers = [Contender("scikit-learn", f"sklearn.{estimator}", params), *also]
    if intelex:
        peers.append(Contender("intelex", f"sklearnex.{estimator}", params))
    ours = Contender(FASTCLF, "fastclf:" + estimator.partition(":")[2], params)
    return Workload(name, title, data, task, ours, peers, **row)


def matrix(name, title, data, task, *, product=False, **row):
    function = "pairwise_kernels" if task.kernel else "pairwise_distances"
    peers = [
        Contender("scikit-learn", f"sklearn.metrics:{function}"),
        Contender("scikit-learn n_jobs=-1", f"sklearn.metrics:{function}", {"n_jobs": -1}),
    ]
    floor = Contender("X @ Y.T", "bench.peers.numpy_floors:product") if product else None
    ours = Contender(FASTCLF, f"fastclf.metrics:{function}")
    return Workload(f"matrix-{name}", title, data, task, ours, peers, floor=floor, **row)


SVM_SETTINGS = {"tol": 1e-3, "cache_size": 2000}
SVM_PEERS = {
    "intelex": Contender("intelex", "sklearnex.svm:SVC", SVM_SETTINGS),
    "sklearn": Contender("scikit-learn", "sklearn.svm:SVC", SVM_SETTINGS),
    "opencv": Contender("OpenCV", "bench.peers.opencv_models:SVC", {"tol": SVM_SETTINGS["tol"]}),
}


def svm(name, title, data, params, peers="intelex", **row):
    """Every contender gets `params`, which override the peers' own settings."""
    rivals = [replace(peer, params=peer.params | params) for peer in map(SVM_PEERS.get, peers.split())]
    ours = Contender(FASTCLF, "fastclf:SVC", params)
    return Workload(f"svm-{name}", title, data, Classify(), ours, rivals, phases=("fit", "predict"), **row)


NEIGHBORS = [
    knn("knn-fashion-u8", "5-NN", "fashion-u8", aim=6, headline=True),
    knn("knn-resnet", "5-NN", "resnet", aim=3, headline=True),
    knn("knn-flights", "5-NN", "flights-num:280000:10000", "faiss intelex intelex-tree", aim=5, headline=True),
    knn("knn-shuttle", "5-NN", "shuttle", "intelex intelex-tree sklearn-tree", aim=2, headline=True),
    knn("knn-l1", "5-NN, L1", "hog:30000:1000", "faiss intelex", metric="manhattan", aim=3, headline=True),
    knn("knn-chi2", "5 nearest, chi-squared", "hog:10000:1000", "chi2", metric="chi2", task=Search),
    knn("knn-cosine", "5-NN, cosine", "resnet", metric="cosine", headline=True),
    knn("knn-embeddings", "5-NN", "embeddings", headline=True),
    knn("knn-fashion-u8-1000", "5-NN", "fashion-u8:60000:1000"),
    knn("knn-resnet-1000", "5-NN", "resnet:25000:1000"),
    knn("knn-k1", "1-NN", "resnet", k=1),
    knn("knn-k100", "100-NN", "resnet", k=100),
    knn("knn-embeddings-k100", "100-NN", "embeddings", k=100),
    knn("knn-wide-embeddings", "5-NN", "wide-embeddings:50000:2000"),
    knn("knn-wide-embeddings-k100", "100-NN", "wide-embeddings:50000:2000", k=100),
    knn("knn-sparse", "5 nearest, cosine", "reviews:20000:1000", "sklearn", metric="cosine", task=Search),
    Workload(
        "knn-cv",
        "k from 1 to 30 by leave-one-out",
        "resnet:15000:2000",
        Classify(),
        Contender(FASTCLF, "fastclf:KNeighborsClassifierCV", {"n_neighbors": 30}),
        [Contender("scikit-learn", "bench.peers.sklearn_recipes:KNeighborsLeaveOneOut", {"n_neighbors": 30})],
    ),
    same_name("centroid", "Nearest centroid", "fashion", Classify(), "neighbors:NearestCentroid", {}),
]

# Set-up cannot be earned back here, so the target is only to be no slower.
FEW_QUERIES = [
    knn(f"few-{data}-{queries}q", "5-NN", f"{data}:{rows}:{queries}", peers, target=1)
    for data, rows, peers in [
        ("resnet", 25_000, BRUTE),
        ("fashion-u8", 60_000, BRUTE),
        ("flights-num", 280_000, BRUTE),
        ("shuttle", 43_500, f"{BRUTE} intelex-tree"),
    ]
    for queries in (1, 100)
]

LLOYD = {"n_clusters": 256, "max_iter": 20}
ELKAN = {"algorithm": "elkan", "tol": 0}
SEEDED = {"n_clusters": 64, "random_state": 0}

CLUSTERING = [
    same_name(
        "kmeans-hog",
        "k-means, 256 centres, 20 rounds",
        "hog",
        Cluster(start_from_rows=256),
        "cluster:KMeans",
        LLOYD | {"n_init": 1, "tol": 0},
        intelex=True,
        also=[
            Contender("faiss", "bench.peers.faiss_models:KMeans", LLOYD),
            Contender("scikit-learn Elkan", "sklearn.cluster:KMeans", LLOYD | ELKAN),
        ],
        aim=3,
        headline=True,
    ),
    same_name(
        "kmeans-blobs",
        "k-means++, 64 centres, default settings",
        "blobs",
        Cluster(margin=SEED_MARGIN),
        "cluster:KMeans",
        SEEDED,
        intelex=True,
    ),
    same_name(
        "kmeans-minibatch",
        "Mini-batch k-means, 64 centres, 10 epochs",
        "resnet",
        Cluster(start_from_rows=64, margin=SEED_MARGIN),
        "cluster:MiniBatchKMeans",
        SEEDED | {"n_init": 1, "max_iter": 10, "max_no_improvement": None},
    ),
    same_name(
        "kmeans-sparse",
        "k-means++, 10 centres, 20 rounds",
        "reviews",
        Cluster(),
        "cluster:KMeans",
        SEEDED | {"n_clusters": 10, "max_iter": 20},
    ),
    same_name(
        "kmeans-minibatch-sparse",
        "Mini-batch k-means++, 20 centres, 3 epochs",
        "reviews",
        Cluster(margin=SEED_MARGIN),
        "cluster:MiniBatchKMeans",
        SEEDED | {"n_clusters": 20, "max_iter": 3, "max_no_improvement": None},
    ),
]

HISTOGRAMS = "hog:6000:2000"
# The gammas lie around "scale", which is 1/512 on these standardised features.
GRID = {"Cs": [0.1, 1, 10, 100], "gammas": [2**-11, 2**-10, 2**-9, 2**-8], "cv": 5}

KERNEL_SVM = [
    svm("fashion", "RBF SVM, C=10", "fashion:20000:5000", {"C": 10}, aim=5, headline=True),
    svm("resnet", "RBF SVM, C=10", "resnet:15000:5000", {"C": 10}, aim=5),
    svm("adult", "RBF SVM, C=1", "adult-num", {"C": 1}, aim=4, headline=True),
    svm("letter", "RBF SVM, C=16, gamma=4", "letter", {"C": 16, "gamma": 4}, aim=10),
    svm(
        "chi2",
        "Chi-squared SVM, C=10, gamma=2",
        HISTOGRAMS,
        {"kernel": "chi2", "C": 10, "gamma": 2},
        "opencv",
        aim=4,
        headline=True,
    ),
    svm("intersection", "Intersection SVM, C=10", HISTOGRAMS, {"kernel": "intersection", "C": 10}, "opencv", aim=4),
    Workload(
        "svm-grid",
        "RBF SVM, 4 C x 4 gamma x 5 folds",
        "resnet:4000:1000",
        Classify(),
        Contender(FASTCLF, "fastclf:SVCCV", GRID),
        [Contender("intelex", "bench.peers.intelex_recipes:svc_grid", GRID | SVM_SETTINGS)],
        aim=10,
        headline=True,
    ),
    svm("small-200", "RBF SVM, C=10", "resnet:200:1000", {"C": 10}, "intelex sklearn"),
    svm("small-2000", "RBF SVM, C=10", "resnet:2000:1000", {"C": 10}),
    svm("tall", "RBF SVM, C=1", "two-blobs", {"C": 1}),
    svm("sparse", "RBF SVM, C=10", "reviews:6000:2000", {"C": 10}),
    svm("f64", "RBF SVM, C=10", "resnet-f64:5000:2000", {"C": 10}),
    svm("poly", "Cubic SVM, C=10", "resnet:6000:2000", {"kernel": "poly", "coef0": 1, "C": 10}),
    svm("large-c", "RBF SVM, C=1000", "adult-num:4000:4000", {"C": 1000}, "intelex sklearn"),
    # The kernel matrix would take 1.6 GB in float32.
    svm("low-cache", "RBF SVM, C=1, 20 MB cache", "adult-num:20000:5000", {"C": 1, "cache_size": 20}),
]

SQUARE = "resnet:5000:5000"

MATRICES = [
    matrix("euclidean", "Euclidean", SQUARE, Matrix("euclidean"), product=True, headline=True),
    matrix("euclidean-f64", "Euclidean", "resnet-f64:5000:5000", Matrix("euclidean"), product=True),
    matrix("cosine", "Cosine", SQUARE, Matrix("cosine"), product=True),
    matrix("manhattan", "Manhattan", "resnet:2000:1000", Matrix("manhattan")),
    matrix("chebyshev", "Chebyshev", "resnet:2000:1000", Matrix("chebyshev")),
    matrix("minkowski", "Minkowski, p=3", "resnet:400:300", Matrix("minkowski", p=3)),
    matrix("mahalanobis", "Mahalanobis", "letter:4000:2000", Matrix("mahalanobis")),
    matrix("sparse", "Cosine", "reviews:4000:1000", Matrix("cosine")),
    matrix("linear", "Linear kernel", SQUARE, Matrix("linear", kernel=True), product=True),
    matrix("poly", "Polynomial kernel", SQUARE, Matrix("poly", kernel=True), product=True),
    matrix("rbf", "RBF kernel", SQUARE, Matrix("rbf", kernel=True), product=True, headline=True),
    matrix("sigmoid", "Sigmoid kernel", SQUARE, Matrix("sigmoid", kernel=True), product=True),
    matrix("chi2", "Chi-squared kernel", "hog:1000:1000", Matrix("chi2", kernel=True)),
]

FAMILIES = {
    "Nearest neighbours": NEIGHBORS,
    "Nearest neighbours, few queries": FEW_QUERIES,
    "k-means": CLUSTERING,
    "Kernel SVM": KERNEL_SVM,
    "Distance and kernel matrices": MATRICES,
}
WORKLOADS = [workload for family in FAMILIES.values() for workload in family]
