"""Made-up results files, which hold every kind of thing that a report shows."""

from __future__ import annotations

import json
import os
import subprocess
from pathlib import Path
from typing import Any

Json = dict[str, Any]

MARKUP = "</script><img src=x onerror=\"document.title='ran'\"> & $& <!-- ]]>"
GPU = {"backend": "cuda", "card": "Test GPU", "driver": "1.2", "card_memory_bytes": 80 << 30}
EMULATOR = {"backend": "emulated", "card": "Test GPU", "implementations_not_run": ["gemm_sm90"]}


def results(program: str, machine: Json, cases: list[Json], **more: Any) -> Json:
    head = {"format_version": 1, "program": program, "suite": "sample", "machine": machine}
    return head | {"reproduce": program + " --case '{id}'", "cases": cases} | more


def call(implementation: str, **found: Any) -> Json:
    output = {"name": "c", "axes": ["n", "m"], "shape": [8, 64], "judged": 512, "exact": 500}
    passed = "wrong" not in found
    return {"implementation": implementation, "passed": passed, "outputs": [output | found]}


def passing_case(index: int) -> Json:
    """Even cases are products and odd ones layer norms; every fourth is in f16."""
    op, family = ("layer_norm", "normalization") if index % 2 else ("gemm", "gemm")
    share = index * 37 % 97 / 100
    return {
        "id": f"{op} m={index} n=8",
        "state": "passed",
        "op": op,
        "family": family,
        "types": "f16>f16" if index % 4 == 0 else "i8>i8",
        "runs": [call("portable", worst_share=share), call("hopper", worst_share=share / 2)],
    }


def wrong_case() -> Json:
    wrong = call(
        "hopper",
        wrong=64,
        worst_share="inf",
        worst=[
            {"index": [7, 63], "expected": 12.25, "got": "nan", "bound": 0.001},
            {"index": [7, 2], "expected": -3.5},
        ],
        histogram=[400, 40, 8, 0, 0, 0, 1, 3, 0, 60],
        map={"rows": 8, "columns": 64, "wrong_share": [0] * 448 + [1] * 64},
    )
    message = "64 of 512 elements are wrong"
    changes = {"id": "gemm m=64 n=8 tail=true", "state": "failed", "message": message}
    return passing_case(2) | changes | {"runs": [wrong, call("portable")]}


def conformance(passing: int = 120) -> Json:
    cases = [passing_case(index) for index in range(passing)]
    skipped = {"id": "gemm m=huge", "state": "skipped", "message": "needs 90 GiB", "runs": []}
    return results("conformance", GPU, [*cases, passing_case(2) | skipped, wrong_case()])


def emulated() -> Json:
    return results("conformance", EMULATOR, [passing_case(0)])


def perf(machine: Json = GPU) -> Json:
    def timed(index: int, microseconds: float, peer: float) -> Json:
        timing = {
            "microseconds": microseconds,
            "operations": 1e10,
            "cache": "warm",
            "ceiling": "i8",
            "ceiling_share": 5 / microseconds,
            "peers": [{"name": "A peer", "microseconds": peer}],
        }
        return passing_case(index) | {"label": "plain", "timing": timing}

    ceilings = [{"name": "copy", "rate": 3e12}, {"name": "i8", "rate": 2e15}]
    return results("perf", machine, [timed(2, 10, 40), timed(6, 20, 20)], ceilings=ceilings)


def model() -> Json:
    layers = [
        {
            "name": f"layer {number}",
            "judged": 1000,
            "mean_cosine": 1 - number / 1000,
            "worst_cosine": 1 - number / 100,
            "relative_error": number / 50,
        }
        for number in range(1, 7)
    ]
    return results("conformance", GPU, [], model={"name": "tiny-bert", "layers": layers})


def with_markup_everywhere() -> Json:
    """Every string but those that must be one of a few words."""

    def spoil(key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: spoil(name, item) for name, item in value.items()}
        if isinstance(value, list):
            return [spoil(key, item) for item in value]
        keep = not isinstance(value, str) or key in ("state", "backend") or value in ("inf", "nan")
        return value if keep else f"{value} {MARKUP}"

    cases: list[Json] = [wrong_case() | {"guess": "\x01\uffff"}, *perf()["cases"]]
    cases[0]["runs"][0]["message"] = "a fault"
    cases[0]["message"] += "\x1b\uffff"
    spoilt: Json = spoil("", perf() | {"cases": cases, "model": model()["model"], "notes": [""]})
    return spoilt


def report(folder: Path, inputs: list[Json], *flags: str) -> subprocess.CompletedProcess[str]:
    """Runs the report program in `folder`, on the inputs written there as 0.json, 1.json, ..."""
    names = [f"{index}.json" for index in range(len(inputs))]
    for name, content in zip(names, inputs, strict=True):
        (folder / name).write_text(json.dumps(content))
    command = [os.environ["CUINFER_REPORT"], *names, *flags]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
