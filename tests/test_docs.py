"""The manual's examples and links."""

import re
import shlex
from pathlib import Path

import pytest

import pgdet
from pgdet.cli.arguments import build_parser
from pgdet.datasets import GeneratedRooms
from pgdet.wiring.files import SHIPPED
from tests.datasets.test_own import write_project
from tests.helpers import flags, ply_bytes

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# What only the reader has: the benchmarks' downloads, other programs' checkpoints, and particular scans.
NEEDS_MORE = r"^(prepare|import) |prepared/|ablations/(?!rooms)|tablet|\.e57|\*"
BRIEF = "Recipe.epochs = 1", "Recipe.repeats = 1", "Recipe.batch_size = 2"


def blocks(page, language):
    return re.findall(rf"^( *)```{language}\n(.*?)^\1```", page.read_text("utf-8"), re.S | re.M)


def commands(page):
    text = "".join(block for _, block in blocks(page, "sh")).replace("\\\n", " ")
    return [shlex.split(line, comments=True) for line in re.findall(r"(?:^ *|-m |bin/)pgdet (.*)", text, re.M)]


def shrunk(args):
    """The command on a few generated rooms."""
    args = ["generated" if arg == "DIR" else arg for arg in args]
    line, source = " ".join(args), "SimulatedScans" if "simulated" in args else "GeneratedRooms"
    params = []
    if args[0] in ("train", "ablate", "evaluate") and re.search("generated|simulated", line):
        params += [f"{source}.val_count = 1", f"{source}.train_count = 2"] + [f"{source}.yawed = False"] * (
            "generated" in args
        )
    if args[0] in ("train", "ablate") and "--resume" not in args:
        params += [*BRIEF, "Blocks.points = 1100" if "labeller" in line else "Preprocessor.points = 2100"]
    return args + flags((), params + ["Ablation.seeds = [0]"] * (args[0] == "ablate"))


@pytest.fixture
def readers_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "room.ply", "new.ply":
        (tmp_path / name).write_bytes(ply_bytes((room := GeneratedRooms("val")[1]).pos, (room.color * 255).byte()))
    (tmp_path / "W.safetensors").symlink_to(pgdet.BUNDLED_WEIGHTS)
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    write_project(tmp_path / "project")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, readers_folder, run):
    for number, args in enumerate(commands(page)):
        build_parser().parse_args(args)
        assert all((SHIPPED / arg).exists() for arg in args if arg.endswith(".gin"))
        if not re.search(NEEDS_MORE, " ".join(args)):
            compiles = any("Runtime.compile" in arg for arg in args)  # That takes minutes, and has a test of its own.
            run(
                *[f"run-{number}" if arg == "RUN" else arg for arg in shrunk(args)],
                *flags((), ["Runtime.compile = False"] * compiles),
            )
    for _, code in blocks(page, "python"):
        exec(code, {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall("^#+ (.*)", linked.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
