"""What an audit returns."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from oobforest.auditing.comparison import Score
from oobforest.auditing.remedies import Remedy
from oobforest.display.results import Result
from oobforest.display.text import plain

KINDS = (
    "leak",
    "groups",
    "time",
    "duplicates",
    "identifier",
    "missing",
    "imbalance",
    "coverage",
    "calibration",
    "correlated",
)


@dataclass
class Finding:
    """One thing that an audit saw.

    Attributes:
        kind: leak, groups, time, duplicates, identifier, missing, imbalance, coverage, calibration
            or correlated.
        columns: The columns concerned.
        message: What was seen, what it does to the score, and what to do.
        scores: The figures in the message, by name.
        serious: Whether the score is too good by enough to matter.
        comparison: The scores to show side by side, each with its baseline.
        remedy: What to change in the next fit.
    """

    kind: str
    columns: list[str]
    message: str
    scores: dict[str, float] = field(default_factory=dict)
    serious: bool = False
    comparison: list[Score] = field(default_factory=list)
    remedy: Remedy | None = None

    def __post_init__(self) -> None:
        self.scores = {side.key: side.score for side in self.comparison} | self.scores

    def wrapped(self, width: int) -> str:
        text = f"{'!' if self.serious else '-'} {self.kind}: {plain(self.message)}"
        return textwrap.fill(text, width, subsequent_indent="  ", break_on_hyphens=False)


@dataclass(repr=False)
class Audit(Result):
    """The findings of an audit, the gravest first.

    Attributes:
        findings: A list of `Finding`.
        call: The Python call that follows the advice of the pressing findings, if they have any.
    """

    findings: list[Finding]
    call: str | None = None

    def __post_init__(self) -> None:
        self.findings = sorted(
            self.findings, key=lambda finding: (not finding.serious, KINDS.index(finding.kind))
        )

    def __iter__(self) -> Iterator[Finding]:
        return iter(self.findings)

    @property
    def pressing(self) -> list[Finding]:
        """The serious findings, and any with a score for new groups or later rows. A forecast leads."""
        found = [own for own in self if own.serious or (own.kind in ("groups", "time") and own.comparison)]
        return sorted(found, key=lambda own: not (own.comparison and own.comparison[0].key == "forward"))

    @property
    def remedy(self) -> Remedy:
        return Remedy.of_all([finding.remedy for finding in self.pressing if finding.remedy])

    def _headline(self) -> list[str]:
        return [f"Audit: {len(self.findings) or 'no'} finding{'s' * (len(self.findings) != 1)}"]

    def _columns(self) -> dict[str, Any]:
        return {
            "kind": [finding.kind for finding in self],
            "serious": [finding.serious for finding in self],
            "columns": [", ".join(finding.columns) for finding in self],
            "message": [finding.message for finding in self],
        }

    def _notes(self) -> list[str]:
        return [] if self.call is None else [f"Next: {self.call}"]

    def __repr__(self) -> str:
        findings = (finding.wrapped(100) for finding in self)
        return "\n".join([*self._headline(), *findings, *map(plain, self._notes())])
