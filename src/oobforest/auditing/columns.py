"""Columns that should not be features: identifiers, and leaks of the target."""

from collections.abc import Iterator

import numpy as np

from oobforest.auditing.context import AuditContext, clearly_worse, pooled
from oobforest.auditing.findings import Finding
from oobforest.data.errors import listing
from oobforest.data.vectors import DATE
from oobforest.metrics.intervals import deal, number_units

_FEWEST_ROWS = 20
_GIVEN_AWAY, _NEARLY = 0.03, 0.15  # of the variation left unexplained


def identifiers(context: AuditContext) -> Iterator[Finding]:
    found = context.identifiers
    if found:
        rows, design = context.sample(), context.design
        kept, dropped = (
            context.refit(rows, design.groups, design.times, blank)[0] for blank in ((), list(found))
        )
        what = "; ".join(
            f"{context.names[column]!r} looks like {reason}" for column, reason in list(found.items())[:5]
        )
        yield Finding(
            "identifier",
            [context.names[column] for column in found],
            f"{what}. New rows will have values that the model has never seen. In a refit, "
            f"{context.metric.name} is {context.shown(kept)} with and {context.shown(dropped)} without. "
            "Drop such columns.",
            {"with": context.score(kept), "without": context.score(dropped)},
            clearly_worse(dropped, kept, dropped.loss_error()),
        )


def leaking_columns(context: AuditContext) -> Iterator[Finding]:
    if len(context.features) < 2 or len(context.present) < _FEWEST_ROWS:
        return
    rows = context.sample()
    credit = context.plain_forest(rows, context.features)[1].feature_importances_
    ranking = [context.features[place] for place in np.argsort(-credit, stable=True)]
    # A date that gives the target away is a matter of order, which has its own check.
    leaders = [column for column in ranking if context.kind(column) != DATE][:4]
    if not leaders:
        return
    alone = {column: context.plain_forest(rows, [column])[0] for column in leaders}
    best = min(alone.values(), key=lambda outcome: outcome.loss)
    suspects = [column for column in leaders if alone[column].unexplained <= _GIVEN_AWAY]
    if not suspects and best.unexplained <= _NEARLY:
        suspects = [column for column in leaders if alone[column] is best]
    others = [column for column in context.features if column not in suspects]
    if not suspects or not others:
        return
    rest = context.plain_forest(rows, others)[0]
    if rest.unexplained > max(3 * best.unexplained, 0.05):
        names = [context.names[column] for column in suspects]
        yield Finding(
            "leak",
            names,
            f"{listing(names)} all but gives the target away: alone it gives {context.metric.name} "
            f"{context.shown(best)}, and the other columns together give {context.shown(rest)}. "
            "If it is known only after the outcome, or is made from it, drop it.",
            {"alone": context.score(best), "without": context.score(rest)},
            serious=True,
        )


def leaking_steps(context: AuditContext) -> Iterator[Finding]:
    """Each refit's own out-of-bag score is set beside its score on rows that no step has seen."""
    if context.steps is None:
        return
    units, design = context.training.bags.units, context.design
    rows = context.sample(units)
    folds = deal(number_units(None if units is None else units[rows], len(rows)), 5)
    pairs = [
        context.refit(rows[folds != fold], design.groups, design.times, test=rows[folds == fold])
        for fold in range(folds.max() + 1)
    ]
    inside, outside = (pooled(list(outcomes), context.observed) for outcomes in zip(*pairs, strict=True))
    if clearly_worse(outside, inside, outside.loss_error(units)):
        yield Finding(
            "leak",
            [],
            f"A step before the model ({listing([name for name, _ in context.steps.steps])}) has seen the "
            f"labels of the jury rows. Out of bag, {context.metric.name} is {context.shown(context.own)}; "
            f"on external folds it is {context.shown(outside)}. Fit the steps inside each bag, "
            "by passing the whole Pipeline to BaggingClassifier or BaggingRegressor.",
            {"out_of_bag": context.score(context.own), "external_folds": context.score(outside)},
            serious=True,
        )
