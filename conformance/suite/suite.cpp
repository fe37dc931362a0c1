#include "conformance/suite/suite.h"

#include <algorithm>
#include <filesystem>
#include <set>
#include <unordered_map>

#include <fmt/format.h>

#include "conformance/core/chain.h"
#include "conformance/core/fill.h"
#include "conformance/core/paths.h"
#include "conformance/core/placement.h"
#include "conformance/core/text.h"
#include "conformance/suite/json_input.h"
#include "conformance/suite/sweep.h"
#include "reports/wording.h"

namespace cuinfer::harness {
namespace {

namespace fs = std::filesystem;

const std::vector<std::string>& tier_names() {
  static const std::vector<std::string> names = {"quick", "full", "huge"};
  return names;
}

// A bare name is a shipped suite. Anything else is a path, which starts from `folder`.
fs::path locate_suite(const std::string& name, const fs::path& folder) {
  if (name.ends_with(".json") || name.find('/') != std::string::npos) return folder / name;
  fs::path shipped = config_folder() / "suites" / (name + ".json");
  if (fs::exists(shipped)) return shipped;
  if (fs::is_regular_file(folder / name)) return folder / name;
  throw UsageError(fmt::format("there is no suite \"{}\"; give a file, or one of {}", name,
                               join(shipped_suites(), ", ")));
}

Setting read_setting(const Op& op, const std::string& key, const JsonInput& value) {
  const std::string text = value.scalar();
  value.blame([&] { parse_value(find_param(op, key), text); });
  return {key, text};
}

// An axis's values. Each sets one key, or several that move together.
using SweepAxis = std::vector<std::vector<Setting>>;

SweepAxis read_axis(const Op& op, const std::string& name, const JsonInput& list) {
  const std::vector<std::string> keys = split(name, ", ");
  SweepAxis axis;
  for (const JsonInput& item : list.items()) {
    const std::vector<JsonInput> values = keys.size() == 1 ? std::vector{item} : item.items();
    if (values.size() != keys.size()) {
      item.fail(fmt::format("has {} for {}", reports::counted(std::ssize(values), "value"),
                            reports::counted(std::ssize(keys), "key")));
    }
    std::vector<Setting>& settings = axis.emplace_back();
    for (size_t i = 0; i < keys.size(); ++i) {
      settings.push_back(read_setting(op, keys[i], values[i]));
    }
  }
  if (axis.empty()) list.fail("has no values");
  return axis;
}

std::vector<Pick> read_picks(const JsonInput& group, std::span<const int> sizes, uint64_t seed) {
  const std::string name = group.text_or("combine", "product");
  const Combine how = group.blame([&] { return parse_combine(name); });
  if (how != Combine::random && group.find("draws")) {
    group.fail(R"("draws" needs "combine": "random")");
  }
  const int64_t draws = how == Combine::random ? group.at("draws").positive_integer() : 0;
  return group.blame([&] { return combine_axes(sizes, how, draws, seed); });
}

class SuiteReader {
 public:
  Suite read(const fs::path& path) {
    const JsonInput root = read_file(path);
    Suite suite{.name = root.text_or("name", path.stem().string()),
                .description = root.text_or("description", ""),
                .cases = std::move(cases_)};
    if (const std::optional<JsonInput> perf = root.find("perf")) {
      const std::string name = perf->text();
      suite.perf = perf->blame([&] { return locate_suite(name, path.parent_path()); }).string();
    }
    return suite;
  }

 private:
  JsonInput read_file(const fs::path& path) {
    JsonInput root = JsonInput::open(path.string());
    root.allow_keys({"format_version", "name", "description", "include", "perf", "cases"});
    seen_.insert(identity_of(path));
    open_.push_back(identity_of(path));
    for (const JsonInput& include : root.items_of("include")) {
      const std::string name = include.text();
      const fs::path included =
          include.blame([&] { return locate_suite(name, path.parent_path()); });
      if (std::ranges::count(open_, identity_of(included)) > 0) {
        include.fail(fmt::format("the includes form a cycle: {} includes {}",
                                 join(open_, " includes "), identity_of(included)));
      }
      if (!seen_.contains(identity_of(included))) include.blame([&] { read_file(included); });
    }
    open_.pop_back();
    for (const JsonInput& group : root.items_of("cases")) read_group(group);
    return root;
  }

