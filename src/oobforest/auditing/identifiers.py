"""Columns that only name their row."""

from collections.abc import Iterator

from oobforest.auditing.context import AuditContext
from oobforest.auditing.findings import Finding
from oobforest.auditing.remedies import Remedy


def identifiers(context: AuditContext) -> Iterator[Finding]:
    found = {column: why for column, why in context.identifiers.items() if column != context.time_column}
    if not found:
        return
    kept, without = context.refits.as_fitted(), context.refits.as_fitted(hidden=list(found))
    names = [context.names[column] for column in found]
    what = "; ".join(f"{context.names[column]!r} looks like {why}" for column, why in list(found.items())[:5])
    yield Finding(
        "identifier",
        names,
        f"{what}. New rows will have values that the model has never seen. In refits, "
        f"{context.metric_name} is {context.shown(kept)} with and {context.shown(without)} without. "
        "Drop such columns.",
        {"with": context.score(kept), "without": context.score(without)},
        context.drop(kept, without).matters(3),
        remedy=Remedy(drop=names),
    )
