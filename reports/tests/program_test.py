"""Runs the report program as a user would, and reads its JUnit with a real XML parser."""

from __future__ import annotations

import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

import samples


class ProgramTest(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def junit(self, *inputs: samples.Json) -> ElementTree.Element:
        result = samples.report(self.folder, list(inputs), "--junit", "/dev/stdout")
        return ElementTree.fromstring(result.stdout)

    def test_the_exit_code_is_the_worst_verdict_s(self) -> None:
        stopped = samples.emulated() | {"not_run": 3}
        for code, inputs in (
            (0, [samples.emulated(), samples.perf(), samples.model()]),
            (3, [samples.emulated(), stopped]),
            (1, [stopped, samples.conformance(), samples.perf()]),
        ):
            result = samples.report(self.folder, inputs, "--html", f"out/{code}.html")
            self.assertEqual(result.returncode, code, result.stderr)
            self.assertTrue((self.folder / f"out/{code}.html").exists())

    def test_bad_input_is_exit_2_and_leaves_files_alone(self) -> None:
        (self.folder / "old.html").write_text("old")
        good = samples.emulated()
        for inputs, flags, complaint in (
            ([], ["--html", "old.html"], "results is required"),
            ([good], ["absent.json", "--html", "old.html"], "cannot read absent.json"),
            ([good, good | {"format_version": 9}], ["--html", "old.html"], "1.json is in format"),
            ([good], ["--html", "./0.json"], "0.json is an input"),
            ([good], ["--html", "old.html", "--junit", "old.html"], "the same file"),
        ):
            result = samples.report(self.folder, inputs, *flags)
            self.assertEqual(result.returncode, 2)
            self.assertIn(complaint, result.stderr)
            self.assertEqual((self.folder / "old.html").read_text(), "old")

    def test_junit_counts_and_explains(self) -> None:
        checked, emulated = self.junit(samples.conformance(), samples.emulated())
        totals = [checked.get(key) for key in ("tests", "failures", "errors", "skipped")]
        self.assertEqual(totals, ["122", "1", "0", "1"])
        self.assertEqual(len(checked.findall("testcase")), 122)
        details = checked.findtext("testcase/failure", "")
        self.assertIn("[7, 63] expected 12.25, got nan, bound 0.001", details)
        self.assertIn("portable passed", details)
        self.assertIn("conformance --case 'gemm m=64 n=8 tail=true'", details)
        self.assertEqual(emulated.get("name"), "conformance.emulated sample")

    def test_text_stays_text_in_junit(self) -> None:
        (failure,) = self.junit(samples.with_markup_everywhere()).iter("failure")
        message = f"64 of 512 elements are wrong\ufffd\ufffd {samples.MARKUP}"
        self.assertEqual(failure.get("message"), message)


if __name__ == "__main__":
    unittest.main()
