"""What an audit returns."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from oobforest.display.results import Result
from oobforest.display.text import plain

KINDS = (
    "leak",
    "groups",
    "time",
    "duplicates",
    "identifier",
    "imbalance",
    "coverage",
    "calibration",
    "correlated",
)


@dataclass
class Finding:
    """One thing that an audit saw.

    Attributes:
        kind: leak, groups, time, duplicates, identifier, imbalance, coverage, calibration or correlated.
        columns: The columns concerned.
        message: What was seen, what it does to the score, and what to do.
        scores: The figures in the message, by name.
        serious: Whether the score may be too good to be true.
    """

    kind: str
    columns: list[str]
    message: str
    scores: dict[str, float] = field(default_factory=dict)
    serious: bool = False

    def wrapped(self, width: int) -> str:
        text = f"{'!' if self.serious else '-'} {self.kind}: {plain(self.message)}"
        return textwrap.fill(text, width, subsequent_indent="  ", break_on_hyphens=False)


@dataclass(repr=False)
class Audit(Result):
    """The findings of an audit, the gravest first."""

    findings: list[Finding]

    def __post_init__(self) -> None:
        self.findings = sorted(
            self.findings, key=lambda finding: (not finding.serious, KINDS.index(finding.kind))
        )

    def __iter__(self) -> Iterator[Finding]:
        return iter(self.findings)

    def _headline(self) -> list[str]:
        return [f"Audit: {len(self.findings) or 'no'} finding{'s' * (len(self.findings) != 1)}"]

    def _columns(self) -> dict[str, Any]:
        return {
            "kind": [finding.kind for finding in self],
            "columns": [", ".join(finding.columns) for finding in self],
            "message": [finding.message for finding in self],
        }

    def __repr__(self) -> str:
        return "\n".join([*self._headline(), *(finding.wrapped(100) for finding in self)])
