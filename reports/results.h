// What a run of conformance or perf found. The results file and every report are made from this.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cuinfer::reports {

enum class State { passed, failed, known_failure, vacuous, unsupported, missing, skipped };

inline constexpr std::array kStates = {State::passed,  State::failed,      State::known_failure,
                                       State::vacuous, State::unsupported, State::missing,
                                       State::skipped};

std::string_view name_of(State state);  // as the enumerator is spelt

struct Machine {
  std::string backend;  // "cuda", "emulated" or "cpu"
  std::string card;     // empty without a GPU
  std::string compute_capability;
  std::string driver;
  std::string cuda_runtime;
  int64_t card_memory_bytes = 0;
  int64_t l2_bytes = 0;
  std::string cpu;
  int cpu_threads = 0;
  std::string system;
  std::string library_path;
  std::string library_build_id;
  // Listed by the library, but not for this machine.
  std::vector<std::string> implementations_not_run;
};

struct WrongElement {
  std::vector<int64_t> index;  // logical, along OutputResult::axes
  double expected = 0;         // unrounded
  double got = 0;
  double bound = 0;
};

// Where an output is wrong: its last axis runs across, and the others, flattened, run down.
struct ErrorMap {
  int rows = 0;
  int columns = 0;
  std::vector<float> wrong_share;  // of each cell's judged elements, row-major; -1 if none was
};

// An element's error is the distance from the unrounded reference to the nearest real number that
// rounds to what the library stored. Its share is error / bound: at most 1 in a pass, and infinite
// for a wrong element whose bound is zero.
struct OutputResult {
  std::string name;
  std::vector<std::string> axes;
  std::vector<int64_t> shape;
  int64_t judged = 0;
  int64_t wrong = 0;
  int64_t exact = 0;  // judged elements whose bound allows one answer only
  double worst_share = 0;
  double mean_signed_error = 0;  // got - expected; truncation shows here
  // Kept for a failure only.
  std::vector<WrongElement> worst;
  std::vector<int64_t> histogram;  // counts of shares: 0, up to each of kShareEdges, then above
  ErrorMap map;
};

inline constexpr double kShareEdges[] = {0.25, 0.5, 0.75, 1, 2, 10, 100, 1e4};

// One implementation on one case, or one step of a chain.
struct Run {
  std::string implementation;  // empty for a library without our extensions
  std::string step;            // in a chain
  std::string check;           // the execution check that it is, such as "graph"; else empty
  bool chosen = false;         // the library's own choice
  bool passed = false;
  std::string message;
  std::vector<OutputResult> outputs;
};

struct PeerTiming {
  std::string name;  // such as "cuBLASLt int8>int8"
  double microseconds = 0;
};

struct Timing {
  std::string implementation;
  std::string method;           // times taken by different methods must not be compared
  std::string cache;            // "warm" or "cold"
  double microseconds = 0;      // the median of the samples
  std::vector<double> samples;  // microseconds a call
  double operations = 0;
  double bytes = 0;
  std::string ceiling;  // the name of the one that limits this case; empty if none was measured
  double ceiling_share = 0;
  int clock_mhz = 0;
  std::vector<PeerTiming> peers;
};

enum class Change { same, faster, slower, inconclusive };

inline constexpr std::array kChanges = {Change::same, Change::faster, Change::slower,
                                        Change::inconclusive};

std::string_view name_of(Change change);

// A case's time beside that of a baseline, or of another build.
struct Comparison {
  Change change = Change::inconclusive;
  double other_microseconds = 0;
  std::vector<double> other_samples;
  double ratio = 0;  // this time over the other, so above 1 is slower
  // The ratio's confidence interval, corrected for the number of cases.
  double ratio_low = 0;
  double ratio_high = 0;
  int measurements = 0;                  // above 1 for a suspect that was measured again
  std::vector<std::string> differences;  // such as "driver: 580.65 > 580.82"
  std::string profile;                   // a command that makes the call once, for a profiler
};

// What the cases' comparisons were made with.
struct Regression {
  std::string kind;                  // "baseline" for saved results, "library" for another build
  std::string other;                 // its path
  double min_effect = 0;             // 0.1 is 10%
  double false_alarm_rate = 0;       // of the whole run
  double most_inconclusive = 0;      // a greater share of the compared cases is exit 3
  std::vector<std::string> missing;  // cases of the baseline that this run should have had
};

