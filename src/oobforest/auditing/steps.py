"""Steps before the model, such as feature selection, that have seen the target."""

from collections.abc import Iterator

from oobforest.auditing.context import AuditContext
from oobforest.auditing.findings import Finding
from oobforest.auditing.outcomes import Outcome
from oobforest.estimators.supervised_steps import supervised_steps
from oobforest.metrics.intervals import deal, number_units
from oobforest.selection.memory import selected_from

_FOLDS = 5


def leaking_steps(context: AuditContext) -> Iterator[Finding]:
    if context.steps:
        yield from _in_pipeline(context)
    elif (before := selected_from(context.table)) is not None:
        yield Finding(
            "leak",
            [],
            f"An OOBSelector chose these columns out of {before:,} on these same rows, so the out-of-bag "
            "score has seen the selection and is somewhat too good. To learn by how much, put the selector "
            "and the model in a Pipeline, and audit that.",
        )


def _in_pipeline(context: AuditContext) -> Iterator[Finding]:
    """Each refit's own out-of-bag score is set beside its score on rows that no step has seen."""
    units, design = context.training.bags.units, context.design
    rows = context.refits.sample(units)
    folds = deal(number_units(None if units is None else units[rows], len(rows)), _FOLDS)
    insides, outsides = [], []
    for fold in range(folds.max() + 1):
        refit = context.refits.fit(rows[folds != fold], design.groups, design.times)
        insides.append(refit.out_of_bag)
        outsides.append(refit.on(rows[folds == fold]))
    inside, outside = (Outcome.pooled(context.observed, parts) for parts in (insides, outsides))
    outside.baseline = outside.observed.baseline()  # and not each fold's own, which small folds make too good
    supervised = [found for step in context.steps for found in supervised_steps(step)]
    names = [type(step).__name__ for step in supervised or context.steps]
    drop = context.drop(inside, outside)
    if supervised or drop.matters():
        advice = "Expect the latter, or fit the steps inside each bag by bagging the whole Pipeline."
        yield Finding(
            "leak",
            [],
            f"A step before the model ({', '.join(names)}) has seen every row's target, "
            f"so the out-of-bag score is not from unseen rows. In refits, {context.metric_name} is "
            f"{context.shown(inside)} out of bag, and {context.shown(outside)} on rows that no step saw. "
            + (advice if drop.matters() else "That is not clearly worse."),
            serious=drop.matters(),
            comparison=[
                context.side("out_of_bag", "rows that the steps have seen", inside),
                context.side("external_folds", "rows that no step has seen", outside),
            ],
        )
