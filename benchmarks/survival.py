"""python -m benchmarks.survival [million]: a survival forest's fit with its out-of-bag score, on two threads.

grf is timed if R has it. scikit-survival takes minutes from 10,000 rows, so it is timed only below that.
"""

import os
import shutil
import sys
from functools import partial

from benchmarks.measure import best_time, memory_growth, print_header, print_row, seconds
from benchmarks.survival_peers import as_matrix, real_table, run_r, simulate
from oobforest import RandomSurvivalForest

THREADS, LEAF = 2, 15


def fit(kind, X, y, **parameters):
    return kind(oob_score=True, n_jobs=THREADS, random_state=0, **parameters).fit(X, y).oob_score_


def beside_peers():
    from sksurv.ensemble import RandomSurvivalForest as Peer

    tables = {name: real_table(name) for name in ("rotterdam", "flchain")}
    tables |= {f"simulated {n_rows:,}": simulate("proportional", n_rows, 20) for n_rows in (2000, 10_000)}
    has_r = shutil.which(os.environ.get("RSCRIPT", "Rscript"))
    print_header("table", "rows", "ours (s)", "grf ÷ ours", "scikit-survival ÷ ours")
    for name, (frame, y) in tables.items():
        X, grf, peer = as_matrix(frame), None, None
        own = seconds(partial(fit, RandomSurvivalForest, X, y, min_samples_leaf=LEAF))
        if has_r:
            runs = run_r("grf", [(X, y, None, None)] * 2, leaf=LEAF, threads=THREADS)
            grf = min(time for time, _ in runs) / own
        if len(y) < 10_000:
            peer = seconds(partial(fit, Peer, X, y, min_samples_leaf=LEAF)) / own
        print_row(name, len(y), own, grf, peer)


def million():
    X, y = simulate("proportional", 1_000_000, 20)
    found = []
    growth = memory_growth(lambda: found.extend(best_time(partial(fit, RandomSurvivalForest, X, y), 0)))
    print_header("rows", "seconds", "out-of-bag concordance", "peak MB beyond the table")
    print_row(len(y), *found, growth)


if __name__ == "__main__":
    million() if "million" in sys.argv[1:] else beside_peers()
