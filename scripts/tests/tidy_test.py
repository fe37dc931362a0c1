"""How tidy.py groups a build's files, with a stand-in for clang-tidy."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from stand_ins import PROJECT, write_files

# Logs each unit's sources and flags. clash.cpp compiles only alone, and bad.cpp has a finding.
CLANG_TIDY = r"""#!/bin/bash
unit=${*: -1}
echo $(grep -o '[a-z]*\.[cpu]*"' "$unit" | tr -d '"') >>units
cat "${unit%/*}/compile_commands.json" >>flags
if grep -q clash.cpp "$unit" && (($(wc -l <"$unit") > 1)); then
  echo "$PWD/lib/clash.cpp:1:1: error: redefinition of 'x' [clang-diagnostic-error]"
  exit 1
fi
! grep -q bad.cpp "$unit"
"""


class TidyTest(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.root = Path(folder.name).resolve()

    def tidy(self, names: str, compiled: dict[str, str]) -> subprocess.CompletedProcess[str]:
        """`compiled` gives the command of each file that the build compiles."""
        entries = [
            {"directory": "/", "file": str(path), "command": f"{command} -o x.o -c {path}"}
            for path, command in ((self.root / name, text) for name, text in compiled.items())
        ]
        files = {f"lib/{name}": "" for name in names.split()}
        write_files(self.root, files | {"bin/clang-tidy-19": CLANG_TIDY})
        write_files(self.root, {"build/compile_commands.json": json.dumps(entries)})
        return subprocess.run(
            [sys.executable, PROJECT / "scripts/tidy.py", "--jobs=1", "build", *files],
            cwd=self.root,
            env={"PATH": f"{self.root}/bin:{os.environ['PATH']}"},
            capture_output=True,
            text=True,
            check=False,
        )

    def units(self) -> set[str]:
        return set((self.root / "units").read_text().splitlines())

    def test_groups_files_that_compile_alike_and_leaves_out_nvcc_s(self) -> None:
        write_files(self.root, {"build/unity.cxx": f'#include "{self.root}/lib/kernel.cu"\n'})
        result = self.tidy(
            "a.cpp b.cpp kernel.cu hopper_sm90.cu",
            {
                "lib/kernel.cu": "nvcc",
                "lib/hopper_sm90.cu": "nvcc",
                "build/unity.cxx": "c++ -DEMULATED",
                "lib/a.cpp": "c++ -DPLAIN -Werror -include /build/cmake_pch.hxx",
                "lib/b.cpp": "c++ -DPLAIN",
            },
        )
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        self.assertEqual(self.units(), {"a.cpp b.cpp", "kernel.cu"})
        self.assertIn("left to nvcc's warnings: lib/hopper_sm90.cu", result.stdout)
        self.assertIn("-DEMULATED", (self.root / "flags").read_text())
        self.assertNotIn("-include", (self.root / "flags").read_text())

    def test_fails_on_a_portable_kernel_that_it_cannot_reach(self) -> None:
        result = self.tidy("a.cpp kernel.cu", {"lib/a.cpp": "c++", "lib/kernel.cu": "nvcc"})
        self.assertEqual(result.returncode, 1, result.stdout + result.stderr)
        self.assertIn("no target compiles lib/kernel.cu for the host", result.stdout)

    def test_splits_a_group_that_clashes_and_still_reports_its_findings(self) -> None:
        for other, code in (("b.cpp", 0), ("bad.cpp", 1)):
            names = f"a.cpp clash.cpp {other}"
            result = self.tidy(names, {f"lib/{name}": "c++" for name in names.split()})
            self.assertEqual(result.returncode, code, result.stdout + result.stderr)
            self.assertLess({f"a.cpp {other}", "clash.cpp"}, self.units())

    def test_a_file_that_nothing_compiles_is_an_error(self) -> None:
        result = self.tidy("a.cpp stray.cpp", {"lib/a.cpp": "c++"})
        self.assertEqual(result.returncode, 1)
        self.assertIn("no target compiles lib/stray.cpp", result.stdout)


if __name__ == "__main__":
    unittest.main()
