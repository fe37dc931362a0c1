"""Uses the HTML report in a real browser."""

from __future__ import annotations

import math
import re

import samples
from on_page import OnPage, main


class PageTest(OnPage):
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

    def test_a_model_shows_its_tags_and_a_missed_minimum(self) -> None:
        run = samples.model()
        tags = {"tokens": 400, "same": 399, "entities": 50, "same_entities": 49}
        run["model"] |= {"tags": tags, "min_entities": 0.99}
        self.show(run)
        self.assertIn("399 of 400, 99.75%", self.page.texts("#model")[0])
        self.assertIn("49 of 50, 98.00%", self.page.texts("#model")[0])
        self.assertIn("98.00%, which misses the minimum of 0.99.", self.page.texts("body")[0])

    def test_text_stays_text(self) -> None:
        self.show(samples.with_markup_everywhere())
        self.page.click("#timing .timed summary")
        self.assertEqual(self.page.texts("img"), [])
        self.assertIn(samples.MARKUP, self.page.evaluate("document.title"))
        command = f"perf --case 'gemm m=64 n=8 tail=true {samples.MARKUP}' {samples.MARKUP}"
        self.assertEqual(self.page.texts("#failures .command code")[0], command)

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
        self.show(samples.conformance(), samples.perf(), samples.model(), samples.mutated())
        self.assertLessEqual(self.page.evaluate("document.documentElement.scrollWidth"), 390)
        for flag in ("--compare", "--trend"):
            self.show(samples.timed_run([10] * 5), samples.regression(), flags=(flag,))
            self.assertLessEqual(self.page.evaluate("document.documentElement.scrollWidth"), 390)

    def test_a_partial_run_shows_no_green(self) -> None:
        whole = samples.perf() | {"checks": ["graph"]}
        self.show(whole)
        self.assertNotEqual(self.page.texts(".good"), [])
        for part, headline in (
            ({"not_run": 1}, "Stopped early on Test GPU"),
            ({"left_out_by_time": 3}, "only 2 of 5 cases fitted the time budget"),
            ({"shard": {"index": 1, "count": 2, "selection": "a"}}, "shard 2 of 2 is missing"),
        ):
            self.show(whole | part)
            self.assertIn(headline, self.page.texts("main h2")[0])
            self.assertEqual(self.page.texts(".good"), [])

    def test_a_failure_shows_its_smallest_case_and_its_tensors(self) -> None:
        smallest = {"id": "gemm m=1", "reproduce": "conformance --case 'gemm m=1'"}
        case = samples.wrong_case() | {"smallest": smallest, "dump": "dump/gemm-1"}
        self.show(samples.results("conformance", samples.GPU, [case]))
        self.assertEqual(self.page.texts(".smallest code"), [smallest["reproduce"]])
        self.assertEqual(self.page.texts(".dump code"), ["dump/gemm-1"])

    def test_surviving_faults_come_first(self) -> None:
        self.show(samples.mutated())
        self.assertEqual(self.page.texts("#faults .figure"), ["Caught 1 of 2 planted faults"])
        self.assertEqual(self.page.texts("#faults summary"), ["layer_norm0 of 1", "gemm1 of 1"])
        self.assertEqual(self.page.texts("#faults .pill.bad"), ["survived"])
        self.page.click("#faults details:not([open]) summary")
        self.assertEqual(
            self.page.texts("#faults td")[-2:], ["1 of 2 cases", "gemm m=2 n=8c: 9 wrong"]
        )

    def test_execution_checks_lead_to_their_cases(self) -> None:
        run = samples.conformance(4)
        run["checks"] = ["graph", "twice", "threads"]
        run["cases"][0]["runs"].append({"check": "twice", "passed": True})
        run["cases"][1]["runs"].append({"check": "graph", "passed": True})
        run["cases"][-1]["runs"].append({"check": "graph", "passed": False, "message": "differs"})
        self.show(run)
        self.assertEqual(self.page.texts("#checks .figure"), ["✕ 1 of 2", "✓ 1", "not run"])
        self.assertEqual(self.page.texts("#failures .faults code")[0], "graph check")
        self.page.click("#checks button")
        self.assertEqual(self.listed(), ["gemm m=64 n=8 tail=true", "layer_norm m=1 n=8"])

    def test_the_roofline_puts_a_case_under_its_roof(self) -> None:
        self.show(samples.perf())
        (roof,) = self.page.each(".roof polyline", "node => [...node.points].map(p => [p.x, p.y])")
        (dots,) = self.page.each(".dots", "node => node.getAttribute('d')")
        (x1, y1), (x2, y2) = (map(int, dot) for dot in re.findall(r"M(\d+) (\d+)", dots))
        (foot_x, foot_y), (ridge_x, ridge_y), _ = roof
        # At 200 and 600 operations a byte, they reach a half and a quarter of the peak.
        self.assertAlmostEqual(y1 - ridge_y, y2 - y1, delta=2)
        per_x, per_y = (x2 - x1) / math.log(3), (y2 - y1) / math.log(2)
        self.assertAlmostEqual(ridge_x, x1 + per_x * math.log(2000 / 3 / 200), delta=2)
        self.assertAlmostEqual((ridge_x - foot_x) / per_x, (foot_y - ridge_y) / per_y, delta=0.03)

        self.page.each(".scatter", "node => node.focus()")
        for key in ("ArrowRight", "ArrowRight", "Enter"):
            self.page.send("Input.dispatchKeyEvent", type="keyDown", key=key)
        self.assertIn("gemm m=6 n=820.0 µs · 500 TOP/s · 25%", self.page.texts(".readout")[0])
        self.assertEqual(self.page.texts(".chosen summary .id"), ["gemm m=6 n=8"])
        self.page.send("Input.dispatchKeyEvent", type="keyDown", key="ArrowLeft")
        self.page.click(".ring")
        self.assertEqual(self.page.texts(".chosen summary .id"), ["gemm m=2 n=8"])

    def test_ops_that_only_move_memory_have_a_plot_of_their_own(self) -> None:
        run = samples.perf()
        for case, op in zip(run["cases"], ("softmax", "gather"), strict=True):
            case["op"] = op
            case["timing"] |= {"operations": 0, "ceiling": "copy"}
        self.show(run)
        self.assertEqual(self.page.texts(".roof"), ["copy3.00 TB/s"])
        self.assertEqual(len(self.page.texts(".dots")), 2)
        self.page.click("#roofline .legend button")
        self.assertEqual(len(self.page.texts(".dots")), 1)


if __name__ == "__main__":
    main()
