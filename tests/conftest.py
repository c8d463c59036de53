"""Fixtures and Hypothesis settings for the whole suite."""

import pytest
from hypothesis import HealthCheck, settings

from fastclf._simd import dispatch

pytest.register_assert_rewrite("exported", "processes")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=20,
    # One instruction-set level is meant to hold for all the examples of a test.
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(params=dispatch.supported_levels())
def isa(request):
    """Run the test once at each instruction-set level that this CPU supports."""
    before = dispatch.level()
    dispatch.use_level(request.param)
    yield request.param
    dispatch.use_level(before)
