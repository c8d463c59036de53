"""The fastest way to do with scikit-learn-intelex what it has no estimator for."""

from sklearn.model_selection import GridSearchCV
from sklearnex.svm import SVC


def svc_grid(Cs, gammas, cv, **params):
    # intelex threads each fit itself, and n_jobs=-1 here is no faster.
    return GridSearchCV(SVC(**params), {"C": Cs, "gamma": gammas}, cv=cv)
