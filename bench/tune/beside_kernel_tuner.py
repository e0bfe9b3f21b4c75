"""Times `warpfit tune` beside Kernel Tuner, with both checking results.

It needs a GPU, nvcc, CuPy, cuda-python and kernel_tuner.

    python bench/tune/beside_kernel_tuner.py WARPFIT [TIMES.csv]

TIMES.csv gets the time of every setting of the tiled kernel, by which both tools are judged.
"""

import csv
import itertools
import json
import math
import multiprocessing
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import cupy
import kernel_tuner
import numpy

HERE = Path(__file__).parent
BLOCKS = [32, 64, 96, 128, 192, 256, 384, 512, 640, 768, 1024]
SIZE = 1024
MACROS = {"BX": [8, 16, 32], "BY": [4, 8, 16, 32], "TN": [1, 2, 4, 8], "TM": [1, 2, 4, 8], "BK": [8, 16, 32]}
# Nearly all other settings need too many registers to launch, and Kernel Tuner would stop at the first of them.
# Its version 1.5.0 takes `<` in such a product for `<=`.
FITS = "BX * BY * TN * TM <= 16384"
STRATEGIES = ["genetic_algorithm", "bayes_opt", "pso", "simulated_annealing", "greedy_ils"]
STRATEGY_SECONDS = 10
BUDGETS = ["1", "1.5", "2", "60"]
REPEATS = 7
NEAR = 1.02

Setting = tuple[int, ...]
FORK = multiprocessing.get_context("fork")


class Found(BaseException):
    """Ends a search of Kernel Tuner's."""


def alone(work: Callable[..., Any], *arguments: Any) -> Any:
    """Runs in a new process, which has its imports already but must start CUDA, as warpfit must."""
    with ProcessPoolExecutor(1, FORK) as process:
        return process.submit(work, *arguments).result()


def warpfit(*arguments: str | Path) -> tuple[float, dict[str, Any]]:
    """The seconds of the whole process, and its answer for the first kernel."""
    start = time.perf_counter()
    done = subprocess.run([sys.argv[1], "tune", "--json", *arguments], capture_output=True, check=True)
    return time.perf_counter() - start, json.loads(done.stdout)["kernels"][0]


def captured(kernel: str, folder: Path) -> tuple[Path, Path]:
    program, capture = folder / kernel, folder / f"{kernel}.capture"
    subprocess.run(["nvcc", "-O3", "-arch=native", HERE / f"{kernel}.cu", "-o", program], check=True)
    warpfit("--kernel", kernel, "--budget", "0.1", "--save", capture, "--", program)
    return program, capture


def compare_blocks(folder: Path) -> None:
    program, capture = captured("axpy", folder)
    x, y = numpy.random.default_rng(0).random((2, 1 << 26), dtype=numpy.float32)
    arguments, answer = [y, x, numpy.int32(x.size)], [y + 2 * x, None, None]
    source, blocks = (HERE / "axpy.cu").read_text(), {"block_size_x": BLOCKS}
    start = time.perf_counter()
    kernel_tuner.tune_kernel("axpy", source, x.size, arguments, blocks, answer=answer, lang="nvcuda", quiet=True)
    theirs = time.perf_counter() - start
    print(f"Kernel Tuner: {len(BLOCKS)} blocks in {theirs:.2f} s, without starting Python and making the arrays")
    for way, what in [("from a capture", [capture]), ("with the program's run", ["--kernel", "axpy", "--", program])]:
        seconds, kernel = warpfit(*what)
        assert {trial["block"][0] for trial in kernel["trials"]} >= set(BLOCKS)
        print(
            f"warpfit {way}: {len(kernel['trials'])} variants in {seconds:.2f} s, {theirs / seconds:.1f} times as fast"
        )


def cubin(setting: Setting) -> bytes | None:
    flags = tuple(f"-D{name}={value}" for name, value in zip(MACROS, setting, strict=True))
    try:
        return bytes(cupy.cuda.compiler.compile_using_nvrtc((HERE / "gemm.cu").read_text(), flags)[0])
    except cupy.cuda.compiler.CompileException:
        return None


