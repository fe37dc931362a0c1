#include "conformance/model/tags.h"

#include <algorithm>
#include <cmath>

namespace cuinfer::harness {
namespace {

// -1 for a token whose scores are not all finite.
std::vector<int64_t> best_tags(const reference::BertDense& head, std::span<const float> states) {
  const std::vector<float> scores = reference::run_head(head, states);
  std::vector<int64_t> tags;
  for (size_t first = 0; first < scores.size(); first += head.bias.size()) {
    const auto own = std::span(scores).subspan(first, head.bias.size());
    const bool finite = std::ranges::all_of(own, [](float x) { return std::isfinite(x); });
    tags.push_back(finite ? std::ranges::max_element(own) - own.begin() : -1);
  }
  return tags;
}

}  // namespace

void count_tags(const TagHead& head, std::span<const float> int8_states,
                std::span<const float> fp32_states, reports::TagAgreement& counts) {
  if (fp32_states.empty()) return;
  const std::vector<int64_t> got = best_tags(head.dense, int8_states);
  const std::vector<int64_t> wanted = best_tags(head.dense, fp32_states);
  for (size_t i = 0; i < wanted.size(); ++i) {
    const bool same = got[i] == wanted[i] && got[i] >= 0;
    const bool is_entity = head.outside && wanted[i] != *head.outside;
    ++counts.tokens;
    counts.same += same ? 1 : 0;
    counts.entities += is_entity ? 1 : 0;
    counts.same_entities += is_entity && same ? 1 : 0;
  }
}

}  // namespace cuinfer::harness
