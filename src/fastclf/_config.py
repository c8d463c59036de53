"""What this installation runs on."""

import platform
from importlib.metadata import version

from fastclf._runtime.threads import HAS_OPENMP, thread_count
from fastclf._simd import dispatch


def show_config() -> None:
    """Print the instruction set, the number of threads and the versions in use."""
    facts = {
        "fastclf": version("fastclf"),
        "instruction set": f"{dispatch.level()} (this CPU runs {', '.join(dispatch.supported_levels())})",
        "threads": f"{thread_count()} ({'OpenMP' if HAS_OPENMP else 'built without OpenMP'})",
        "platform": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
        **{package: version(package) for package in ("numpy", "scipy", "scikit-learn", "narwhals")},
    }
    for name, value in facts.items():
        print(f"{name + ':':<17}{value}")
