"""What holds for every kind of answer."""

import gc
import pickle
import re
import typing
from pathlib import Path

import pandas
import pytest

import warpfit

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
FATBIN = EXAMPLES / "kernels.fatbin"
COPY = {"copy": "h2d", "bytes": "64M", "pageable": True, "stream": 1}
KERNEL = {"stream": 2, "grid": 132, "block": 128, "block_us": 500}
QUESTIONS = {
    "check": lambda: warpfit.check(gpu="rtx4090", block=512, regs=162),
    "check_unknown": lambda: warpfit.check(gpu="9.0", block=512, cooperative=True),
    "check_all": lambda: warpfit.check_all(FATBIN, gpu=["t4", "h100", "gtx1060"], block=512),
    "sweep": lambda: warpfit.sweep(gpu="a100", regs=40),
    "sweep_in_vain": lambda: warpfit.sweep(gpu="a100", dynamic_smem="200K"),
    "device": lambda: warpfit.device("h100"),
    "devices": lambda: warpfit.devices("hopper"),
    "inspect": lambda: warpfit.inspect(FATBIN),
    "sizes": lambda: warpfit.inspect(FATBIN, sizes=True),
    "loads": lambda: warpfit.loads(FATBIN, gpu=["gtx1060", "h100"], driver=535),
    "explain": lambda: warpfit.explain("too many resources requested for launch"),
    "diff": lambda: warpfit.diff(EXAMPLES / "old-build.log", EXAMPLES / "new-build.log"),
    "budget": lambda: warpfit.budget({"budgets": [{"kernel": "*", "gpus": ["h100"], "max_regs": 8}]}, FATBIN),
    "simulate": lambda: warpfit.simulate(EXAMPLES / "workloads/carveout.toml", blocks=True),
    "copies": lambda: warpfit.simulate(kernels=[COPY, KERNEL], gpu="h100"),
    "overlap": lambda: warpfit.overlap([{"block": 1024, "regs": 64}, {"block": 256, "regs": 32}], gpu="a100"),
    "trace": lambda: warpfit.trace(ROOT / "fixtures/profiles/copies.pt.trace.json.gz", what_if="graphs", gpu="t4"),
    "launches": lambda: warpfit.trace(EXAMPLES / "profiles", launches=True),
    "measure": lambda: warpfit.measure(score=ROOT / "formats/v1/recording.json"),
}
# A command to type keeps its flags, NVIDIA's too. A trial of `measure` is named by the flags that repeat it.
COMMAND_OR_CASE = re.compile(r"(warpfit|nvcc|ncu|nsys) [^`\n]*|^  (blocks by the occupancy API, )?--.*", re.MULTILINE)


@pytest.fixture(scope="module", params=QUESTIONS)
def answer(request):
    return QUESTIONS[request.param]()


def fits(value, hint):
    origin, inner = typing.get_origin(hint), typing.get_args(hint)
    if origin is typing.Literal:
        return value in inner
    if origin is list:
        return isinstance(value, list) and all(fits(item, inner[0]) for item in value)
    if origin is dict:
        return isinstance(value, dict) and all(fits(item, inner[1]) for item in value.values())
    if inner:
        return any(fits(value, member) for member in inner)
    if hint is not typing.Any and issubclass(hint, dict) and isinstance(value, hint):
        assert_is_as_declared(value)
    return hint is typing.Any or isinstance(value, (int | float) if hint is float else hint)


def assert_is_as_declared(record):
    hints = {name: hint for name, hint in typing.get_type_hints(type(record)).items() if not name.startswith("_")}
    assert record.keys() <= {name.removesuffix("_") for name in hints}
    assert [name for name, hint in hints.items() if not fits(getattr(record, name), hint)] == []


def test_every_value_has_its_declared_type(answer):
    assert_is_as_declared(answer)


def test_it_is_shown_and_tabulated(answer):
    assert not pandas.DataFrame(answer.records()).empty
    assert "<style" in answer._repr_html_()
    assert repr(answer) == answer.render().rstrip()


def test_a_pickle_keeps_all_of_it(answer):
    copy = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(answer))))
    assert (type(copy), copy, copy.outcome) == (type(answer), answer, answer.outcome)
    assert copy._repr_html_() == answer._repr_html_()
    assert all(copy.render(format) == answer.render(format) for format in ("text", "json", "csv", "markdown", "html"))
    assert_is_as_declared(copy)


def test_it_names_keywords_and_no_flags(answer):
    assert re.findall(r"(?<![\w-])--[a-z][a-z-]+", COMMAND_OR_CASE.sub("", repr(answer))) == []


def test_the_command_keeps_its_flags_inside_the_package(capfd):
    assert warpfit._native.run(["warpfit", "check", "--gpu", "h100", "--block", "32"]) == 0
    assert "(--regs)" in capfd.readouterr().out
    assert "(regs=)" in repr(warpfit.check(gpu="h100", block=32))


def test_records_are_dictionaries_too():
    result = warpfit.check(gpu="h100", block=256, regs=64)
    assert result.limits[0]["blocks"] == result.limits[0].blocks
    assert result.verdict.is_ == result["verdict"]["is"] == "yes"
    assert [entry.copy for entry in QUESTIONS["copies"]().kernels] == ["h2d", None]
    assert not hasattr(result, "block_per_sm")


@pytest.mark.parametrize("is_on", [False, True])
def test_an_answer_leaves_the_garbage_collector_as_it_was(is_on):
    (gc.enable if is_on else gc.disable)()
    warpfit.check(gpu="h100", block=256)
    assert gc.isenabled() == is_on
