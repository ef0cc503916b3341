"""Time what users run, beside the public baselines, and hold it to its targets.

python -m benchmarks --data SCANNET_EXPORT --weights VOTENET.safetensors [--scans SCAN...] [SECTION...]
"""

import argparse
import concurrent.futures
import multiprocessing
import sys
from pathlib import Path

from benchmarks import section_rows
from pgdet.cli.tables import print_table

SECTIONS = "searches", "inference", "training", "data", "commands", "growth"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=SECTIONS, metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--data", type=Path, required=True, help="VoteNet's export of some ScanNet scans")
    parser.add_argument("--weights", type=Path, required=True, help="a trained VoteNet that takes no colour")
    parser.add_argument("--scans", type=Path, nargs="*", default=[], help="further rooms, in any frame")
    parser.add_argument("--models", nargs="*", help="only these")
    parser.add_argument("--batch", type=int, default=8)
    parser.add_argument("--rounds", type=int, default=9)
    args, missed = parser.parse_args(), False
    for section in args.sections:
        # A fresh process, since what the allocator has kept from earlier work can halve a baseline's time.
        with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            rows = pool.submit(section_rows, section, args).result()
        header = list({name: None for row in rows for name in row})
        print_table(header, [[row.get(name, "") for name in header] for row in rows])
        missed |= "MISSED" in str(rows)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
