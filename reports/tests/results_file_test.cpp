#include "reports/results_file.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "conformance/core/errors.h"
#include "reports/tests/samples.h"

namespace cuinfer::reports {
namespace {

Results read_back(const Results& results) { return parse_results(results_json(results), "r.json"); }

std::string complaint_about(const std::string& text) {
  return message_of<harness::UsageError>([&] { parse_results(text, "r.json"); });
}

std::string file_with_case(const std::string& json) {
  return R"({"format_version":1,"program":"perf","machine":{"backend":"cpu"},"cases":[)" + json +
         "]}";
}

// Files outlive the code, so this text pins every key of version 1.
TEST(ResultsFile, KeepsEveryKeyOfVersionOne) {
  const std::string text =
      R"({"format_version":1,
"program":"perf",
"version":"0.1.0",
"command":"perf --suite s",
"suite":"s",
"tier":"full",
"seed":18446744073709551615,
"started":"2026-01-02T03:04:05Z",
"seconds":1.5,
"left_out_by_tier":2,
"left_out_by_filter":3,
"not_run":4,
"machine":{"backend":"cuda","card":"G","compute_capability":"9.0","driver":"580",)"
      R"("cuda_runtime":"13.0","card_memory_bytes":85899345920,"l2_bytes":5,"cpu":"C",)"
      R"("cpu_threads":6,"system":"S","library_path":"l.so","library_build_id":"ab",)"
      R"("implementations_not_run":["x"]},
"notes":["A note."],
"ceilings":[{"name":"copy","rate":3e+12,"method":"m"}],
"model":{"name":"M","description":"d","text":"t","sentences":7,"tokens":8,"layers":[{"name":"1",)"
      R"("judged":9,"wrong":1,"worst_share":2,"mean_cosine":0.999,"worst_cosine":0.9,)"
      R"("relative_error":0.03}]},
"cases":[
{"id":"g m=1","state":"known_failure","counts_as_failure":true,"op":"g","family":"f","types":"i8",)"
      R"("label":"l","guess":"u","message":"e","rows":9,"rows_checked":3,"seconds":0.25,)"
      R"("runs":[{"implementation":"i","step":"s","chosen":true,"passed":false,"message":"n",)"
      R"("outputs":[{"name":"c","axes":["m"],"shape":[2],"judged":2,"wrong":1,"exact":1,)"
      R"("worst_share":"inf","mean_signed_error":-1,"worst":[{"index":[1],"expected":1.5,)"
      R"("got":"nan","bound":0.5}],"histogram":[1,0,1],)"
      R"("map":{"rows":1,"columns":2,"wrong_share":[0,1]}}]}],)"
      R"("timing":{"implementation":"i","method":"graph","cache":"cold","microseconds":2.5,)"
      R"("samples":[2,3],"operations":123456789012,"bytes":64,"ceiling":"i8","ceiling_share":0.5,)"
      R"("clock_mhz":1980,"peers":[{"name":"p","microseconds":5}]},"reproduce":"r"}
]}
)";
  const Results results = parse_results(text, "r.json");
  EXPECT_EQ(results.seed, UINT64_MAX);
  EXPECT_EQ(results.cases.at(0).state, State::known_failure);
  EXPECT_EQ(results.cases.at(0).timing->peers.at(0).microseconds, 5);
  EXPECT_EQ(results_json(results), text);
}

TEST(ResultsFile, KeepsAWrongElementToTheBit) {
  const Results results = read_back(on_gpu({wrong_case()}));
  const OutputResult& output = results.cases.at(0).runs.at(0).outputs.at(0);
  EXPECT_EQ(output.worst_share, kInfinity);
  EXPECT_EQ(output.worst.at(0).expected, 0.1 + 0.2);
  EXPECT_TRUE(std::isnan(output.worst.at(0).got));
  EXPECT_EQ(output.worst.at(0).bound, 1e-300);
  EXPECT_EQ(output.worst.at(1).expected, -kInfinity);
  EXPECT_TRUE(std::signbit(output.worst.at(1).got));
}

TEST(ResultsFile, HasOneCaseALineAndTheCommonCommandOnce) {
  Results results = on_gpu({sample_case("gemm m=1", State::passed), wrong_case()});
  const auto lines = std::ranges::count(results_json(results), '\n');
  for (const char* id : {"gemm\nm=4", "gemm m={id}", "gemm m=6", "gemm m=7"}) {
    results.cases.push_back(sample_case(id, State::passed));
  }
  results.cases[4].reproduce = "another {id} for gemm m=6";
  results.cases[5].reproduce = "";

  const std::string text = results_json(results);
  EXPECT_EQ(std::ranges::count(text, '\n'), lines + 4);
  EXPECT_EQ(text.find("--backend cuda"), text.rfind("--backend cuda"));
  const Results again = read_back(results);
  for (size_t index = 0; index < results.cases.size(); ++index) {
    EXPECT_EQ(again.cases.at(index).reproduce, results.cases[index].reproduce);
  }
}

TEST(ResultsFile, ReplacesBytesThatAreNotUtf8) {
  EXPECT_EQ(read_back(on_gpu({sample_case("a\xff", State::passed)})).cases.at(0).id, "a\uFFFD");
}

TEST(ResultsFile, IgnoresKeysThatItDoesNotKnow) {
  EXPECT_EQ(complaint_about(file_with_case(R"({"id":"a","state":"passed","later":[1]})")), "");
}

TEST(ResultsFile, RefusesANewerFormatAndOtherFiles) {
  EXPECT_PRED2(holds, complaint_about(R"({"format_version":2,"program":"perf"})"),
               "r.json is in format version 2");
  for (const char* text : {"[]", "{}", R"({"format_version":1,"name":"a suite","cases":[]})"}) {
    EXPECT_PRED2(holds, complaint_about(text), "r.json is not a results file");
  }
}

TEST(ResultsFile, SaysWhereItIsDamaged) {
  const std::pair<const char*, const char*> examples[] = {
      {R"({"id":"a"})", ".cases[0].state is missing"},
      {R"({"id":"a","state":"fine"})", ".cases[0].state is 'fine'"},
      {R"({"id":7,"state":"passed"})", ".cases[0].id is not a string"},
      {R"({"id":"a","state":"passed","rows":1.5})", ".rows is not a whole number"},
      {R"({"id":"a","state":"passed","rows":9223372036854775808})", ".rows is out of range"},
      {R"({"id":"a","state":"passed","seconds":"slow"})", ".seconds is not a number"},
      {R"({"id":"a","state":"passed","runs":[{"passed":true},3]})", ".runs[1] is not an object"},
      {R"({"id":"a","state":"failed","runs":[{"passed":false,"outputs":[{"map":)"
       R"({"rows":9999,"columns":9999}}]}]})",
       ".outputs[0].map does not hold"}};
  for (const auto& [json, complaint] : examples) {
    EXPECT_PRED2(holds, complaint_about(file_with_case(json)), complaint);
  }
}

TEST(ResultsFile, RefusesEveryTruncation) {
  const std::string text = results_json(on_gpu({wrong_case()}));
  for (size_t size = 0; size + 1 < text.size(); ++size) {
    ASSERT_PRED2(holds, complaint_about(text.substr(0, size)), "r.json is damaged");
  }
}

}  // namespace
}  // namespace cuinfer::reports
