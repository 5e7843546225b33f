"""Fitting a clone of any estimator in each bag."""

import numbers
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.parallel import Parallel, delayed

from oobforest.compiled.buffers import Array
from oobforest.data.frames import check_unique, take_rows
from oobforest.data.schema import Schema
from oobforest.data.tables import count_rows
from oobforest.ensemble.bagged import BaggedEnsemble, Member, schema_of
from oobforest.ensemble.builder import Builder, Runner
from oobforest.ensemble.training import TrainingSet
from oobforest.ensemble.tree_builder import count_features
from oobforest.primitives.random import generator
from oobforest.runtime.threads import count_threads, slices
from oobforest.sampling.bags import Bags
from oobforest.tasks.base import Task

_SECONDS_TO_START_PROCESSES = 3.0


@dataclass(frozen=True, kw_only=True)
class BaggingBuilder(Builder):
    template: Any
    takes_weights: bool
    is_ours: bool
    max_features: float
    bootstrap_features: bool
    fit_params: dict[str, Any]
    n_jobs: int | None

    def build(
        self, training: TrainingSet, members: range, runner: Runner, earlier: BaggedEnsemble | None = None
    ) -> tuple[BaggedEnsemble, Array]:
        rows, schema, n_features = training.table.rows, None, None
        if not isinstance(rows, list):
            schema = schema_of(rows)
            check_unique(schema.labels or [])
            n_features = self._count_features(schema.n_columns)
        typed = None
        if self.is_ours and schema is not None:
            typed = earlier.typed if earlier else Schema.learn(rows)[0]
        job = _Job(
            self,
            typed.pin(rows) if typed else rows,
            training.task,
            training.y,
            training.bags,
            n_features,
            training.table.sparse_format,
        )
        fitted = list(earlier.members) if earlier else []
        for part in job.run(members) if runner.spread is None else runner.spread(_Job.fit_some, job, members):
            fitted += part
            runner.advance(len(part))
        ensemble = BaggedEnsemble(
            schema=schema, task=training.task, n_jobs=self.n_jobs, members=fitted, typed=typed
        )
        return ensemble, training.bags.out_of_bag(members)

    def _count_features(self, n_columns: int) -> int | None:
        """None for all, in order."""
        if isinstance(self.max_features, numbers.Integral) and self.max_features > n_columns:
            raise ValueError(f"max_features is {self.max_features}, but X has {n_columns} columns.")
        wanted = count_features(self.max_features, n_columns)
        return wanted if wanted < n_columns or self.bootstrap_features else None


@dataclass
class _Job:
    """All that fitting members needs, on this machine or another."""

    builder: BaggingBuilder
    rows: Any
    task: Task
    y: Array
    bags: Bags
    n_features: int | None
    sparse_format: str | None

    def run(self, members: range) -> Iterator[list[Member]]:
        """Members may hold the GIL or share a random state, so they run in processes, if that pays."""
        n_jobs, quickest = self.builder.n_jobs, np.inf
        workers, patience = count_threads(n_jobs), _SECONDS_TO_START_PROCESSES if n_jobs is None else 0.2
        for number in members:
            timed = number > members.start + 1 or n_jobs
            if workers > 1 and timed and quickest * (members.stop - number) > patience:
                tasks = slices(members.stop, -(-(members.stop - number) // (2 * workers)), number)
                yield from Parallel(workers, return_as="generator")(map(delayed(self.fit_some), tasks))
                return
            start = time.perf_counter()
            yield self.fit_some(range(number, number + 1))
            quickest = min(quickest, time.perf_counter() - start)

    def fit_some(self, members: range) -> list[Member]:
        return [self._fit(number) for number in members]

    def _fit(self, number: int) -> Member:
        builder, random = self.builder, generator(self.bags.sampling.seed, number)
        counts, columns = self.bags.draw(range(number, number + 1))[0], None
        if self.n_features is not None:
            columns = np.sort(random.choice(self.rows.shape[1], self.n_features, builder.bootstrap_features))
        drawn = np.flatnonzero(counts > 0)
        weights = counts[drawn] * (1.0 if self.bags.split_weights is None else self.bags.split_weights[drawn])
        estimator = clone(builder.template)
        seeds = [name for name in estimator.get_params() if name.rpartition("__")[2] == "random_state"]
        estimator.set_params(**{name: int(random.integers(2**31)) for name in seeds})
        member, params = Member(self.task.prepare_member(estimator, self.y[drawn]), columns), {}
        if not builder.takes_weights:
            copies = weights * counts[drawn].sum() / weights.sum() + random.random(len(drawn))
            drawn = np.repeat(drawn, copies.astype(np.intp))
        elif (weights != 1).any():
            params["sample_weight"] = weights
        if member.estimator is estimator:
            params |= {name: self._for_rows(value, drawn) for name, value in builder.fit_params.items()}
        X = member.view(take_rows(self.rows, drawn))
        X = X.asformat(self.sparse_format) if self.sparse_format else X
        member.estimator.fit(X, self.task.member_target(self.y[drawn]), **params)
        return member

    def _for_rows(self, value: Any, rows: Array) -> Any:
        """A fit parameter with a value for each row follows the bag."""
        is_sequence = isinstance(value, list) or len(getattr(value, "shape", ())) > 0
        return take_rows(value, rows) if is_sequence and count_rows(value) == len(self.y) else value
