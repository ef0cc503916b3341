"""An ablation's tables, as Markdown and CSV."""

import csv
import io
import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pgdet.io.files import write_whole
from pgdet.metrics.spread import difference
from pgdet.training.ablation import Results
from pgdet.view.plots import plot_runs

Cell = str | float | None

_FIGURES = 2  # A model's first two are mAP at both thresholds, or point and voxel accuracy.


class Table(NamedTuple):
    name: str
    title: str
    header: list[str]
    rows: list[list[Cell]]

    @property
    def lines(self) -> list[Sequence[Cell]]:
        return [self.header, *self.rows]


def write_report(results: Results, out: Path) -> list[Table]:
    """Write ``report.md``, ``plot.png`` and a CSV for each table. Returns those on runs and on differences."""
    first = next(iter(next(iter(results.values())).values()))
    figures = {
        figure: {name: [run[figure] for run in runs.values()] for name, runs in results.items()}
        for figure in list(first["runs"])[:_FIGURES]
    }
    columns = list(next(iter(first["classes"].values())))[1:][:_FIGURES]
    summary = [_runs(figures, list(next(iter(results.values())))), _differences(figures)]
    tables = [*summary, _classes(results, columns)]
    for table in tables:
        write_whole(out / f"{table.name}.csv", _csv(table).encode("utf-8-sig"))
    plot_runs(out / "plot.png", figures)
    sections = [f"# Ablation\n\nThe last weights of each run, in per cent, on {_escaped(first['data'])}.\n"]
    sections += ["![Each run and the means](plot.png)\n", *map(_markdown, tables)]
    write_whole(out / "report.md", "\n".join(sections).encode())
    return summary


def shown(cell: Cell) -> str:
    return "" if cell is None else cell if isinstance(cell, str) else f"{cell:z.1f}"


def _runs(figures: dict[str, dict[str, list[float]]], seeds: list[int]) -> Table:
    rows: list[list[Cell]] = [
        [figure, name, *values, max(values), np.mean(values).item(), _spread(values)]
        for figure, variants in figures.items()
        for name, values in variants.items()
    ]
    return Table(
        "runs", "Runs", ["figure", "variant", *(f"seed {seed}" for seed in seeds), "max", "mean", "s.d."], rows
    )


def _differences(figures: dict[str, dict[str, list[float]]]) -> Table:
    rows: list[list[Cell]] = []
    for figure, variants in figures.items():
        for earlier, later in itertools.combinations(variants, 2):
            gain, low, high = difference(variants[later], variants[earlier])
            verdict = "" if low is None or high is None else "no" if low <= 0 <= high else "yes"
            rows.append([figure, later, earlier, gain, low, high, verdict])
    header = ["figure", "variant", "against", "difference", "95 % from", "95 % to", "beyond the spread"]
    return Table("differences", "Differences of the means, with Welch's intervals", header, rows)


def _classes(results: Results, columns: list[str]) -> Table:
    names = list(next(iter(next(iter(results.values())).values()))["classes"])
    rows: list[list[Cell]] = []
    for column, (variant, runs) in itertools.product(columns, results.items()):
        scores = np.array([[run["classes"][name][column] for name in names] for run in runs.values()])
        scores = np.column_stack([scores, scores.mean(1)])
        lines = {f"seed {seed}": row for seed, row in zip(runs, scores, strict=True)}
        lines |= {"max": scores.max(0), "mean": scores.mean(0)}
        rows += [[column, variant, line, *row.tolist()] for line, row in lines.items()]
    return Table("classes", "Classes", ["figure", "variant", "run", *names, "all classes"], rows)


def _spread(values: Sequence[float]) -> float | None:
    return np.std(values, ddof=1).item() if len(values) > 1 else None


def _csv(table: Table) -> str:
    def as_text(cell: Cell) -> Cell:
        """A spreadsheet would take some names for formulas."""
        return f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[=+\-@]", cell) else cell

    csv.writer(content := io.StringIO()).writerows(map(as_text, row) for row in table.lines)
    return content.getvalue()


def _markdown(table: Table) -> str:
    header, *rows = ([_escaped(cell) if isinstance(cell, str) else shown(cell) for cell in row] for row in table.lines)
    return f"## {table.title}\n\n" + "".join(
        f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows]
    )


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", " ".join(text.split()))
