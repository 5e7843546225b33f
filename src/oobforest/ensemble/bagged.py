"""Fitted members of any kind, each with the columns that it was given."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import has_fit_parameter

from oobforest.compiled.buffers import Array
from oobforest.data.frames import as_table, is_frame, take_columns, take_rows
from oobforest.data.schema import Schema
from oobforest.data.tables import Table, count_rows
from oobforest.distributed.cluster import spread_members
from oobforest.ensemble.base import Ensemble
from oobforest.runtime.threads import count_threads, in_order, slices
from oobforest.sampling.bags import Bags
from oobforest.tasks.base import Task
from oobforest.trees.traversal.votes import Votes
from oobforest.trees.traversal.walk import ALL_ROWS, OOBMask

_SECONDS_TO_START_PROCESSES = 3.0
_ROWS_FOR_THREADS = 2000


def table_as_given(X: Any) -> Table:
    """X may also be one column of text, as a vectoriser takes it."""
    is_column = isinstance(X, list | tuple) or getattr(X, "ndim", 0) == 1
    return Table(list(X) if is_column and isinstance(next(iter(X), None), str) else as_table(X))


@dataclass
class Member:
    estimator: Any
    columns: Array | None  # None for all, in order

    def view(self, rows: Any) -> Any:
        if self.columns is None:
            return rows
        # A frame cannot hold a column twice.
        repeats = is_frame(rows) and len(set(self.columns.tolist())) < len(self.columns)
        return take_columns(rows.to_numpy() if repeats else rows, self.columns)


class BaggedEnsemble(Ensemble):
    def __init__(
        self, schema: Schema | None, target: Task, n_jobs: int | None, members: list[Member]
    ) -> None:
        self.schema, self.target, self.n_jobs, self.members = schema, target, n_jobs, members

    def __len__(self) -> int:
        return len(self.members)

    @property
    def names(self) -> list[str]:
        if self.schema is None:
            raise ValueError("This model was fitted on documents, which have no columns.")
        return self.schema.names

    def read(self, X: Any, model: str = "the model") -> Any:
        return list(X) if self.schema is None else self.schema.align(as_table(X), model)

    def keep(self, X: Any, absent: Array | None) -> Table:
        return Table(self.read(X))

    def collect(self, members: range, rows: Any, votes: Votes, juries: OOBMask = ALL_ROWS) -> None:
        n_rows = count_rows(rows)

        def hear(number: int) -> tuple[Any, Array]:
            if juries is ALL_ROWS:
                return slice(None), self._say(self.members[number], rows, votes.hard)
            jury = np.flatnonzero(np.unpackbits(juries.bits[number], count=n_rows, bitorder="little"))
            said = (
                self._say(self.members[number], take_rows(rows, jury), votes.hard)
                if len(jury)
                else votes.sums[:0]
            )
            return jury, said

        threads = count_threads(self.n_jobs) if n_rows >= _ROWS_FOR_THREADS and len(members) > 1 else 1
        for jury, said in in_order(hear, members, threads):
            votes.sums[jury] += said
            votes.sizes[jury] += 1
            if len(votes.squares):
                votes.squares[jury] += ((said - votes.centre) ** 2).sum(axis=1)

    def _say(self, member: Member, rows: Any, hard: bool) -> Array:
        """Rows by the width of a vote."""
        estimator, rows, target = member.estimator, member.view(rows), self.target
        if target.classes is None:
            return np.asarray(estimator.predict(rows), float).reshape(-1, target.outputs)
        said = np.zeros((count_rows(rows), target.channels))
        if hard or not hasattr(estimator, "predict_proba"):
            said[np.arange(len(said)), np.asarray(estimator.predict(rows), np.intp)] = 1
        else:
            said[:, np.asarray(estimator.classes_, np.intp)] = estimator.predict_proba(rows)
        return said[:, -target.width :]


@dataclass
class Job:
    """All that fitting members needs, on this machine or another."""

    template: Any
    rows: Any
    target: Task
    y: Array
    bags: Bags
    n_features: int | None  # None for all
    replace_features: bool
    fit_params: dict[str, Any]

    def run(
        self, members: range, n_jobs: int | None, client: Any, advance: Callable[[int], None]
    ) -> list[Member]:
        fitted = []
        for part in (
            self._parts(members, n_jobs)
            if client is None
            else spread_members(client, Job.fit_some, self, members)
        ):
            fitted += part
            advance(len(part))
        return fitted

    def _parts(self, members: range, n_jobs: int | None) -> Iterator[list[Member]]:
        """Members may hold the GIL or share a random state, so they run in processes, if that pays."""
        workers, quickest = count_threads(n_jobs), np.inf
        patience = _SECONDS_TO_START_PROCESSES if n_jobs is None else 0.2
        for number in members:
            if (
                workers > 1
                and (number > members.start + 1 or n_jobs)
                and quickest * (members.stop - number) > patience
            ):
                tasks = slices(members.stop, -(-(members.stop - number) // (2 * workers)), number)
                yield from Parallel(workers, return_as="generator")(
                    delayed(self.fit_some)(task) for task in tasks
                )
                return
            start = time.perf_counter()
            yield self.fit_some(range(number, number + 1))
            quickest = min(quickest, time.perf_counter() - start)

    def fit_some(self, members: range) -> list[Member]:
        return [self._fit(number) for number in members]

    def _fit(self, number: int) -> Member:
        counts = self.bags.draw(range(number, number + 1))[0]
        random = np.random.default_rng([self.bags.sampling.seed, number])
        drawn, member = np.flatnonzero(counts > 0), Member(clone(self.template), None)
        if self.n_features is not None:
            member.columns = np.sort(
                random.choice(self.rows.shape[1], self.n_features, self.replace_features)
            )
        if self.target.classes is not None and np.ptp(self.y[drawn]) == 0:  # many refuse a single class
            from sklearn.dummy import DummyClassifier

            return Member(DummyClassifier().fit(drawn, self.y[drawn, 0].astype(np.intp)), None)
        seeds = [name for name in member.estimator.get_params() if name.rpartition("__")[2] == "random_state"]
        member.estimator.set_params(**{name: int(random.integers(2**31)) for name in seeds})
        weights = counts[drawn] * (1.0 if self.bags.split_weights is None else self.bags.split_weights[drawn])
        extra = {}
        if has_fit_parameter(member.estimator, "sample_weight"):
            extra = {"sample_weight": weights} if (weights != 1).any() else {}
        elif self.bags.split_weights is None:
            drawn = np.repeat(drawn, counts[drawn])
        else:
            raise ValueError(
                f"{type(member.estimator).__name__} takes no sample_weight. "
                "Let a sampler draw by weight: use bootstrap=True."
            )
        extra |= {
            name: take_rows(value, drawn) if self._is_per_row(value) else value
            for name, value in self.fit_params.items()
        }
        y = self.y[drawn] if self.target.classes is None else self.y[drawn].astype(np.intp)
        member.estimator.fit(
            member.view(take_rows(self.rows, drawn)), y[:, 0] if self.target.outputs == 1 else y, **extra
        )
        return member

    def _is_per_row(self, value: Any) -> bool:
        return (isinstance(value, list) or len(getattr(value, "shape", ())) > 0) and count_rows(value) == len(
            self.y
        )