  static std::string identity_of(const fs::path& path) {
    std::error_code error;  // a pipe has no canonical path
    const fs::path canonical = fs::canonical(path, error);
    return error ? path.string() : canonical.string();
  }

  void read_group(const JsonInput& group) {
    group.allow_keys({"op", "label", "tier", "combine", "draws", "set", "sweep", "cache"});
    const std::string op_name = group.at("op").text();
    const std::string tier = group.text_or("tier", "quick");
    const Op& op = *group.blame([&] { return &find_op(op_name); });
    SuiteCase entry{.label = group.text_or("label", ""),
                    .tier = group.blame([&] { return parse_tier(tier); }),
                    .cache = group.text_or("cache", "")};
    if (group.find("cache")) {
      group.blame([&] { parse_choice("cache", {"warm", "cold"}, entry.cache); });
    }

    std::vector<Setting> fixed;
    for (const auto& [key, value] : group.members_of("set")) {
      fixed.push_back(read_setting(op, key, value));
    }
    std::vector<SweepAxis> axes;
    std::vector<int> sizes;
    for (const auto& [name, list] : group.members_of("sweep")) {
      sizes.push_back(static_cast<int>(axes.emplace_back(read_axis(op, name, list)).size()));
    }

    // Draws follow from the group alone, so that an edit elsewhere in the file changes none.
    for (const Pick& pick : read_picks(group, sizes, derive_seed(0, op.name + " " + entry.label))) {
      std::vector<Setting> settings = fixed;
      for (size_t axis = 0; axis < axes.size(); ++axis) {
        const std::vector<Setting>& chosen = axes[axis][pick[axis]];
        settings.insert(settings.end(), chosen.begin(), chosen.end());
      }
      group.blame([&] {
        entry.test = make_case(op, settings);
        entry.id = entry.test.id();
        add(entry);
      });
    }
  }

  void add(const SuiteCase& entry) {
    const auto [known, is_new] = by_key_.try_emplace(entry.cache + " " + entry.id, cases_.size());
    if (!is_new) {
      SuiteCase& first = cases_[known->second];
      first.tier = std::min(first.tier, entry.tier);
      if (entry.label != first.label) first.later_labels.push_back(entry.label);
      return;
    }
    if (std::ssize(cases_) == kMostCasesInSuite) {
      throw UsageError("a suite may hold " + reports::counted(kMostCasesInSuite, "case") +
                       " at most");
    }
    validate_case(entry.test);
    cases_.push_back(entry);
  }

  std::vector<std::string> open_;  // the files that are being read, outermost first
  std::set<std::string> seen_;
  std::vector<SuiteCase> cases_;
  std::unordered_map<std::string, size_t> by_key_;
};

}  // namespace

std::string_view name_of(Tier tier) { return tier_names()[static_cast<size_t>(tier)]; }

Tier parse_tier(std::string_view name) {
  return static_cast<Tier>(parse_choice("tier", tier_names(), name));
}

void validate_case(const Case& test) {
  const CommonArgs common = common_args(test.args);
  try {
    if (test.op->problem) return require_named_tensors(test.op->problem(test.args)->plan(), common);
    if (common.expect != CUINFER_STATUS_SUCCESS || common.null != "none" ||
        common.misalign != "none") {
      throw UsageError("expect, null and misalign are for single calls, and this op is a chain");
    }
    test.op->chain(test.args);
  } catch (const UsageError& error) {
    throw UsageError(test.id() + ": " + error.what());
  }
}

std::vector<std::string> shipped_suites() {
  std::vector<std::string> names;
  std::error_code ignored;
  for (const fs::path& file : fs::directory_iterator(config_folder() / "suites", ignored)) {
    if (file.extension() == ".json") names.push_back(file.stem().string());
  }
  std::sort(names.begin(), names.end());
  return names;
}

Suite load_suite(const std::string& name_or_path) {
  return SuiteReader().read(locate_suite(name_or_path, {}));
}

}  // namespace cuinfer::harness
