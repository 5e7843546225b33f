"""Test error beside scikit-learn's over several seeds, on the workloads where one seed shows a gap."""

import numpy as np

from benchmarks import peers, workloads
from benchmarks.measure import print_header, print_row

SEEDS = {"oobforest": 20, "scikit-learn": 5}


def errors(library, workload):
    n = workload.n_train
    for seed in range(SEEDS[library]):
        model = peers.forest(library, workload, 2, random_state=seed)
        yield workload.error(
            model.fit(workload.X[:n], workload.y[:n], workload.weights).predict(workload.X[n:])
        )


def main():
    print_header("workload", "ours", "scikit-learn", "ratio")
    for name in ("shallow", "leaves", "weights"):
        both = [list(errors(library, workloads.load(name))) for library in SEEDS]
        shown = [f"{np.mean(own):.4f} ± {np.std(own, ddof=1) / len(own) ** 0.5:.4f}" for own in both]
        print_row(name, *shown, f"{np.mean(both[0]) / np.mean(both[1]):.3f}")
