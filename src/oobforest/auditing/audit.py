"""`audit`: can this score be believed?"""

import warnings
from typing import Any

from oobforest.auditing import columns, scores, time_order
from oobforest.auditing.context import AuditContext
from oobforest.auditing.findings import Audit, Finding
from oobforest.auditing.groups import duplicates, entities
from oobforest.runtime.progress import progress

_CHECKS = (
    columns.identifiers,
    columns.leaking_columns,
    columns.leaking_steps,
    duplicates,
    entities,
    time_order.time_order,
    scores.coverage,
    scores.imbalance,
    scores.calibration,
    scores.correlated,
)


def audit(model: Any, X: Any, y: Any, *, groups: Any = None, time: Any = None, metric: Any = None) -> Audit:
    """Look for what would make an out-of-bag score misleading. The model is not changed.

    Checks that refit use at most 60 trees and 20,000 rows, and compare refits with each other.

    Args:
        model: A fitted forest or bagging model, or a Pipeline that ends in one.
        X: The rows that it was fitted on, in the same order. Further columns are checked as groups and times.
        y: Their target.
        groups: Each row's entity, if the model was fitted without them.
        time: Each row's time, likewise.
        metric: The metric of the findings' figures. By default, accuracy or R².
    """
    context = AuditContext(model, X, y, groups, time, metric)
    findings: list[Finding] = []
    with progress("Auditing", len(_CHECKS), context.model.verbose > 0) as advance, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the fit itself has given them already
        for check in _CHECKS:
            findings += check(context)
            advance(1)
    return Audit(findings)
