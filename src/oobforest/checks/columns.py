"""Columns that should not be features: identifiers, and leaks of the target."""

from collections.abc import Iterator

import numpy as np

from oobforest.checks.findings import Finding
from oobforest.checks.subject import Subject, clearly_worse, pooled
from oobforest.data.errors import listing
from oobforest.data.vectors import DATE
from oobforest.oob.uncertainty import deal, number_units

_FEWEST_ROWS = 20
_GIVEN_AWAY, _NEARLY = 0.03, 0.15  # of the variation left unexplained


def identifiers(subject: Subject) -> Iterator[Finding]:
    found = subject.identifiers
    if found:
        rows, design = subject.sample(), subject.design
        kept, dropped = (
            subject.refit(rows, design.groups, design.times, blank)[0] for blank in ((), list(found))
        )
        what = "; ".join(
            f"{subject.names[column]!r} looks like {reason}" for column, reason in list(found.items())[:5]
        )
        yield Finding(
            "identifier",
            [subject.names[column] for column in found],
            f"{what}. New rows will have values that the model has never seen. In a refit, "
            f"{subject.metric.name} is {subject.shown(kept)} with and {subject.shown(dropped)} without. "
            "Drop such columns.",
            {"with": subject.score(kept), "without": subject.score(dropped)},
            clearly_worse(dropped, kept, dropped.loss_error()),
        )


def leaking_columns(subject: Subject) -> Iterator[Finding]:
    if len(subject.features) < 2 or len(subject.present) < _FEWEST_ROWS:
        return
    rows = subject.sample()
    credit = subject.plain_forest(rows, subject.features)[1].feature_importances_
    ranking = [subject.features[place] for place in np.argsort(-credit, stable=True)]
    # A date that gives the target away is a matter of order, which has its own check.
    leaders = [column for column in ranking if subject.kind(column) != DATE][:4]
    if not leaders:
        return
    alone = {column: subject.plain_forest(rows, [column])[0] for column in leaders}
    best = min(alone.values(), key=lambda outcome: outcome.loss)
    suspects = [column for column in leaders if alone[column].unexplained <= _GIVEN_AWAY]
    if not suspects and best.unexplained <= _NEARLY:
        suspects = [column for column in leaders if alone[column] is best]
    others = [column for column in subject.features if column not in suspects]
    if not suspects or not others:
        return
    rest = subject.plain_forest(rows, others)[0]
    if rest.unexplained > max(3 * best.unexplained, 0.05):
        names = [subject.names[column] for column in suspects]
        yield Finding(
            "leak",
            names,
            f"{listing(names)} all but gives the target away: alone it gives {subject.metric.name} "
            f"{subject.shown(best)}, and the other columns together give {subject.shown(rest)}. "
            "If it is known only after the outcome, or is made from it, drop it.",
            {"alone": subject.score(best), "without": subject.score(rest)},
            serious=True,
        )


def leaking_steps(subject: Subject) -> Iterator[Finding]:
    """Each refit's own out-of-bag score is set beside its score on rows that no step has seen."""
    if subject.steps is None:
        return
    units, design = subject.training.bags.units, subject.design
    rows = subject.sample(units)
    folds = deal(number_units(None if units is None else units[rows], len(rows)), 5)
    pairs = [
        subject.refit(rows[folds != fold], design.groups, design.times, test=rows[folds == fold])
        for fold in range(folds.max() + 1)
    ]
    inside, outside = (pooled(list(outcomes), subject.truth) for outcomes in zip(*pairs, strict=True))
    if clearly_worse(outside, inside, outside.loss_error(units)):
        yield Finding(
            "leak",
            [],
            f"A step before the model ({listing([name for name, _ in subject.steps.steps])}) has seen the "
            f"labels of the jury rows. Out of bag, {subject.metric.name} is {subject.shown(subject.own)}; "
            f"on external folds it is {subject.shown(outside)}. Fit the steps inside each bag, "
            "by passing the whole Pipeline to BaggingClassifier or BaggingRegressor.",
            {"out_of_bag": subject.score(subject.own), "external_folds": subject.score(outside)},
            serious=True,
        )
