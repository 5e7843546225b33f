"""`audit`: can this score be believed?"""

import warnings
from typing import Any

from oobforest.checks import columns, order, relatives, scores
from oobforest.checks.findings import Audit, Finding
from oobforest.checks.subject import Subject
from oobforest.estimators.progress import progress

_CHECKS = (
    columns.identifiers,
    columns.leaking_columns,
    columns.leaking_steps,
    relatives.duplicates,
    relatives.entities,
    order.time_order,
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
    subject = Subject(model, X, y, groups, time, metric)
    findings: list[Finding] = []
    with progress("Auditing", len(_CHECKS), subject.model.verbose > 0) as advance, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the fit itself has given them already
        for check in _CHECKS:
            findings += check(subject)
            advance(1)
    return Audit(findings)