def time_every_setting() -> dict[Setting, float]:
    """Microseconds, for those that compile and launch."""
    settings, times = list(itertools.product(*MACROS.values())), {}
    with ProcessPoolExecutor(mp_context=FORK) as pool:
        codes = list(pool.map(cubin, settings))
    matrices = tuple(cupy.random.random((SIZE, SIZE), dtype=cupy.float32) for _ in range(3))
    for setting, code in zip(settings, codes, strict=True):
        if code is None:
            continue
        module, (bx, by, tn, tm, _) = cupy.cuda.function.Module(), setting
        module.load(code)
        events = [cupy.cuda.Event() for _ in range(6)]
        try:
            for event in events:
                module.get_function("gemm")((SIZE // (bx * tn), SIZE // (by * tm)), (bx, by), matrices)
                event.record()
        except cupy.cuda.driver.CUDADriverError:
            continue
        events[-1].synchronize()
        times[setting] = 1000 * statistics.median(
            cupy.cuda.get_elapsed_time(*pair) for pair in itertools.pairwise(events)
        )
    return times


def search(strategy: str, near: set[Setting]) -> float:
    """The seconds until Kernel Tuner has first tried one of the `near` settings."""

    def stop_if_near(result: dict[str, Any]) -> int:
        if tuple(result[name] for name in MACROS) in near:
            raise Found
        return 0

    warnings.simplefilter("ignore")
    # NVRTC must not find what an earlier search compiled.
    os.environ["CUDA_CACHE_DISABLE"] = "1"
    numpy.random.seed()
    a, b = numpy.random.default_rng(0).random((2, SIZE, SIZE), dtype=numpy.float32)
    answer, start = [a @ b, None, None], time.perf_counter()
    try:
        kernel_tuner.tune_kernel(
            "gemm",
            (HERE / "gemm.cu").read_text(),
            (SIZE, SIZE),
            [numpy.zeros_like(a), a, b],
            MACROS,
            block_size_names=["BX", "BY"],
            grid_div_x=["BX", "TN"],
            grid_div_y=["BY", "TM"],
            restrictions=[FITS],
            answer=answer,
            atol=1e-2,
            lang="nvcuda",
            quiet=True,
            metrics={"near": stop_if_near},
            strategy=strategy,
            strategy_options={"time_limit": STRATEGY_SECONDS, "max_fevals": 500},
        )
    except Found:
        return time.perf_counter() - start
    return math.inf


def tuned(capture: Path, budget: str, seed: int) -> tuple[float, Setting | None]:
    """The seconds that warpfit took, and its answer. Another order of the macros gives its search another start."""
    names = random.Random(seed).sample(list(MACROS), len(MACROS))
    flags = [f"--try={name}={','.join(map(str, MACROS[name]))}" for name in names]
    flags += ["--block", "BX,BY", "--grid", f"{SIZE}/(BX*TN),{SIZE}/(BY*TM)"]
    seconds, kernel = warpfit(capture, "--budget", budget, "--source", HERE / "gemm.cu", *flags)
    return seconds, tuple(int(kernel["best"]["macros"][name]) for name in MACROS) if kernel["best"] else None


def summary(seconds: list[float]) -> str:
    return f"{statistics.median(seconds):.2f} s (the median of {', '.join(f'{one:.1f}' for one in sorted(seconds))})"


def compare_macros(folder: Path) -> None:
    _, capture = captured("gemm", folder)
    times = alone(time_every_setting)
    best = min(times.values())
    print(f"{len(times)} settings run, and the fastest takes {best:.0f} µs")
    for path in sys.argv[2:]:
        with open(path, "w", newline="") as file:
            rows = [[*setting, f"{us:.1f}"] for setting, us in times.items()]
            csv.writer(file, lineterminator="\n").writerows([[*MACROS, "us"], *rows])
    near = {setting for setting, us in times.items() if us <= NEAR * best}
    for budget in BUDGETS:
        runs = [tuned(capture, budget, seed) for seed in range(REPEATS)]
        hits, seconds = sum(setting in near for _, setting in runs), [seconds for seconds, _ in runs]
        print(f"warpfit --budget {budget}: {hits} of {REPEATS} answers within 2%, after {summary(seconds)}")
    for strategy in STRATEGIES:
        seconds = [alone(search, strategy, near) for _ in range(REPEATS)]
        print(f"Kernel Tuner, {strategy}: first within 2% after {summary(seconds)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        alone(compare_blocks, Path(temporary))
        compare_macros(Path(temporary))
