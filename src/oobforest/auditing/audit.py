"""`audit`: can this score be believed?"""

import warnings
from typing import Any

from oobforest.auditing import scores
from oobforest.auditing.context import AuditContext
from oobforest.auditing.duplicates import duplicates
from oobforest.auditing.entities import entities
from oobforest.auditing.findings import Audit, Finding
from oobforest.auditing.gap_codes import gap_codes
from oobforest.auditing.identifiers import identifiers
from oobforest.auditing.leaks import leaking_columns
from oobforest.auditing.steps import leaking_steps
from oobforest.auditing.time_order import time_order
from oobforest.runtime.progress import progress

# Entities and time come first, since a column that either accounts for is neither a leak nor an identifier.
_CHECKS = (
    entities,
    time_order,
    identifiers,
    leaking_columns,
    leaking_steps,
    duplicates,
    gap_codes,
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
        metric: The metric of the findings' figures, in which a drop must matter. By default, accuracy or R².
    """
    context = AuditContext(model, X, y, groups, time, metric)
    findings: list[Finding] = []
    with progress("Auditing", len(_CHECKS), context.model.verbose > 0) as advance, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the fit itself has given them already
        for check in _CHECKS:
            findings += check(context)
            advance(1)
    result = Audit(findings)
    result.call = result.remedy.as_call(X, context.names, context.design)
    return result
