"""The kernel support vector classifier."""

from typing import Any, ClassVar, Self

import numpy as np

from fastclf._base.estimator import all_or_nothing
from fastclf._base.features import Features
from fastclf._base.labels import ClassWeight, Labels, Weights
from fastclf._base.parameters import BOOLEAN, NON_NEGATIVE, POSITIVE, Rule, one_of
from fastclf._engines.arrays import Floats
from fastclf.svm._data import Sample, read_sample
from fastclf.svm._kernels import settle_gamma
from fastclf.svm._single import SingleKernelMachine


class SVC(SingleKernelMachine):
    """The soft-margin support vector machine, trained for each pair of classes.

    Parameters
    ----------
    C : float, default=1.0
        The cost of a margin violation. Larger fits the training rows more closely.
    kernel : str or callable, default="rbf"
        "linear", "poly", "rbf", "sigmoid", "chi2", "additive_chi2", "intersection", "laplacian" or "cosine", as in
        `fastclf.metrics.pairwise_kernels`; "precomputed"; or a function from two matrices to their kernel matrix.
    degree : int, default=3
    gamma : float, "scale" or "auto", default="scale"
        "scale" is 1 / (n_features * X.var()), with weights; for "chi2" and "laplacian", 1 over their mean distance.
        "auto" is 1 / n_features.
    coef0 : float, default=0.0
    shrinking : bool, default=True
        A hint without effect, since the solver always works on a small set of rows.
    probability : bool, default=False
        Calibrate on five held-out folds, for `predict_proba`. `predict` is then its argmax.
    tol : float, default=1e-3
        The largest violation of the KKT conditions that may remain.
    cache_size : float or "auto", default="auto"
        Megabytes of kernel values for all threads together. "auto" is 2 GB, or a quarter of the available memory
        if that is less. Only what is used is taken.
    class_weight : dict or "balanced", default=None
        Multiplies C for each class. "balanced" gives all classes the same total weight.
    verbose : bool, default=False
        Show progress bars.
    max_iter : int, default=-1
        The most steps for one pair of classes. -1 means ten million, plus 5,000 for each row.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        See `decision_function`.
    break_ties : bool, default=False
        Settle a tied vote by the decision values, instead of for the first class.
    random_state : int or RandomState, default=None
        Draws the folds for `probability`.
    warm_start : bool, default=False
        Start from the last fit's coefficients, matched by row number. It pays when C changes or rows are appended.
    n_jobs : int, default=None
        Threads; None means every usable core.

    Attributes
    ----------
    classes_, class_weight_ : arrays of shape (n_classes,)
    support_ : array of shape (n_SV,)
        Row numbers in X, grouped by class.
    support_vectors_ : matrix of shape (n_SV, n_features)
        Empty for a precomputed kernel.
    n_support_ : array of shape (n_classes,)
    dual_coef_ : array of shape (n_classes - 1, n_SV)
        In scikit-learn's layout and signs.
    coef_ : matrix of shape (n_pairs, n_features)
        Only for the linear kernel.
    intercept_, objective_, kkt_violation_, n_iter_ : arrays of shape (n_pairs,)
        The objective is the minimised dual, as LIBSVM prints it. The violation is over all of the pair's rows.
    probA_, probB_ : arrays of shape (n_pairs,)
        Platt's parameters; empty without `probability`.
    gamma_ : float
    fit_status_ : int
        1 if some pair stopped short of `tol`, which also warns.
    shape_fit_ : tuple
    n_features_in_ : int
    feature_names_in_ : array of str
        Only after fitting a data frame.
    """

    _rules: ClassVar[dict[str, Rule]] = {
        **SingleKernelMachine._rules,
        "C": POSITIVE,
        "gamma": one_of("scale", "auto") | NON_NEGATIVE,
        "warm_start": BOOLEAN,
    }

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float | str = "auto",
        class_weight: ClassWeight = None,
        verbose: bool = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: int | np.random.RandomState | None = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.warm_start = warm_start
        self.n_jobs = n_jobs

    @all_or_nothing
    def fit(self, X: Features, y: Labels, sample_weight: Weights | None = None) -> Self:
        """Train the machines. A row's weight multiplies its C, which is the same as repeating it."""
        table, team = self._training_table(X), self._team()
        sample = read_sample(y, sample_weight, table.n_rows, type(self).__name__)
        rows, upper = self._training_rows(table, sample, team), self._upper_bounds(sample, sample.weights, self.C)
        gamma = settle_gamma(self.kernel, self.gamma, rows, sample.weights, team)
        gram, start = self._gram(rows, sample, gamma, team), self._last_coefficients(sample, table.n_rows)
        (machines,) = self._solver(sample, team).solve(gram, [upper], start, self._calibration_random())
        self._adopt_with_kernel(machines, sample, upper, rows, table, gamma)
        return self

    def _last_coefficients(self, sample: Sample, n_rows: int) -> Floats | None:
        """Those of support vectors that are still there, in the same class. The solver makes them feasible."""
        if not (self.warm_start and "support_" in vars(self) and np.array_equal(self.classes_, sample.classes)):
            return None
        place_of = np.full(max(n_rows, self.shape_fit_[0]), -1)
        place_of[sample.rows] = np.arange(len(sample.rows))
        places = place_of[self.support_]
        kept = (places >= 0) & (sample.codes[places] == self._support_classes)
        start = np.zeros((len(self.classes_) - 1, len(sample.rows)))
        start[:, places[kept]] = self.dual_coef_[:, kept] * (-1 if len(self.classes_) == 2 else 1)
        return start
