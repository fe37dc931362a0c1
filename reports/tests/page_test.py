"""Uses the HTML report in a real browser. Exits with 77, a skip, if there is none outside CI."""

from __future__ import annotations

import os
import sys
import tempfile
import unittest
from pathlib import Path

import samples
from browser import Browser, find_browser

PROGRAM = find_browser()


class PageTest(unittest.TestCase):
    page: Browser

    @classmethod
    def setUpClass(cls) -> None:
        assert PROGRAM, "no Chromium or Chrome starts here; install one or set CUINFER_BROWSER"
        cls.page = Browser(PROGRAM)
        cls.addClassCleanup(cls.page.close)

    def tearDown(self) -> None:
        problems, self.page.problems = self.page.problems, []
        self.assertEqual(problems, [])

    def show(self, *inputs: samples.Json) -> None:
        # Not under /tmp, which a browser in a snap cannot read.
        with tempfile.TemporaryDirectory(dir=Path.cwd()) as folder:
            samples.report(Path(folder), list(inputs), "--html", "report.html")
            self.page.open((Path(folder) / "report.html").as_uri())

    def listed(self) -> list[str]:
        return self.page.texts("#cases .case > summary .id")

    def tally(self) -> str:
        return self.page.texts("#cases [role=status]")[0]

    def search(self, text: str) -> list[str]:
        self.page.each("input[name=search]", "node => node.select()")
        self.page.type(text)
        return self.listed()

    def test_the_worst_verdict_and_its_machine_come_first(self) -> None:
        self.show(samples.emulated(), samples.conformance())
        self.assertEqual(self.page.texts("main h2")[0], "Failed on Test GPU")
        self.assertIn("122 cases: 120 passed, 1 failed, 1 skipped", self.page.texts(".counts"))
        self.assertIn("80.0 GiB", self.page.texts("aside")[0])

    def test_an_emulated_pass_is_not_a_gpu_pass(self) -> None:
        self.show(samples.emulated())
        (text,) = self.page.texts("main")
        self.assertIn("Passed on the CPU emulator, not on a GPU", text)
        self.assertIn("could not run here: gemm_sm90", text)
        self.assertNotIn("Test GPU", text)
        self.assertEqual(self.page.texts(".good"), [])

    def test_search(self) -> None:
        self.show(samples.conformance())
        self.page.type("/M=11")
        self.assertEqual(self.listed(), ["layer_norm m=11 n=8"])
        self.assertEqual(self.search("needs gib"), ["gemm m=huge"])
        self.search("gemm -f16 passed")
        self.assertEqual(self.tally(), "30 of 122 cases")
        self.assertEqual(self.search("("), [])
        self.page.click("#cases .tally button")
        self.assertEqual(self.tally(), "122 cases")

    def test_filters_and_order(self) -> None:
        self.show(samples.conformance(), samples.perf())
        self.assertEqual(self.listed()[:2], ["gemm m=64 n=8 tail=true", "gemm m=huge"])
        self.page.choose("order", "share")
        self.assertEqual(self.listed()[1], "gemm m=76 n=8")
        self.page.choose("op", "gemm")
        self.assertEqual(self.tally(), "64 of 124 cases")
        self.page.choose("types", "i8>i8")
        self.assertEqual(self.tally(), "34 of 124 cases")
        self.page.choose("state", "skipped")
        self.assertEqual(self.listed(), ["gemm m=huge"])
        self.page.choose("state", "")
        self.page.choose("run", "1")
        self.page.choose("order", "time")
        self.assertEqual(self.listed(), ["gemm m=6 n=8", "gemm m=2 n=8"])

    def test_a_matrix_cell_lists_its_cases(self) -> None:
        self.show(samples.conformance())
        self.assertEqual(self.page.texts(".matrix .cell"), ["✕ 1 of 32", "✓ 30", "✓ 60"])
        self.page.click(".matrix .cell.bad")
        self.assertEqual(self.tally(), "32 of 122 cases")

    def test_a_refused_type_is_not_shown_as_a_type_that_passed(self) -> None:
        refused = samples.passing_case(2) | {"types": "f64>f64", "runs": [{"passed": True}]}
        self.show(samples.results("conformance", samples.GPU, [samples.passing_case(2), refused]))
        columns = self.page.texts(".matrix thead th")
        self.assertEqual(columns, ["gemm", "i8\xa0→ i8", "refused or empty"])
        self.page.click(".matrix td:last-child .cell")
        self.assertEqual(self.tally(), "1 of 2 cases")

    def test_margins_show_the_worst_of_each_op_or_implementation(self) -> None:
        self.show(samples.conformance())
        self.assertEqual(self.page.texts("#margins td button")[0], "∞")
        self.page.click("#margins input")
        self.assertEqual(self.page.texts("#margins td button")[:2], ["96%", "∞"])
        self.assertEqual(len(self.page.texts("#margins .strip i.bad")), 1)

    def test_a_fault_that_implementations_share_is_told_once(self) -> None:
        case = samples.wrong_case()
        wrong = case["runs"][0] | {"message": "c: 64 wrong\n  [n=7, m=63] expected 12.25"}
        case["runs"][:1] = [wrong, wrong | {"implementation": "twin"}]
        self.show(samples.results("conformance", samples.GPU, [case]))
        self.assertEqual(self.page.texts(".faults b"), ["c: 64 wrong", "passed on"])
        self.assertEqual(self.page.texts(".faults code"), ["hopper, twin", "portable"])
        self.assertEqual(len(self.page.texts("canvas")), 1)
        self.assertEqual(self.page.texts("#cases .reason"), ["hopper: c: 64 wrong"])
        self.page.click(".faults summary")
        self.assertEqual(self.page.texts(".faults pre"), [case["message"]])

    def test_a_failure_shows_elements_histogram_and_map(self) -> None:
        self.show(samples.conformance())
        cells = self.page.texts("#failures .panels td")
        self.assertEqual(cells[:3] + cells[5:8], ["[7, 63]", "12.25", "NaN", "[7, 2]", "−3.5", "0"])
        self.assertEqual("".join(self.page.texts("#failures .columns .number")), "4004081360")
        is_red = "y => node.getContext('2d').getImageData(5, y, 1, 1).data[0] > 200"
        rows = self.page.each("#failures canvas", f"node => [0, 6, 7].map({is_red})")
        self.assertEqual(rows, [[False, False, True]])

    def test_the_copy_button_copies_a_case_s_command(self) -> None:
        self.show(samples.conformance())
        self.search("m=17")
        self.page.click("#cases .case summary")
        self.page.click("#cases .copy")
        self.page.click("input[name=search]")
        self.page.send("Input.dispatchKeyEvent", type="keyDown", commands=["selectAll", "paste"])
        pasted = self.page.each("input[name=search]", "node => node.value")
        self.assertEqual(pasted, ["conformance --case 'layer_norm m=17 n=8'"])

    def test_timings_show_peers_ceilings_and_means(self) -> None:
        self.show(samples.perf())
        self.assertEqual(self.page.texts(".tiles .figure"), ["3.00 TB/s", "2,000 TOP/s"])
        self.assertEqual(self.page.texts(".speedup b"), ["2.00×"])
        self.assertEqual(self.page.texts(".ratios"), ["4.00×", "1.00×"])
        ours, peer, *_ = self.page.each(".bars i", "node => node.offsetWidth")
        ceiling, _ = self.page.each(".bars .ceiling", "node => node.offsetLeft")
        self.assertAlmostEqual(ours / peer, 4, delta=0.15)
        self.assertAlmostEqual(ours / ceiling, 0.5, delta=0.01)

    def test_cpu_timings_say_so(self) -> None:
        self.show(samples.perf({"backend": "cpu"}))
        self.assertIn("times of the CPU reference", self.page.texts("#timing")[0])
        self.assertEqual(self.page.texts(".matrix"), [])  # nothing was checked

    def test_a_model_shows_agreement_and_drift(self) -> None:
        self.show(samples.model())
        self.assertEqual(self.page.texts("#model td .pill"), ["agrees"] * 6)
        self.assertIn("6, error: 12%", self.page.texts("#model circle"))
        self.assertIn("12%drift from fp32", self.page.texts(".key-figures p"))
        heights = self.page.each("#model circle", "node => node.cy.baseVal.value")[:6]
        self.assertEqual(heights, sorted(set(heights), reverse=True))

    def test_text_stays_text(self) -> None:
        self.show(samples.with_markup_everywhere())
        self.page.click("#timing .timed summary")
        self.assertEqual(self.page.texts("img"), [])
        self.assertIn(samples.MARKUP, self.page.evaluate("document.title"))
        command = f"perf --case 'gemm m=64 n=8 tail=true {samples.MARKUP}' {samples.MARKUP}"
        self.assertEqual(self.page.texts("#failures .command code"), [command])

    def test_an_empty_run_is_not_a_pass(self) -> None:
        self.show(samples.results("conformance", samples.GPU, []))
        self.assertEqual(self.page.texts("main h2"), ["No case ran on Test GPU"])

    def test_follows_the_system_s_theme_and_the_button(self) -> None:
        background = "getComputedStyle(document.body).backgroundColor"
        self.show(samples.emulated())
        self.page.prefer("light")
        light = self.page.evaluate(background)
        self.page.prefer("dark")
        self.assertNotEqual(self.page.evaluate(background), light)
        self.page.click("button.theme")
        self.assertEqual(self.page.evaluate(background), light)

    def test_fits_a_phone(self) -> None:
        self.page.resize(390, 800)
        self.addCleanup(self.page.resize, 1280, 900)
        self.show(samples.conformance(), samples.perf(), samples.model())
        self.assertLessEqual(self.page.evaluate("document.documentElement.scrollWidth"), 390)

    def test_is_quick_at_20000_cases(self) -> None:
        self.page.send("Performance.enable", timeDomain="threadTicks")  # other load does not count
        self.show(samples.conformance(20_000))
        self.assertEqual(self.search("m=19999"), ["layer_norm m=19999 n=8"])
        metrics = self.page.send("Performance.getMetrics")["metrics"]
        self.page.send("Performance.disable")
        (seconds,) = (metric["value"] for metric in metrics if metric["name"] == "TaskDuration")
        print(f"opening and searching 20,000 cases took {seconds:.2f} s", file=sys.stderr)
        self.assertLess(seconds, 4)

        self.page.click("#cases .tally button")
        self.page.click("#cases .more")
        self.assertEqual(len(self.listed()), 100)


if __name__ == "__main__":
    if not PROGRAM and not os.environ.get("CI"):
        print("skipped: no Chromium or Chrome starts here")
        sys.exit(77)
    unittest.main()
