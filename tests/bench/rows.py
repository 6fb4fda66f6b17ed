"""A measurement beside its reference and its target, and the table that shows them."""

from collections.abc import Sequence
from dataclasses import dataclass

HEADER = ("Work", "Holdpoint", "Against", "Ratio", "Target", "")


@dataclass(frozen=True)
class Row:
    work: str
    ours: float
    unit: str
    # The name and figure of what it is compared with, if that was measured.
    against: tuple[str, float] | None
    # How many times better it must be. Below one, it is an allowance.
    target: float | None = None

    def ratio(self) -> float | None:
        if self.against is None:
            return None
        theirs = self.against[1]
        return self.ours / theirs if self.unit.endswith("/s") else theirs / self.ours

    def missed(self) -> bool:
        ratio = self.ratio()
        return ratio is not None and ratio < (self.target or 0)

    def cells(self) -> tuple[str, ...]:
        ours, ratio = figure(self.ours, self.unit), self.ratio()
        target = f"{round(self.target, 2):g}×" if self.target else ""
        if self.against is None or ratio is None:
            return (self.work, ours, "not run", "", target, "")
        against = f"{self.against[0]} {figure(self.against[1], self.unit)}"
        verdict = "MISSED" if self.missed() else "met" if self.target else ""
        return (self.work, ours, against, f"{ratio:.2f}×", target, verdict)


def figure(value: float, unit: str) -> str:
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Markdown that also reads well as text."""
    widths = [max(3, *map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = [header, ["-" * width for width in widths], *rows]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