// A fault of --mutate.
struct PlantedFault {
  std::string op;
  std::string name;
  std::string description;
};

// One of its op's faults, planted in a case that passes without it.
struct FaultTrial {
  std::string name;
  bool caught = false;
  std::string complaint;  // the first line of what the checker said
};

// The smallest case found that fails as another does.
struct Shrunk {
  std::string id;
  std::string message;
  std::string reproduce;
  int attempts = 0;  // cases that were run to find it
};

inline constexpr int64_t kMostRepeats = 1'000'000;

struct CaseResult {
  std::string id;
  std::string op;
  std::string family;
  std::string types;
  std::string label;    // the suite's name for the case or its group; may be empty
  std::string network;  // whose total it adds to, if any
  int64_t repeat = 0;   // how many of that network's layers it stands for
  std::string guess;
  State state = State::failed;
  bool counts_as_failure = false;  // the state, judged by --strict, --library and --expect
  std::string message;
  std::string reproduce;  // a command that runs this case alone
  int64_t rows = 0;
  int64_t rows_checked = 0;  // fewer than `rows` in a sampled check
  double seconds = 0;
  std::vector<Run> runs;
  std::optional<Timing> timing;
  std::optional<Comparison> comparison;
  std::vector<FaultTrial> faults;
  std::optional<Shrunk> smallest;
  std::string dump;  // the folder to which --dump wrote its tensors
};

struct Ceiling {
  std::string name;  // "copy", "i8", "f16", ...
  double rate = 0;   // bytes or operations a second
  std::string method;
};

struct LayerResult {
  std::string name;
  // Agreement with the int8 reference, each call judged on its real inputs.
  int64_t judged = 0;
  int64_t wrong = 0;
  double worst_share = 0;
  // Drift from the fp32 model, over real tokens.
  double mean_cosine = 0;
  double worst_cosine = 0;
  double relative_error = 0;  // |int8 - fp32| / |fp32|, in the Frobenius norm
};

// How often a token-classification head gives the tag that it gives on the fp32 model. Start and
// separator tokens have no tag.
struct TagAgreement {
  int64_t tokens = 0;
  int64_t same = 0;
  int64_t entities = 0;  // tokens whose fp32 tag is not "O"
  int64_t same_entities = 0;
};

struct ModelResult {
  std::string name;
  std::string description;  // layers, width, heads, stored type
  std::string encoder;      // "fused encoder" or "call sequence"
  std::string calibration;  // where it came from
  std::string text;         // where the sentences came from
  int64_t sentences = 0;
  int64_t tokens = 0;
  std::vector<LayerResult> layers;
  std::optional<TagAgreement> tags;
  // The run fails below any of these. Zero: none was asked for.
  double min_cosine = 0;  // the last layer's mean
  double min_tags = 0;    // shares, up to 1
  double min_entities = 0;
};

// One part of a run that --shard split. Case i of the selection is in shard i % count + 1.
struct Shard {
  int index = 0;  // from 1
  int count = 0;
  std::string selection;  // a digest of all shards' cases and settings, the same in each
};

// How `report` made one run of shards.
struct Merge {
  int shards = 0;
  std::vector<int> missing;        // shards, from 1
  std::vector<int> doubled;        // only one copy's cases are kept
  std::vector<std::string> cards;  // all of them, if the shards ran on several models
};

struct Results {
  std::string program;  // "conformance" or "perf"
  std::string version;  // of open-cuinfer
  std::string command;
  std::string suite;
  std::string tier;
  uint64_t seed = 0;
  std::string started;  // ISO 8601, UTC
  double seconds = 0;
  int64_t left_out_by_tier = 0;
  int64_t left_out_by_filter = 0;
  int64_t left_out_by_time = 0;  // by --time-budget
  int64_t not_run = 0;           // selected, but the run stopped first; such a run is never a pass
  Machine machine;
  std::vector<std::string> notes;  // what a reader must know, such as "no GPU: CPU reference timed"
  std::vector<Ceiling> ceilings;
  std::vector<CaseResult> cases;
  std::optional<ModelResult> model;
  std::optional<Shard> shard;
  std::optional<Regression> regression;
  std::vector<PlantedFault> faults;  // with --mutate, all those of the selected ops
  std::vector<std::string> checks;   // the execution checks that were asked for
  std::optional<Merge> merge;
  // Those that `report` found beside its inputs, left by runs that did not finish.
  std::vector<std::string> journals;
};

}  // namespace cuinfer::reports
