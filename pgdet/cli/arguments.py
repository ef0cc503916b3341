"""The arguments of every command."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pgdet


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="pgdet", description="Find objects in indoor 3D scans.")
    parser.add_argument("--version", action="version", version=f"pgdet {pgdet.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, module: str, summary: str, *shared: Callable[[Any], None]) -> Callable[..., Any]:
        child = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        child.set_defaults(module=module)
        for add in shared:
            add(child.add_argument)
        child.add_argument("--traceback", action="store_true", help="show where an error arose")
        return child.add_argument

    add = command("demo", "demo", "detect in a simulated scan, and compare with the truth", _view, _gin, _device)
    add("--room", type=_count(0), default=17, metavar="N", help="which room (default: 17)")

    add = command(
        "detect", "detect", "find the objects in scans", _scans, _weights, _min_score, _view, _gin, _seed, _device
    )
    add("--out", type=Path, metavar="FILE.json|DIR", help="write JSON there; several scans need a folder")
    add("--format", choices=("pgdet", "labelcloud"), default="pgdet", help="of that JSON (default: pgdet)")

    add = command(
        "label", "label", "give each point of a scan a class and its colour", _scans, _view, _gin, _seed, _device
    )
    add("--weights", type=_weights_file, required=True, metavar="W", help="a labeller's weights file")
    add("--out", type=Path, required=True, metavar="FILE.ply|DIR", help="several scans need a folder")

    shared = _data("all", required=False), _weights, _min_score, _gin, _seed, _device
    add = command("view", "view", "draw a scan with its objects, or a data set's scene with its labels", *shared)
    add("scan", nargs="?", type=Path, metavar="SCAN")
    add("--out", type=_picture, required=True, metavar="FILE.html|.png|.ply", help="a page, an image or a cloud")
    add("--scene", metavar="NAME|N", help="of --data (default: the first). It gets detections only with --weights")
    add("--point-labels", action="store_true", help="show the scene's point labels, not its boxes")
    add("--layers", action="store_true", help="add the detector's seeds, votes and rays")

    add = command("prepare", "prepare", "convert ScanNet or SUN RGB-D as downloaded", _labels)
    add("--data", type=Path, required=True, metavar="DIR", help="the download's folder")
    add("--out", type=Path, required=True, metavar="DIR", help="a new folder, or one to go on with")
    add("--meta", type=Path, metavar="DIR", help="ScanNet's label table and lists, or SUN RGB-D's toolbox")
    add("--workers", type=_count(0), default=min(os.cpu_count() or 1, 8), metavar="N", help="processes that convert")

    command("check", "check", "summarise labelled data, and name what is wrong with it", _data("all"), _gin)

    add = command(
        "train", "train", "train a model from gin files", _data(None, required=False), _gin, _training, _device
    )
    add("--out", type=Path, required=True, metavar="RUN", help="a new folder for weights and logs")
    add("--seed", type=_count(0), metavar="N", help="one seed always gives one result (default: 0)")
    add("--resume", action="store_true", help="go on with the run in --out if there is one; it has the other settings")

    add = command("ablate", "ablate", "train and compare variants over seeds", _data("train"), _gin, _training, _device)
    add("experiment", metavar="EXPERIMENT", help="a gin file with the variants, such as ablations/rooms.gin")
    add("--out", type=Path, required=True, metavar="DIR", help="for the runs and tables; a second call goes on")

    add = command(
        "evaluate", "evaluate", "score weights on labelled data", _weights, _data("val"), _gin, _seed, _device
    )
    add("--repeats", type=_count(1), default=1, metavar="N", help="average over N seeds, from --seed up")
    add("--out", type=_file(".json"), metavar="FILE.json", help="also write the scores there")
    add("--plot", type=_file(".png", ".svg", ".pdf"), metavar="FILE.png", help="draw precision against recall")
    add("--save-predictions", type=Path, metavar="DIR", help="write each scene's detections to this new folder")
    add("--predictions", type=Path, metavar="DIR", help="score such a folder, or that of `pgdet detect`, not a model")

    add = command("import", "convert", "convert another program's checkpoint", _gin, _heading)
    add("checkpoint", type=Path, metavar="CHECKPOINT")
    add(
        "--out",
        type=_file(".safetensors"),
        required=True,
        metavar="W.safetensors",
        help="the weights file to write",
    )
    add("--mean-sizes", type=Path, metavar="FILE.npz", help="its size templates, which Scan2Cap's need")
    return parser


def data_hints(args: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in ("up", "unit", "labels", "heading")}


def _scans(add: Callable[..., Any]) -> None:
    add("scans", nargs="+", type=Path, metavar="SCAN", help="PLY, PCD, LAS, LAZ, E57, OBJ, GLB, text, NumPy or BIN")
    _frame(add)


def _frame(add: Callable[..., Any]) -> None:
    add("--up", metavar="AXIS", help="the scans' axis that points up: z, y, x, or as in --up=-y (default: inferred)")
    add("--unit", help="the scans' unit: m, cm, mm, ft or in (default: inferred)")


def _min_score(add: Callable[..., Any]) -> None:
    add("--min-score", type=_share, default=0.3, metavar="S", help="leave out weaker detections (default: 0.3)")


def _view(add: Callable[..., Any]) -> None:
    add("--view", type=_picture, metavar="FILE.html|.png|.ply", help="also draw the result there")


def _labels(add: Callable[..., Any]) -> None:
    add("--labels", choices=("v1", "v2"), help="SUN RGB-D's label version, where the folder has both")


def _heading(add: Callable[..., Any]) -> None:
    add("--heading", choices=("cw", "ccw"), help="for mmdetection3d on SUN RGB-D: cw before its version 1.0")


def _gin(add: Callable[..., Any]) -> None:
    repeated = {"action": "append", "default": []}
    add(
        "--gin_file",
        **repeated,
        metavar="FILE",
        help="a gin file, or a shipped one such as models/votenet.gin",
    )
    add("--gin_param", **repeated, metavar="BINDING", help="a binding such as 'Clustering.count = 128'")
    add(
        "--import",
        **repeated,
        dest="imports",
        metavar="MODULE",
        help="a module or .py file with your own parts",
    )


def _weights(add: Callable[..., Any]) -> None:
    add("--weights", type=_weights_file, metavar="W", help="a weights file (default: bundled)")


def _seed(add: Callable[..., Any]) -> None:
    add("--seed", type=_count(0), default=0, metavar="N", help="one seed always gives one result (default: 0)")


def _training(add: Callable[..., Any]) -> None:
    add("--weights", type=_weights_file, metavar="W", help="fine-tune from this file, or from 'bundled'")
    add("--workers", type=_count(0), metavar="N", help="processes that load data (default: up to 8 for each GPU)")


def _device(add: Callable[..., Any]) -> None:
    add("--device", default="auto", help="cpu, cuda, cuda:1 and so on (default: a GPU where there is one)")


def _data(split: str | None, required: bool = True) -> Callable[[Any], None]:
    def add_data(add: Callable[..., Any]) -> None:
        add(
            "--data",
            required=required,
            metavar="DIR",
            help="a data set's folder, 'simulated' scans, or plainer 'generated' rooms",
        )
        add(
            "--split",
            choices=("train", "val", "all"),
            default=split,
            help=f"which scenes (default: {split or 'train'})",
        )
        for add_hint in _frame, _labels, _heading:
            add_hint(add)

    return add_data


def _count(least: int) -> Callable[[str], int]:
    def count(text: str) -> int:
        if not least <= int(text) < 2**32:
            raise argparse.ArgumentTypeError(f"must be from {least} to {2**32 - 1}")
        return int(text)

    return count


def _weights_file(text: str) -> Path:
    return pgdet.BUNDLED_WEIGHTS if text == "bundled" else Path(text)


def _share(text: str) -> float:
    try:
        if 0 <= float(text) <= 1:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError("must be a number from 0 to 1")


def _file(*suffixes: str) -> Callable[[str], Path]:
    """Insisting on the suffix keeps a slip from overwriting an input."""

    def file(text: str) -> Path:
        if Path(text).suffix.lower() not in suffixes:
            raise argparse.ArgumentTypeError(f"must end in {' or '.join(suffixes)}")
        return Path(text)

    return file


_picture = _file(".html", ".png", ".ply")
