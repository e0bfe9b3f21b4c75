"""Times the same questions through the command, Python and the page, on small inputs, usual ones and ten times those.

    cargo build --release && pip install . && scripts/web --build-only
    python3 bench/interfaces.py libcusparse.so.12

Each figure is the wall time until the answer is text, and the least of three runs unless one takes over 5 s. Python's
import and the page's loading are left out, and have a row of their own. The page needs Chromium on PATH.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from inspect_binaries import ROOT
from tenfold import build_log, workload, written
from trace_speed import write_trace

import warpfit

RUNS = 3
LONG_S = 5
ERROR = "out of resource: shared memory, Required: 81920, Hardware limit: 65536"


class Job(NamedTuple):
    name: str
    arguments: list[str]
    call: Callable[[], object]
    # A link's state, and the files to open after it.
    page: list[str] | None = None


def from_numbers() -> Iterator[Job]:
    launch, link = ["--gpu=a100", "--regs=72", "--block=384", "--grid=500"], "gpu=a100&regs=72&block=384&grid=500"
    yield Job(
        "`check`, from numbers",
        ["check", *launch],
        lambda: warpfit.check(gpu="a100", regs=72, block=384, grid=500),
        [f"view=check&{link}"],
    )
    yield Job(
        "`sweep`, from numbers", ["sweep", *launch], lambda: warpfit.sweep(gpu="a100", regs=72, block=384, grid=500)
    )
    yield Job("`explain`", ["explain", ERROR], lambda: warpfit.explain(ERROR), [f"view=files&gpu=h100&paste={ERROR}"])
    yield Job(
        "`overlap`",
        ["overlap", "--gpu=h100", "block=128,regs=32", "block=256,regs=96"],
        lambda: warpfit.overlap([{"block": 128, "regs": 32}, {"block": 256, "regs": 96}], gpu="h100"),
    )


def of_code(what: str, file: str) -> Iterator[Job]:
    yield Job(
        f"`inspect`, {what}",
        ["inspect", "--gpu=h100", file],
        lambda: warpfit.inspect(file, gpu="h100"),
        ["view=files&gpu=h100", file],
    )
    yield Job(
        f"`check`, {what}",
        ["check", "--gpu=h100", "--block=64", file],
        lambda: warpfit.check_all(file, gpu="h100", block=64),
    )
    yield Job(f"`loads`, {what}", ["loads", "--gpu=t4,h100", file], lambda: warpfit.loads(file, gpu=["t4", "h100"]))
    yield Job(f"`diff`, {what}", ["diff", file, file], lambda: warpfit.diff(file, file))


def of_workload(what: str, file: str) -> Job:
    return Job(f"`simulate`, {what}", ["simulate", file], lambda: warpfit.simulate(file), ["view=files&gpu=h100", file])


def of_profile(what: str, file: str) -> Job:
    return Job(f"`trace`, {what}", ["trace", file], lambda: warpfit.trace(file), ["view=files&gpu=h100", file])


def jobs(library: Path, folder: Path) -> Iterator[Job]:
    yield from from_numbers()
    yield from of_code("5 kernels", str(ROOT / "examples/kernels.fatbin"))
    yield from of_code(library.name, str(library.resolve()))
    yield from of_code("a log of 600,000 kernels", written(folder / "build.log", build_log(600_000)))
    for kernels in (10, 1000, 10_000):
        yield of_workload(f"{kernels:,} kernels", written(folder / "work.toml", workload(kernels)))
    yield of_profile("one step", str(ROOT / "examples/profiles/streams.pt.trace.json.gz"))
    for megabytes in (26, 260):
        write_trace(folder / "trace.json", megabytes, 1)
        yield of_profile(f"{megabytes} MB", str(folder / "trace.json"))


def least(seconds_of_a_run: Callable[[], float]) -> str:
    first = seconds_of_a_run()
    again = [seconds_of_a_run() for _ in range(RUNS - 1 if first < LONG_S else 0)]
    return f"{1000 * min([first, *again]):,.1f}"


def timed(work: Callable[[], object]) -> str:
    def seconds() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return least(seconds)


def answer(command: list[str]) -> None:
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if done.returncode > 1:
        sys.exit(done.stderr)


def in_page(arguments: list[str]) -> str:
    command = ["node", "--import", "tsx", "tools/time.ts", shutil.which("chromium") or "chromium", *arguments]
    return least(lambda: float(subprocess.check_output(command, cwd=ROOT / "crates/warpfit-web")))


def row(job: Job, command: str) -> list[str]:
    by_command = timed(lambda: answer([command, *job.arguments]))
    return [job.name, by_command, timed(lambda: str(job.call())), in_page(job.page) if job.page else ""]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("library", type=Path)
    parser.add_argument("--warpfit", default=str(ROOT / "target/release/warpfit"))
    args = parser.parse_args()

    print("| Question | Command, ms | Python, ms | Page, ms |\n|---|--:|--:|--:|")
    starts = [[args.warpfit, "--version"], [sys.executable, "-c", "import warpfit"]]
    by_command, by_python = timed(lambda: answer(starts[0])), timed(lambda: answer(starts[1]))
    print(f"| Starting | {by_command} | {by_python} | {in_page([])} |")
    with tempfile.TemporaryDirectory() as folder:
        for job in jobs(args.library, Path(folder)):
            print(f"| {' | '.join(row(job, args.warpfit))} |", flush=True)


if __name__ == "__main__":
    main()
