"""Runs seeded workloads of ten spinning kernels on a GPU, as they are and after each fix that shortens them.

python try_workloads.py WARPFIT h200 FIRST_SEED COUNT > h200-workloads.jsonl
"""

import json
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

Json = dict[str, Any]
WARPFIT, GPU = sys.argv[1:3]
# The host can keep this pace, so the GPU sees the launch times that the model does.
LAUNCH_GAP_US = 20


def drawn(seed: int) -> list[Json]:
    draw = random.Random(seed)

    def kernel(index: int) -> Json:
        block, stream = draw.choice([32, 64, 96, 128, 256, 384, 512, 1024]), draw.randint(1, 8)
        resources = {"regs": draw.choice([16, 32, 40, 64]), "dynamic_smem": draw.choice([0, 0, 0, 2048, 16_384])}
        work = {"grid": draw.randint(1, 2 * 132 * min(16, 1536 // block)), "block_us": draw.randint(5, 500)}
        order = {"name": f"k{index}", "stream": stream, "priority": -(stream % 3), "at_us": LAUNCH_GAP_US * index}
        return order | {"block": block} | resources | work

    return [kernel(index) for index in range(10)]


def edited(kernels: list[Json], edits: list[Json]) -> list[Json] | None:
    """None for an edit that a replay cannot make."""
    entries = [dict(kernel) for kernel in kernels]
    order = list(entries)
    for edit in edits:
        match edit:
            case {"set": "block", "entry": entry, "to": [block, 1, 1]}:
                threads = entries[entry]["grid"] * entries[entry]["block"]
                entries[entry] |= {"block": block, "grid": -(-threads // block)}
            case {"set": "grid", "entry": entry, "to": [grid, 1, 1]}:
                work_us = entries[entry]["grid"] * entries[entry]["block_us"]
                entries[entry] |= {"grid": grid, "block_us": work_us / grid}
            case {"set": "carveout", "entry": entry, "to": percent}:
                for kernel in entries if entry is None else [entries[entry]]:
                    kernel["carveout"] = percent
            case {"set": "priority", "to": {"launch": launch, "priority": priority}}:
                for kernel in entries:
                    if kernel["stream"] == entries[launch]["stream"]:
                        kernel["priority"] = priority
            case {"set": "launch_before", "to": {"launch": launch, "before": before}}:
                moved, place = order.index(entries[launch]), order.index(entries[before])
                order.insert(min(moved, place), order.pop(moved))
            case _:
                return None
    return [kernel | {"at_us": LAUNCH_GAP_US * index} for index, kernel in enumerate(order)]


def fixes(kernels: list[Json]) -> list[Json]:
    command = [WARPFIT, "simulate", "-", "--gpu", GPU, "--json"]
    answer = subprocess.run(command, input=json.dumps({"kernels": kernels}), text=True, capture_output=True)
    return [fix for fix in json.loads(answer.stdout)["fixes"] if fix["kernel"] is None]


def measured_us(kernels: list[Json]) -> float:
    """The median of three runs."""
    with tempfile.TemporaryDirectory() as folder:
        workload, recording = Path(folder, "workload.json"), Path(folder, "recording.json")
        workload.write_text(json.dumps({"kernels": kernels}))
        subprocess.run([WARPFIT, "measure", "--workload", workload, "--save", recording], capture_output=True)
        timed = json.loads(recording.read_text())["workloads"][0]["kernels"]
    runs = zip(*(kernel["runs_us"] for kernel in timed), strict=True)
    return statistics.median(max(end for *_, end in run) for run in runs)


def main() -> None:
    first, count = map(int, sys.argv[3:5])
    for kernels in map(drawn, range(first, first + count)):
        changes = [(fix["edits"], edited(kernels, fix["edits"])) for fix in fixes(kernels)]
        tried = [{"edits": edits, "us": measured_us(changed)} for edits, changed in changes if changed]
        if tried:
            print(json.dumps({"kernels": kernels, "us": measured_us(kernels), "fixes": tried}), flush=True)


main()
