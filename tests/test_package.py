"""The top-level namespace and show_config."""

import importlib

import numpy as np
import pytest
from exported import CLASSES
from processes import run_python

import fastclf


def test_importing_fastclf_does_not_import_scikit_learn():
    assert run_python("-c", "import sys, fastclf; print('sklearn' in sys.modules)").strip() == "False"


@pytest.mark.parametrize("cls", CLASSES)
def test_an_estimator_is_also_exported_by_its_family(cls):
    family = importlib.import_module(".".join(cls.__module__.split(".")[:2]))
    assert getattr(family, cls.__name__) is cls


@pytest.mark.parametrize("family", ["cluster", "neighbors", "svm"])
def test_the_estimators_of_a_family_are_all_exported(family):
    names = importlib.import_module(f"fastclf.{family}").__all__
    assert names
    assert {name for name in names if name[0].isupper()} <= {cls.__name__ for cls in CLASSES}


def test_lazy_names_can_be_listed_and_unknown_ones_raise():
    assert set(fastclf.__all__) <= set(dir(fastclf))
    with pytest.raises(AttributeError, match="Nothing"):
        _ = fastclf.Nothing


def test_show_config(isa, capsys):
    fastclf.show_config()
    printed = capsys.readouterr().out
    assert isa in printed
    assert "thread" in printed.lower()
    assert fastclf.__version__ in printed
    assert np.__version__ in printed
