"""Any sortable labels can be fitted, predicted and scored."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from exported import every_estimator, fitted
from sample_data import blobs
from sklearn.base import is_classifier

X, Y, _ = blobs(spread=1)
KINDS = {
    "huge integers": [[0, 2**63, 2**63 + 1][code] for code in Y],
    "decimals": [Decimal(int(code)) / 4 for code in Y],
    "dates": [datetime.date(2020, 1, 1 + code) for code in Y],
    "bytes": Y.astype("S1"),
    "variable-width strings": Y.astype(np.dtypes.StringDType()),
    "intervals": pd.Series(pd.cut(Y, 3)),
}


@every_estimator(is_classifier)
@pytest.mark.parametrize("labels", KINDS.values(), ids=list(KINDS))
def test_the_score_is_that_of_the_codes(estimator, labels):
    weights = np.arange(len(Y))
    assert fitted(estimator, X, labels).score(X, labels, weights) == fitted(estimator, X, Y).score(X, Y, weights)


@every_estimator(is_classifier)
def test_scoring_against_another_kind_of_label_is_an_error(estimator):
    with pytest.raises(ValueError, match="labels such as"):
        fitted(estimator, X, Y).score(X, Y.astype(str))


@every_estimator(is_classifier)
@pytest.mark.parametrize(
    "labels", [np.ma.array(Y, mask=np.arange(len(Y)) == 4), np.array([*"abab", pd.NA, *["a"] * (len(Y) - 5)], object)]
)
def test_a_missing_label_is_located(estimator, labels):
    with pytest.raises(ValueError, match="row 4"):
        fitted(estimator, X, labels)
