"""Random estimators, parameters and degenerate tables, with every index of every kernel checked.

`python -m validation.sweep FIRST LAST` runs those seeds. tests/test_sweep.py runs the first ones.
"""

import os
import subprocess
import sys
from collections import Counter


def run(seeds: range) -> Counter:
    """How each configuration ended. A wrong result or a read out of bounds is printed with its seed."""
    import traceback

    from tests.sweep.checks import check

    outcomes = Counter()
    for seed in seeds:
        try:
            outcomes[check(seed)] += 1
        except Exception:
            outcomes["FAILED"] += 1
            print(f"seed {seed}: {traceback.format_exc(limit=-3)}", flush=True)
    return outcomes


def main(first: int = 0, last: int = 100_000) -> int:
    """In a process of its own, since Numba reads the setting once."""
    command = [sys.executable, "-X", "faulthandler", "-m", "validation.sweep", str(first), str(last)]
    return subprocess.run(command, env=os.environ | {"NUMBA_BOUNDSCHECK": "1"}, check=False).returncode


if __name__ == "__main__":
    first, last = map(int, sys.argv[1:])
    if os.environ.get("NUMBA_BOUNDSCHECK") != "1":
        sys.exit(main(first, last))
    outcomes = run(range(first, last))
    for outcome, count in outcomes.most_common():
        print(f"{count:7,}  {outcome}")
    sys.exit(outcomes["FAILED"] > 0)
