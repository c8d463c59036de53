"""Running Python in a new process."""

import subprocess
import sys


def run_python(*arguments, timeout=120):
    """Run the interpreter with these arguments, require success, and return what it printed."""
    command = [sys.executable, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=timeout, check=False)
    assert result.returncode == 0, result.stderr
    return result.stdout
