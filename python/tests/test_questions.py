import json
import subprocess
import sys
from pathlib import Path

import pandas
import pytest

import warpfit

EXAMPLES = Path(__file__).parents[2] / "examples"
FATBIN = EXAMPLES / "kernels.fatbin"
PAIR = [
    {"name": "a", "stream": 1, "grid": 132, "block": 128, "regs": 32, "block_us": 500},
    {"name": "b", "stream": 2, "grid": 132, "block": 128, "regs": 32, "dynamic_smem": "48K", "block_us": 500},
]


def command(*args):
    return subprocess.run([Path(sys.executable).with_name("warpfit"), *map(str, args)], capture_output=True, text=True)


def test_a_check_from_numbers():
    # 64 registers for each of 256 threads are a quarter of 65,536.
    result = warpfit.check(gpu="h100", block=(16, 16), regs=64, grid=1056)
    assert (result.launches, result.blocks_per_sm, result.limited_by, result.waves) == (True, 4, ["registers"], 2.0)
    assert repr(result).startswith("Will launch on H100")


def test_a_fault_comes_with_fixes():
    result = warpfit.check(FATBIN.read_bytes(), kernel="matmul", gpu="rtx4090", block=512)
    assert (result.outcome, result.faults[0].cuda_error) == ("finding", "cudaErrorLaunchOutOfResources")
    assert "__launch_bounds__(512, 1)" in result.faults[0].fixes[1].code


def test_the_installed_command_gives_the_same_answer():
    done = command("check", FATBIN, "--kernel", "matmul", "--gpu", "t4", "--block", 512, "--json")
    assert done.returncode == 1
    assert json.loads(done.stdout)["results"] == [warpfit.check(FATBIN, kernel="matmul", gpu="t4", block=512).to_dict()]


def test_the_other_questions():
    assert warpfit.sweep(gpu="h100", block=256, blocks=2, opt_in=True).budgets[0].dynamic_smem == 114 * 1024 - 1024
    assert warpfit.check(gpu=warpfit.device("a100", sms=14), block=1024, regs=32).resident_blocks == 28
    assert [kernel.regs for kernel in warpfit.inspect(FATBIN, gpu="h100", kernel="matmul").kernels] == [168]
    change = warpfit.diff(EXAMPLES / "old-build.log", EXAMPLES / "new-build.log").regressions[0].changes[0]
    assert (change.old, change.new) == (4, 2)
    assert warpfit.simulate({"gpu": "h100", "kernels": PAIR}).kernels[1].waits[0].reason == "smem_config"
    assert all(launch.blocks_per_sm for launch in warpfit.trace(EXAMPLES / "profiles", launches=True).launches)


def test_a_batch_agrees_with_single_checks():
    candidates = [
        {"block": 32 * warps, "regs": regs, "dynamic_smem": kib * 1024}
        for warps in (4, 8, 16)
        for regs in (32, 128, 255)
        for kib in (0, 64, 65)
    ]
    batch = warpfit.check_batch(candidates, gpu="t4", opt_in=True)
    single = [warpfit.check(gpu="t4", opt_in=True, **candidate) for candidate in candidates]
    assert batch.blocks_per_sm == [result.blocks_per_sm for result in single]
    # A T4's block has at most 64 KiB and 65,536 registers.
    fits = [each for each in candidates if each["dynamic_smem"] <= 65_536 and each["block"] * each["regs"] <= 65_536]
    assert batch.launchable() == fits
    assert list(pandas.DataFrame(batch.records())["launches"]) == [result.launches for result in single]


@pytest.mark.parametrize(
    ("call", "error", "phrase"),
    [
        (lambda: warpfit.check(gpu="h1000", block=32), ValueError, "did you mean"),
        (lambda: warpfit.check(gpu="h100", block=-1), ValueError, "block: "),
        (lambda: warpfit.check(gpu="h100", block=32, reg=9), TypeError, "reg: "),
        (lambda: warpfit.check(gpu="h100", block=32, dynamic_smem="lots"), ValueError, "not a size"),
        (lambda: warpfit.check(gpu=9.0, block=32), TypeError, "not float"),
        (lambda: warpfit.check(FATBIN, gpu="h100", block=32), ValueError, "check_all"),
        (lambda: warpfit.check(object(), gpu="h100", block=32), TypeError, "compiled kernel"),
        (lambda: warpfit.inspect("missing.so"), FileNotFoundError, "missing.so"),
        (lambda: warpfit.check_batch([{"block": 32}, {"blok": 32}], gpu="t4"), TypeError, "candidate 1: blok"),
        (lambda: warpfit.simulate(kernels=[{"blok": 1}], gpu="t4"), ValueError, "blok"),
        (lambda: warpfit.simulate(kernels=PAIR, gpu="t4", perfetto=True), TypeError, "path of a file"),
        (lambda: warpfit.inspect(FATBIN, line=True), TypeError, "line: "),
        (lambda: warpfit.check(gpu="h100", block=32, driver="new"), ValueError, "driver: "),
        (lambda: warpfit.loads(), TypeError, "targets="),
        (lambda: warpfit.overlap(PAIR[:1], gpu="t4"), ValueError, "not 1"),
        (lambda: warpfit.trace(EXAMPLES / "profiles", what_if="magic"), ValueError, "what_if: "),
        (lambda: warpfit.trace(object()), TypeError, "neither a path"),
        (lambda: warpfit.measure(gpu="h100"), ValueError, "installed GPU"),
        (lambda: warpfit.measure(regs=32), ValueError, "block=256"),
        (lambda: warpfit.measure(score="card.json", seed=1), TypeError, "measures nothing"),
    ],
)
def test_bad_input_raises_an_ordinary_exception(call, error, phrase):
    with pytest.raises(error, match=phrase):
        call()


def test_what_could_not_be_read_is_a_warning():
    with pytest.warns(RuntimeWarning, match="missing.so"):
        assert warpfit.inspect([FATBIN, "missing.so"]).outcome == "incomplete"


@pytest.mark.skipif(sys.platform == "win32", reason="needs a named pipe")
def test_other_threads_run_while_warpfit_works(tmp_path):
    # Were the GIL held, the writer could never run and the subprocess would time out.
    script = f"""
import os, threading, time, warpfit
os.mkfifo(pipe := {str(tmp_path / "gpu")!r})
threading.Thread(target=lambda: (time.sleep(0.2), open(pipe, "w").write("cc = 8.6"))).start()
print(warpfit.device(pipe).cc)
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60).stdout == "8.6\n"


def test_a_number_that_reads_two_ways_is_refused():
    with pytest.raises(ValueError, match="write `64000` or `64`"):
        warpfit.sweep(gpu="h100", regs=32, dynamic_smem="64.000")
    with pytest.raises(ValueError, match="write `262144` or `262x144`"):
        warpfit.check_batch([{"block": 32, "grid": "262,144"}], gpu="gtx480")
    with pytest.raises(ValueError, match=r"write `12\.0` or `1\.2`"):
        warpfit.check(gpu="12", block=32)


def test_without_a_block_the_answer_says_which_blocks_launch():
    # A block has 65,536 registers, which is 512 threads of 128 each.
    assert warpfit.check(gpu="h100", regs=128).launches_if == "a block has at most 512 threads"
