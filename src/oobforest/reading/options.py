"""What the user says of a file. Nothing here is slow to import."""

from dataclasses import dataclass, field


@dataclass
class FileOptions:
    file: str  # "-" for standard input
    sheet: str | None = None
    missing: list[str] = field(default_factory=list)
    decimal: str | None = None
    dates: str | None = None
    encoding: str | None = None
    separator: str | None = None

    @property
    def name(self) -> str:
        return "standard input" if self.file == "-" else self.file
