"""Fit and predict beside every peer that is installed: python -m benchmarks.forests"""

import argparse
import json
import subprocess
import sys
from statistics import geometric_mean

from benchmarks import peers, workloads
from benchmarks.measure import print_header, print_row

FIGURES = ("fit", "predict", "error", "memory", "size")


def measure(library, name, threads, patience):
    """None if the library cannot do it in time."""
    command = [sys.executable, "-m", "benchmarks.peers", library, name, str(threads)]
    done = subprocess.run(["timeout", str(patience), *command], capture_output=True, text=True)
    if done.returncode:
        reason = f"over {patience} s" if done.returncode == 124 else done.stderr.strip().splitlines()[-1:]
        print(f"{library} on {name}: {reason}", file=sys.stderr)
        return None
    return json.loads(done.stdout.splitlines()[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(workloads.MAIN), help="workloads, or 'all'")
    parser.add_argument("--libraries", nargs="+")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--patience", type=int, default=300, help="seconds to wait for a peer")
    asked = parser.parse_args()
    names = list(workloads.MAIN | workloads.FURTHER) if asked.names == ["all"] else asked.names
    libraries, ratios = asked.libraries or peers.installed(), {}
    print_header("workload", "library", "fit (s)", "predict (s)", "test error", "memory (MB)", "pickle (MB)")
    for name in names:
        rows, results = workloads.load(name).n_train, {}
        for library in libraries:
            if result := measure(library, name, asked.threads, asked.patience):
                results[library] = result
                print_row(name, library, *(result[figure] for figure in FIGURES))
        ours = results.pop("oobforest")
        if results:
            ratios[name] = (
                rows,
                *(min(peer[figure] for peer in results.values()) / ours[figure] for figure in FIGURES[:2]),
            )
    print_header("workload", "rows", "fit: fastest peer ÷ ours", "predict: fastest peer ÷ ours")
    for name, row in ratios.items():
        print_row(name, *row)
    if large := [row[1:] for row in ratios.values() if row[0] >= 10_000]:
        print_row("geometric mean", "10,000 or more", *map(geometric_mean, zip(*large, strict=True)))


if __name__ == "__main__":
    main()
