#include "conformance/ops/encoder/shape.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

namespace cuinfer::harness::fused {
namespace {

struct StageKind {
  const char* name;
  Type type;
};

constexpr StageKind kStageKinds[kStages] = {
    {"input_sums", Type::f16},  {"input_codes", Type::i8},     {"input_moments", Type::f32},
    {"qkv", Type::f16},         {"context", Type::i8},         {"middle_sums", Type::f16},
    {"middle_codes", Type::i8}, {"middle_moments", Type::f32}, {"features", Type::i8}};

Axis last_axis(const Shape& shape, Stage stage) {
  if (kStageKinds[stage].type == Type::f32) return {"moment", 2};
  if (stage == CUINFER_EXT_ENCODER_FEATURES) return {"feature", shape.features};
  return {"channel", stage == CUINFER_EXT_ENCODER_QKV ? 3 * shape.hidden : shape.hidden};
}

TensorSpec stage_spec(const Shape& shape, int64_t layer, Stage stage) {
  const bool is_input = stage < CUINFER_EXT_ENCODER_QKV;
  const bool is_read = layer < shape.layers && shape.judges_layer(layer);
  const bool is_result = is_input && (layer == 0 || shape.judges_layer(layer - 1));
  const bool exists = layer < shape.layers || stage != CUINFER_EXT_ENCODER_INPUT_CODES;
  return {.name = stage_name(layer, stage),
          .type = kStageKinds[stage].type,
          .role = Role::output,
          .axes = dense(
              {{shape.judged_sequences == shape.batch ? "batch" : "sample", shape.judged_sequences},
               {"position", shape.seq_len},
               last_axis(shape, stage)}),
          .vacuity = is_input && !is_result ? Vacuity::never : Vacuity::by_element,
          .absent = !exists || !(is_read || is_result)};
}

std::vector<TensorSpec> tensors_of(const Shape& shape) {
  const std::vector<Axis> ids = dense({{"batch", shape.batch}, {"position", shape.seq_len}});
  const auto states = [&](const char* name, int64_t sequences, Vacuity vacuity) {
    return TensorSpec{
        .name = name,
        .type = Type::f16,
        .role = Role::output,
        .axes =
            dense({{"batch", sequences}, {"position", shape.seq_len}, {"channel", shape.hidden}}),
        .vacuity = vacuity};
  };
  std::vector<TensorSpec> tensors = {
      {.name = "tokens", .type = Type::i32, .axes = ids},
      {.name = "segments", .type = Type::i32, .axes = ids, .absent = !shape.has_segments},
      {.name = "lengths",
       .type = Type::i32,
       .axes = dense({{"batch", shape.batch}}),
       .absent = !shape.has_lengths},
      {.name = "workspace",
       .type = Type::u8,
       .role = Role::workspace,
       .axes = dense({{"byte", 0}})},
      states("hidden_states", shape.batch, Vacuity::by_element),
      states("hidden_with_copies", shape.batch, Vacuity::never),
      states("hidden_alone", 1, Vacuity::never)};
  tensors[kHiddenAlone].absent = shape.batch < 2;
  while (std::ssize(tensors) < place_of(shape.layers, CUINFER_EXT_ENCODER_QKV)) {
    const int64_t index = std::ssize(tensors) - kFirstStage;
    tensors.push_back(stage_spec(shape, index / kStages, static_cast<Stage>(index % kStages)));
  }
  return tensors;
}

void append_rows(std::vector<Rows>& ranges, Rows more) {
  if (more.size() <= 0) return;
  if (!ranges.empty() && ranges.back().end == more.begin) {
    ranges.back().end = more.end;
  } else {
    ranges.push_back(more);
  }
}

std::vector<Rows> staged_rows_of(const Shape& shape) {
  std::vector<Rows> ranges;
  const std::vector<Rows> runs = shape.judged_runs();
  for (int64_t depth = 0; depth <= shape.layers; ++depth) {
    if (depth > 0 && !shape.judges_layer(depth - 1)) continue;
    const int64_t first = depth * shape.tokens();
    for (const Rows& run : runs) {
      append_rows(ranges, {first + run.begin * shape.seq_len, first + run.end * shape.seq_len});
    }
  }
  append_rows(ranges, {(shape.layers + 1) * shape.tokens(), (shape.layers + 2) * shape.tokens()});
  return ranges;
}

}  // namespace

std::string stage_name(int64_t layer, Stage stage) {
  return fmt::format("layer{}_{}", layer, kStageKinds[stage].name);
}

std::vector<Rows> Shape::judged_runs() const {
  std::vector<Rows> runs;
  const int64_t gaps = judged_sequences - 1;
  for (int64_t i = 0; i <= gaps; ++i) {
    const int64_t sequence = i == gaps ? batch - 1 : i * (batch - 1) / gaps;
    append_rows(runs, {sequence, sequence + 1});
  }
  return runs;
}

double Shape::operations_of_layer(int64_t length) const {
  return 2.0 * length * hidden * static_cast<double>(4 * hidden + 2 * features + 2 * length);
}

Plan Shape::plan(const std::vector<int32_t>& lengths) const {
  Plan plan{.function = "cuinferExtEncoderForward",
            .types = "i8>f16",
            .tensors = tensors_of(*this),
            .compute_type = Type::i8};
  if (batch <= 0 || seq_len <= 0) return plan;
  plan.rows = (layers + 2) * tokens();
  plan.staged_rows = staged_rows_of(*this);
  // The int8 weights, the rows of three tables, and the result.
  plan.bytes =
      static_cast<double>(layers * hidden * (4 * hidden + 2 * features)) + 2.0 * tokens() * hidden;
  for (int64_t sequence = 0; sequence < batch; ++sequence) {
    const int64_t length =
        has_lengths ? std::clamp<int64_t>(lengths[sequence], 0, seq_len) : seq_len;
    plan.operations += layers * operations_of_layer(length);
    plan.bytes += 6.0 * length * hidden;
  }
  return plan;
}

}  // namespace cuinfer::harness::fused
