"""From an estimator's parameters and a user's data to a fit in progress, and back to the estimator."""

import warnings
from functools import partial
from typing import Any, NamedTuple

from oobforest.auto.shrinking import choose_shrinkage
from oobforest.compiled.buffers import Array
from oobforest.data.index import index_of, warn_of_order
from oobforest.data.limits import check_memory
from oobforest.data.tables import Table, count_rows
from oobforest.display.text import percent
from oobforest.distributed.cluster import spread_members
from oobforest.ensemble.builder import Runner
from oobforest.ensemble.fit import Fit
from oobforest.ensemble.fitted import Fitted
from oobforest.ensemble.stopping import CHECKS
from oobforest.ensemble.training import TrainingSet
from oobforest.metrics.base import Observed
from oobforest.runtime.progress import progress
from oobforest.sampling.design import Design

_BYTES_PER_MEMBER = 200  # beside its out-of-bag bits, at the very least


class Data(NamedTuple):
    """The arguments of `fit`, read. Several fits may share it."""

    table: Table
    task: Any
    y: Array
    design: Design
    row_index: Any


def read_data(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    groups: Any = None,
    time: Any = None,
    earlier: Fitted | None = None,
) -> Data:
    """With `earlier`, the columns and classes are those of that fitted model."""
    model._check()
    warn_of_order(X, y=y, sample_weight=sample_weight, groups=groups, time=time)
    if earlier is None:
        table, design = model._read_table(X, sample_weight, groups, time)
        task, values = model._task.learn(y, table.n_rows)
        task = task.weighted(values, design.weights)
    else:
        design, task = Design.read(count_rows(X), sample_weight, groups, time), earlier.ensemble.task
        table = earlier.ensemble.keep(X, design.absent)
        values = task.encode(y, table.n_rows)
    return Data(table, task, values, design, index_of(X))


def start_fit(model: Any, data: Data, seed: int, earlier: Fitted | None = None) -> Fit:
    model._check()
    class_weights = None
    if getattr(model, "class_weight", None) is not None:
        shares = Observed.of(data.task, data.y, data.design.weights).baseline()[0]
        class_weights = data.task.class_weights(model.class_weight, shares)
    sampling = model._sampling(seed, class_weights)
    training = TrainingSet(data.table, data.task, data.y, data.design, sampling, data.row_index)
    return Fit(model._builder(), training, earlier)


def planned_sizes(model: Any, fit: Fit) -> list[int]:
    """The numbers of members at which an ensemble's growth may stop."""
    wanted, draws = model.n_estimators, fit.training.bags.draws
    if draws is not None:
        if wanted in ("auto", type(model).n_estimators):
            return [len(draws)]
        if wanted > len(draws):
            raise ValueError(f"n_estimators is {wanted}, but Fixed was given only {len(draws)} draws.")
    if wanted == "auto":
        return [size for size in CHECKS if size > len(fit)] or [len(fit)]
    if wanted < len(fit):
        raise ValueError(
            f"n_estimators={wanted} must be larger or equal to "
            f"len(estimators_)={len(fit)} when warm_start==True."
        )
    size = int(wanted) * (_BYTES_PER_MEMBER + fit.training.table.n_rows / 8)
    check_memory(size, f"{wanted:,} members", "Lower n_estimators.")
    return [int(wanted)]


def runner_on(client: Any, advance: Any) -> Runner:
    return Runner(None if client is None else partial(spread_members, client), advance)


def finish_fit(model: Any, fit: Fit, client: Any = None) -> Any:
    """Grow an ensemble's remaining members, and return the estimator, fitted."""
    if fit.why_no_oob and (model.oob_score or model.n_estimators == "auto"):
        asker = "oob_score" if model.oob_score else "n_estimators=auto"
        raise ValueError(f"{asker} needs out-of-bag rows, but {fit.why_no_oob}.")
    sizes = planned_sizes(model, fit)
    with progress("Fitting", sizes[0] - len(fit) if len(sizes) == 1 else None, model.verbose > 0) as advance:
        fit.grow_until_settled(sizes, runner_on(client, advance))
    if getattr(model, "shrinkage", None) == "auto":
        fit.shrink(choose_shrinkage(fit))
    if model.oob_score and not callable(model.oob_score) and fit.oob.coverage < 1:
        warnings.warn(
            f"Only {percent(fit.oob.coverage)} of the rows have a jury, and oob_score_ covers those alone. "
            "Raise n_estimators.",
            stacklevel=3,
        )
    return model._take(fit.finish(model.oob_score if callable(model.oob_score) else None))
