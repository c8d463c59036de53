"""The choice of instruction set."""

import pytest
from processes import run_python

from fastclf._simd import dispatch

PRINT_LEVEL = "from fastclf._simd import dispatch; print(dispatch.level())"


@pytest.mark.parametrize(("cap", "n_allowed"), [("", 3), ("baseline", 1), ("AVX2", 2), ("avx512", 3)])
def test_the_environment_caps_the_level(monkeypatch, cap, n_allowed):
    monkeypatch.setenv("FASTCLF_ISA", cap)
    assert run_python("-c", PRINT_LEVEL).strip() == dispatch.supported_levels()[:n_allowed][-1]


def test_an_unknown_level_is_named():
    with pytest.raises(ValueError, match=r"FASTCLF_ISA.*'avx3'"):
        dispatch.use_level("avx3")
