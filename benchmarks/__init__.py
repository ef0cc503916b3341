"""pgdet timed beside what users could put together from public parts."""

import argparse
import importlib


def section_rows(section: str, args: argparse.Namespace) -> list[dict[str, str]]:
    importlib.import_module("pgdet")  # before torch, as the commands do
    threads = importlib.import_module("torch").get_num_threads()
    print(f"\n{section}: {threads} threads, float32 unless stated", flush=True)
    return list(importlib.import_module(f"benchmarks.{section}").rows(args))
