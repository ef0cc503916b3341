"""Compile the Triton kernels at the models' sizes, which needs no GPU, and show what each asks of the card.

python -m benchmarks.gpu_kernels
"""

import argparse
import json
import re
import subprocess
import tempfile
from typing import Any

import triton
from triton.backends.compiler import GPUTarget

from pgdet.cli.tables import print_table
from pgdet.ops.kernels import gpu
from pgdet.ops.triton_backend import EXACT, TILES, fps_blocks

_SEARCH = ["*fp32", "i32", "*i64", "*fp32", "i32", "*i64", "i32", "*i32", "*i64"]
_SAMPLE = ["*fp32", "i32", "*i64", "*i64", "*fp32", "*i64"]
LAUNCHES = [
    *((gpu.farthest_points, _SAMPLE, fps_blocks(points)) for points in (1024, 2048, 40_000)),
    (gpu.balls, [*_SEARCH, "fp32"], TILES),
    (gpu.nearest_points, _SEARCH, TILES),
]


def resources(kernel: Any, types: list[str], launch: dict[str, int], card: int) -> dict[str, Any]:
    constants = {name: value for name, value in launch.items() if name.isupper()}
    options = {name: value for name, value in launch.items() if name not in constants}
    signature = dict(zip(kernel.arg_names, [*types, *["constexpr"] * len(constants)], strict=True))
    aligned = {(place,): [["tt.divisibility", 16]] for place, kind in enumerate(types) if kind.startswith("*")}
    source = triton.compiler.ASTSource(kernel, signature, constants, aligned)
    compiled = triton.compile(source, GPUTarget("cuda", card, 32), options | EXACT)
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        file.write(compiled.asm["cubin"])
        file.flush()
        report = subprocess.check_output([triton.knobs.nvidia.cuobjdump.path, "-res-usage", file.name], text=True)
    used = {name: int(count) for name, count in re.findall(r"(\w+):(\d+)", report)}
    return {
        "kernel": kernel.__name__,
        "block": " x ".join(map(str, constants.values())),
        "warps": launch["num_warps"],
        "card": f"sm_{card}",
        "registers": used["REG"],
        "spilt bytes": used["STACK"] + used["LOCAL"],
        "shared bytes": compiled.metadata.shared,
        "fused multiply-adds": compiled.asm["sass"].count(" FFMA") + compiled.asm["ptx"].count("fma."),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true")
    as_json = parser.parse_args().json
    rows = [resources(*launch, card) for launch in LAUNCHES for card in (80, 90)]
    if as_json:
        print(json.dumps(rows))
    else:
        print_table(list(rows[0]), [list(map(str, row.values())) for row in rows])


if __name__ == "__main__":
    main()
