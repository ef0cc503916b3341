"""Charts, drawn with no display."""

import contextlib
import io
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from pgdet.io.files import write_whole
from pgdet.metrics import Scores

_COLUMNS = 5


def plot_precision_recall(path: Path, runs: Sequence[Scores], names: Sequence[str]) -> None:
    """A panel for each class with true boxes, and in it the runs' mean curve for each IoU threshold."""
    labels = np.flatnonzero(runs[0].counts).tolist()
    columns, rows = min(len(labels), _COLUMNS), math.ceil(len(labels) / _COLUMNS)
    precision, ap = (np.mean([getattr(run, name) for run in runs], axis=0) for name in ("precision", "ap"))
    with saved_figure(path, 2.8 * columns + 0.4, 2.6 * rows + 0.4) as figure:
        for place, label in enumerate(labels, 1):
            axes = figure.add_subplot(rows, columns, place, xlim=(0, 1), ylim=(0, 1.03))
            axes.set_title(f"{names[label]} ({runs[0].counts[label]})")
            for row, threshold in enumerate(runs[0].thresholds):
                legend = f"AP@{threshold} {100 * ap[row, label]:.1f}"
                axes.plot(Scores.RECALLS, precision[row, label], "--" if row else "-", label=legend)
            axes.legend(loc="lower left", fontsize="small")
        figure.supxlabel("recall")
        figure.supylabel("precision")


def plot_runs(path: Path, figures: Mapping[str, Mapping[str, Sequence[float]]]) -> None:
    """A panel for each figure, and in it each variant's runs and their mean."""
    variants = list(next(iter(figures.values())))
    with saved_figure(path, 2 + 4 * len(figures), 1.2 + 0.45 * len(variants)) as figure:
        panels = figure.subplots(1, len(figures), sharey=True, squeeze=False)[0]
        for axes, (name, runs) in zip(panels, figures.items(), strict=True):
            for row, values in enumerate(runs.values()):
                axes.plot(values, [row] * len(values), "o", color="C0", alpha=0.6, label="a run" * (row == 0))
                axes.plot(np.mean(values), row, "|", color="black", markersize=18, label="mean" * (row == 0))
            axes.set(xlabel=name, ylim=(len(variants) - 0.5, -0.5), yticks=range(len(variants)), yticklabels=variants)
            axes.grid(axis="x", alpha=0.3)
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=2, frameon=False)


@contextlib.contextmanager
def saved_figure(path: Path, width: float, height: float) -> Iterator[Figure]:
    with rc_context({"text.parse_math": False}):  # Names stay text.
        yield (figure := Figure((width, height), layout="constrained"))
        figure.savefig(content := io.BytesIO(), format=path.suffix[1:].lower(), dpi=120)
    write_whole(path, content.getvalue())
