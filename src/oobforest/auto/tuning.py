"""The fit of a self-tuning forest, from its training rows to one fitted forest."""

from dataclasses import replace
from typing import Any

import numpy as np

from oobforest.auto.choosing import LEAST_TOLERANCE, Chooser
from oobforest.auto.folding import fold
from oobforest.auto.recording import calibrator_for, describe_choices, step_losses
from oobforest.auto.sizing import Sizing
from oobforest.auto.trial import fill_pool
from oobforest.ensemble.builder import Runner
from oobforest.ensemble.fitted import Fitted
from oobforest.ensemble.forest import Forest
from oobforest.ensemble.oob import OutOfBag
from oobforest.ensemble.training import TrainingSet

# Parts are dropped while the out-of-bag loss rises by no more than this share. The more rows, the more time
# and memory a part costs.
_TOLERANCE_PER_ROW, _MOST_TOLERANCE = 4e-8, 5e-3


def fit_auto(training: TrainingSet, sizing: Sizing, runner: Runner, n_jobs: int | None) -> Fitted:
    n_rows = len(training.bags.present)
    tolerance = float(np.clip(_TOLERANCE_PER_ROW * n_rows, LEAST_TOLERANCE, _MOST_TOLERANCE))
    pool = fill_pool(training, sizing, tolerance, runner, n_jobs)
    training, chooser = pool.training, Chooser(pool)
    allowed = chooser.worthwhile(tolerance)
    weights = chooser.weights(allowed)
    calibrator = calibrator_for(chooser, weights)
    steps = step_losses(chooser, allowed, weights, calibrator)
    pool.keep(chooser.candidates.owners[allowed])
    choices: dict[str, Any] = describe_choices(chooser, weights)
    trees = fold(pool, chooser.candidates, weights, chooser.error(allowed))
    forest = Forest(
        schema=pool.table.schema, task=training.task, n_jobs=n_jobs, trees=trees, calibrator=calibrator
    )
    repeats = len(trees) // len(pool)
    shared = replace(training, sampling=replace(training.sampling, repeats=repeats))
    return Fitted(
        ensemble=forest,
        oob=OutOfBag(forest, shared, np.repeat(pool.draws.bits, repeats, axis=0)),
        why_no_oob=None,
        seed=training.sampling.seed,
        n_rows=training.table.n_rows,
        choices=choices | {"steps": steps, "n_trees": len(trees)},
    )
