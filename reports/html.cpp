#include "reports/html.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reports/files.h"
#include "reports/json_writer.h"
#include "reports/markup.h"
#include "reports/page_files.h"
#include "reports/results_file.h"
#include "reports/timing_groups.h"
#include "reports/verdict.h"

namespace cuinfer::reports {

// The page draws these as they are, and decides nothing for itself.
void visit_fields(const Verdict& verdict, ObjectWriter& visit) {
  visit("outcome", verdict.outcome);
  visit("failures", verdict.failures);
  visit("elements_judged", verdict.elements_judged);
  visit("headline", verdict.headline);
  visit("counts", verdict.counts);
  visit("caveats", verdict.caveats);
}

void visit_fields(const PeerMean& peer, ObjectWriter& visit) {
  visit("name", peer.name);
  visit("cases", peer.cases);
  visit("speedup", peer.speedup);
  visit("lowest", peer.lowest);
  visit("highest", peer.highest);
}

void visit_fields(const TimingGroup& group, ObjectWriter& visit) {
  visit("name", group.name);
  visit("cases", group.cases);
  visit("microseconds", group.microseconds);
  visit("ceiling_share", group.ceiling_share);
  visit("peers", group.peers);
}

namespace {

std::string run_json(const Results& results) {
  std::vector<size_t> failing;
  for (size_t index = 0; index < results.cases.size(); ++index) {
    if (is_failure(results.cases[index])) failing.push_back(index);
  }
  ObjectWriter writer;
  writer("verdict", verdict_of(results));
  writer("failing", failing);
  writer("timing_groups", timing_groups(results));
  writer("seed", std::to_string(results.seed));  // JavaScript's numbers have 53 bits
  writer.add("results", results_json(results));
  return writer.text();
}

// JSON has '<' only inside strings, and without one nothing can close the <script> around it.
std::string page_data(std::span<const Results> all) {
  std::vector<std::string> runs;
  for (const Results& results : all) runs.push_back(run_json(results));
  const std::string json = fmt::format(R"({{"share_edges":[{}],"runs":[{}]}})",
                                       fmt::join(kShareEdges, ","), fmt::join(runs, ","));
  std::string safe;
  for (const char& c : json) safe += c == '<' ? "\\u003c" : std::string_view(&c, 1);
  return safe;
}

}  // namespace

std::string html_report(std::span<const Results> all) {
  std::string title = "open-cuinfer";
  std::string summaries;
  for (const Results& results : all) {
    const std::string name = results.model ? results.model->name : results.suite;
    if (!name.empty() && title.find(name) == std::string::npos) title += " · " + name;
    summaries += fmt::format("{} {}\n{}\n", results.program, name, summary_text(results));
  }
  return fmt::format(fmt::runtime(kPageHtml), fmt::arg("title", escaped(title)),
                     fmt::arg("style", kPageStyle), fmt::arg("summaries", escaped(summaries)),
                     fmt::arg("data", page_data(all)), fmt::arg("script", kPageScript));
}

void write_html(const std::string& path, const Results& results) {
  replace_file(path, html_report({&results, 1}));
}

}  // namespace cuinfer::reports
