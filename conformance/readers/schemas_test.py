"""Holds the JSON Schemas to the code, and tries them and the programs on good and bad files.

Usage: schemas_test.py WRITE_SCHEMAS CONFORMANCE REPORT
"""

from __future__ import annotations

import json
import os
import struct
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

SYSTEM_PYTHON = "/usr/bin/python3"  # the only one that sees apt's modules

try:
    from jsonschema import Draft7Validator  # type: ignore[import-untyped,unused-ignore]
except ImportError:
    if sys.executable != SYSTEM_PYTHON and os.path.exists(SYSTEM_PYTHON):
        os.execv(SYSTEM_PYTHON, [SYSTEM_PYTHON, "-B", *sys.argv])
    print("this test needs jsonschema: apt-get install python3-jsonschema")
    sys.exit(1 if os.environ.get("CI") else 77)

WRITE_SCHEMAS, CONFORMANCE, REPORT = map(os.path.abspath, sys.argv[1:])
ROOT = Path(__file__).resolve().parents[2]
SCHEMAS = ROOT / "configs/schemas"
NORM = "layer_norm tokens=4 hidden=16"
MODEL = ("--backend=emulated", "--model", ".", "--text", "text")
Json = dict[str, Any]


def load(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def errors(kind: str, document: Json) -> list[str]:
    validator = Draft7Validator(load(SCHEMAS / f"{kind}.schema.json"))
    return [f"{list(error.path)}: {error.message}" for error in validator.iter_errors(document)]


def suite_of(more: Json, **values: object) -> Json:
    group = {"op": "layer_norm", "set": {"tokens": 4, "hidden": 16} | values} | more
    return {"$schema": "suite.schema.json", "format_version": 1, "cases": [group]}


def write_model(folder: Path) -> None:
    """A BERT of one layer in which every size is 4."""
    sizes = ("hidden_size", "intermediate_size", "vocab_size", "max_position_embeddings")
    config = dict.fromkeys((*sizes, "type_vocab_size"), 4)
    config |= {"num_attention_heads": 1, "num_hidden_layers": 1}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n")
    (folder / "text").write_text("word")
    tables = ("word", "position", "token_type")
    shapes = {f"embeddings.{table}_embeddings.weight": [4, 4] for table in tables}
    owners = [f"attention.self.{part}" for part in ("query", "key", "value")]
    owners += ["attention.output.dense", "intermediate.dense", "output.dense"]
    owners += ["attention.output.LayerNorm", "output.LayerNorm"]
    for owner in ("embeddings.LayerNorm", *(f"encoder.layer.0.{name}" for name in owners)):
        shapes[f"{owner}.weight"] = [4] if owner.endswith("Norm") else [4, 4]
        shapes[f"{owner}.bias"] = [4]
    header: Json = {}
    end = 0
    for name, shape in shapes.items():
        begin, end = end, end + 4 * 4 ** len(shape)
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": [begin, end]}
    text = json.dumps(header).encode()
    data = b"".join(struct.pack("<f", index % 7 / 4 - 0.75) for index in range(end // 4))
    (folder / "model.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + data)


class SchemasTest(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def run_program(self, *command: str) -> int:
        return subprocess.run(command, cwd=self.folder, capture_output=True, check=False).returncode

    def agree(self, kind: str, document: Json, valid: bool) -> None:
        """The schema and the program that reads such a file come to one verdict."""
        command = {
            "suite": [CONFORMANCE, "--list", "--suite"],
            "known_failures": [CONFORMANCE, "--backend=emulated", "--case", NORM, "--expect"],
            "results": [REPORT],
            "calibration": [CONFORMANCE, *MODEL, "--load-calibration"],
        }[kind]
        (self.folder / "file.json").write_text(json.dumps(document))
        with self.subTest(document=document):
            self.assertEqual(not errors(kind, document), valid, errors(kind, document))
            self.assertEqual(self.run_program(*command, "file.json"), 0 if valid else 2)

    def test_the_committed_schemas_are_up_to_date(self) -> None:
        self.assertEqual(self.run_program(WRITE_SCHEMAS, "."), 0)
        self.assertEqual(sorted(os.listdir(self.folder)), sorted(os.listdir(SCHEMAS)))
        for fresh in self.folder.iterdir():
            Draft7Validator.check_schema(load(fresh))
            self.assertTrue(
                fresh.read_text() == (SCHEMAS / fresh.name).read_text(),
                f"{fresh.name} is stale; run: cmake --build build --target update_schemas",
            )

    def test_shipped_files_are_valid(self) -> None:
        for kind, folder in (
            ("suite", "configs/suites"),
            ("known_failures", "configs/known_failures"),
            ("results", "reports/baselines"),
        ):
            files = sorted((ROOT / folder).glob("*.json"))
            self.assertTrue(files)
            for file in files:
                document = load(file)
                if kind == "results":  # the validator takes seconds for a thousand cases
                    document["cases"] = document["cases"][:: len(document["cases"]) // 50 + 1]
                self.assertEqual(errors(kind, document), [], file)

    def test_suites(self) -> None:
        for good in (
            suite_of({"tier": "quick", "label": "x"}, type="float16", epsilon="nan"),
            suite_of({"sweep": {"bias, scale": [[True, False]], "type": ["half", "f32"]}}),
            suite_of({"combine": "random", "draws": 1}),
        ):
            self.agree("suite", good, valid=True)
        slips: list[Json] = [
            {"cases": []},
            suite_of({}) | {"format_version": 2},
            suite_of({}) | {"includes": []},
            suite_of({"op": "layernorm"}),
            suite_of({"tier": "small"}),
            suite_of({"draws": 1}),
            suite_of({"combine": "random"}),
            suite_of({}, features=8),
            suite_of({}, tokens=1.5),
            suite_of({}, type="f8"),
            suite_of({}, dull=1),
            suite_of({"sweep": {"bias": True}}),
            suite_of({"sweep": {"bias": []}}),
            suite_of({"sweep": {"bias": [2]}}),
            suite_of({"sweep": {"bias,scales": [[True, True]]}}),
            suite_of({"sweep": {"bias,scale": [True, True]}}),
        ]
        for bad in slips:
            self.agree("suite", bad, valid=False)

    def test_known_failures(self) -> None:
        good = {"case": "gemm m=1 n=1 k=1", "reason": "rounds", "backend": "cuda"}
        bad = [
            good | {"reason": " "},
            good | {"backend": "gpu"},
            good | {"why": ""},
            {"case": NORM},
        ]
        for entry in (good, *bad):
            document = {"$schema": "", "format_version": 1, "known_failures": [entry]}
            self.agree("known_failures", document, valid=entry is good)

    def test_calibrations(self) -> None:
        write_model(self.folder)
        self.assertEqual(self.run_program(CONFORMANCE, *MODEL, "--save-calibration", "out.json"), 0)
        good = load(self.folder / "out.json") | {"$schema": "calibration.schema.json"}
        self.agree("calibration", good, valid=True)
        layer = good["layers"][0]
        slips: list[Json] = [
            {"format_version": 2},
            {"model_fingerprint": "abc"},
            {"tokens": 0},
            {"steps": []},
            {"layers": [layer | {"feature_zero": 128}]},
            {"layers": [layer | {"ranges": {}}]},
            {"layers": [layer | {"ranges": layer["ranges"] | {"gelu": -1}}]},
            {"layers": [layer | {"up": layer["up"] | {"steps": [1, 1, 1, 0]}}]},
            {"layers": [layer | {"up": layer["up"] | {"bias_shifts": [0, 0, 0, "0"]}}]},
        ]
        for bad in slips:
            self.agree("calibration", good | bad, valid=False)

    def test_results(self) -> None:
        flags = ["--backend=emulated", "--case", NORM, "--out", "out.json"]
        self.assertEqual(self.run_program(CONFORMANCE, *flags), 0)
        good = load(self.folder / "out.json") | {"$schema": "results.schema.json"}
        self.agree("results", good, valid=True)
        case = good["cases"][0]
        slips: list[Json] = [
            {"format_version": 99},
            {"machine": {}},
            {"seconds": "long"},
            {"cases": [case | {"state": "fine"}]},
            {"cases": [case | {"runs": [{"passed": 1}]}]},
        ]
        for bad in slips:
            self.agree("results", good | bad, valid=False)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
