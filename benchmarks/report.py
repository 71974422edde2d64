"""The results of the race as Markdown tables and an SVG chart."""

import re
import statistics
from dataclasses import dataclass
from pathlib import Path

from kernels import KERNELS


@dataclass(frozen=True)
class Row:
    """In seconds and bytes. None where a contender has no right answer."""

    kernel: str
    primal: float
    jax: float
    upstream: float | None
    ours: float
    two_core_gain: float | None
    our_tape: int | None
    upstream_tape: int | None
    working_bytes: int
    compile: float
    reload: float

    @property
    def lead(self) -> float:
        return min(filter(None, (self.jax, self.upstream))) / self.ours


def _milliseconds(seconds: float | None) -> str:
    return (
        "fails" if seconds is None else f"{seconds * 1e3:#.3g}".rstrip(".") if seconds < 1 else f"{seconds * 1e3:.0f}"
    )


def _kilobytes(size: int | None) -> str:
    return "-" if size is None else f"{size / 1e3:,.1f}"


TIMES = {
    "JAX": lambda row: _milliseconds(row.jax),
    "Enzyme": lambda row: _milliseconds(row.upstream),
    "Ours": lambda row: _milliseconds(row.ours),
    "Best peer / ours": lambda row: f"**{row.lead:.2f}**",
    "Our primal": lambda row: _milliseconds(row.primal),
    "Gradient / primal": lambda row: f"{row.ours / row.primal:.1f}",
    "Gain from two cores": lambda row: f"{row.two_core_gain:.2f}" if row.two_core_gain else "-",
}
COSTS = {
    "Enzyme's tape, kB": lambda row: _kilobytes(row.upstream_tape),
    "Our tape, kB": lambda row: _kilobytes(row.our_tape),
    "Our heap when tuned, kB": lambda row: _kilobytes(row.working_bytes),
    "First call, ms": lambda row: f"{row.compile * 1e3:.0f}",
    "From the cache, ms": lambda row: f"{row.reload * 1e3:.0f}",
}


def _table(columns: dict, rows: list[Row]) -> str:
    lines = [["Kernel", *columns], ["---", *["--:"] * len(columns)]]
    lines += [[f"`{row.kernel}`", *(cell(row) for cell in columns.values())] for row in rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _processor() -> str:
    from enzyme_mlir.native import codegen

    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{model[1] if model else codegen.host().processor}, {8 * codegen.host().register_bytes}-bit vectors"


def tables(rows: list[Row], tiny_call: float) -> str:
    summary = f"The geometric mean of best peer / ours is **{statistics.geometric_mean(row.lead for row in rows):.2f}**"
    if len(rows) == len(KERNELS):
        summary += f" ({statistics.geometric_mean(row.lead for row in rows[:7]):.2f} over the first seven kernels)"
    return "\n\n".join(
        [
            f"Milliseconds per gradient on one core ({_processor()}).",
            _table(TIMES, rows),
            f"{summary}, and the least is {min(row.lead for row in rows):.2f}.",
            _table(COSTS, rows),
            f"The gradient of `lse` on four numbers takes {tiny_call * 1e6:.2f} µs a call.",
        ]
    )


def chart(rows: list[Row]) -> str:
    """Bars of time as a multiple of ours. Those that would dwarf the rest are cut short, and labelled."""
    series = {"Ours": ("ours", "#0072b2"), "Enzyme": ("upstream", "#e69f00"), "JAX": ("jax", "#8c8c8c")}
    left, top, unit, longest, bar, group = 70, 56, 50, 11, 12, 48
    height = top + group * len(rows)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 700 {height}" font-family="sans-serif" font-size="11">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{left}" y="20" font-size="14">Time per gradient, as a multiple of ours (shorter is faster)</text>',
    ]
    for number, (name, (field, colour)) in enumerate(series.items()):
        parts.append(f'<rect x="{left + 80 * number}" y="31" width="10" height="10" fill="{colour}"/>')
        parts.append(f'<text x="{left + 80 * number + 14}" y="40">{name}</text>')
        for position, row in enumerate(rows):
            y, seconds = top + group * position + bar * number, getattr(row, field)
            ratio = seconds / row.ours if seconds else 0
            width = unit * min(ratio, longest)
            label = f"{'… ' * (ratio > longest)}{ratio:.1f}" if seconds else "fails"
            parts.append(f'<rect x="{left}" y="{y}" width="{width:.1f}" height="{bar - 1}" fill="{colour}"/>')
            parts.append(f'<text x="{left + width + 4:.1f}" y="{y + 10}">{label}</text>')
    for position, row in enumerate(rows):
        y = top + group * position + 22
        parts.append(f'<text x="{left - 8}" y="{y}" text-anchor="end" font-size="13">{row.kernel}</text>')
    return "\n".join([*parts, "</svg>\n"])


def update_docs(docs: Path, markdown: str, svg: str) -> None:
    page, opening, closing = docs / "performance.md", "<!-- race -->\n", "\n<!-- /race -->"
    before, rest = page.read_text().split(opening)
    page.write_text(before + opening + markdown + closing + rest.split(closing)[1])
    (docs / "performance.svg").write_text(svg)
