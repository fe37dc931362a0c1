#include "conformance/ops/attention/fmha_problem.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "conformance/core/errors.h"
#include "conformance/core/fill.h"
#include "conformance/ops/api_values.h"
#include "conformance/ops/attention/fmha_data.h"
#include "conformance/ops/bert/problem.h"

namespace cuinfer::harness::fmha {
namespace {

// Their offsets are made whenever a case is read.
constexpr int64_t kMostPackedSequences = int64_t{1} << 22;
// Results are passed on in pieces of this many rows.
constexpr int64_t kRowsInPiece = 128;

int64_t length_in(const std::string& pattern, int64_t sequence, int64_t batch, int64_t bound,
                  int variant, Random& random) {
  if (pattern == "empty" || bound == 0) return 0;
  if (pattern == "short") return random.integer(1, (bound + 2) / 3);
  if (pattern == "full" || sequence == batch / 2) return bound;
  if (pattern == "beyond" && sequence % 4 == 1) return bound;
  const bool is_gap = sequence == batch - 1 || sequence % 4 == variant;
  return pattern != "ragged" && is_gap ? 0 : random.integer(1, bound);
}

int size_argument(const Args& args, std::string_view name) {
  const int size = int_argument(args, name);
  if (size < 0) throw UsageError(fmt::format("a descriptor takes no negative {}", name));
  return size;
}

}  // namespace

std::vector<Param> size_params(std::optional<Value> seq_len) {
  return {integer("batch", int64_t{1}, "sequences, B"),
          integer("heads", int64_t{1}, "query heads, Hq"),
          integer("kv_heads", std::string("same"), "key and value heads, Hkv", {"same"}),
          integer("seq_len", std::move(seq_len), "queries in a sequence, or the most if it varies"),
          integer("head_dim", {}, "the size of a head, D"),
          type_param("type", "f16", "the type of the queries, keys, values and results"),
          Data::param()};
}

Param scaling_param() {
  return bert::scale_param("scaling", "multiplies the dot product; calibrated is 1 / sqrt(D)");
}

Param unread_param() {
  return word("unread", {"ones", "zeros", "pattern"},
              "the bytes, 0xFF, 0 or 0x5A, of the config's fields that must not be read");
}

float usual_scaling(int64_t head_dim) {
  return static_cast<float>(1 / std::sqrt(static_cast<double>(std::max<int64_t>(head_dim, 1))));
}

float scaling_of(const Args& args) {
  return bert::scale_arg(args, "scaling", usual_scaling(args.integer("head_dim"))).value;
}

int same_or_own(const Args& args, std::string_view name, std::string_view other) {
  return size_argument(args, args.is(name, "same") ? other : name);
}

Param Lengths::param(const std::vector<std::string>& more, const std::string& help) {
  std::vector<std::string> words = {"dense", "full", "ragged", "gappy", "short", "empty"};
  words.insert(words.end(), more.begin(), more.end());
  return word("lengths", std::move(words),
              "all but dense pack the batch: every sequence as long as may be, any lengths, some "
              "empty, all up to a third, or all empty" +
                  help);
}

Lengths::Lengths(const std::string& pattern, int64_t batch, int64_t bound, int variant)
    : batch_(batch), bound_(bound) {
  if (pattern == "dense") return;
  if (batch > kMostPackedSequences) {
    throw UsageError(
        fmt::format("lengths={} takes at most {} sequences", pattern, kMostPackedSequences));
  }
  Random random(derive_seed(2 * batch + variant, std::to_string(bound)));
  offsets_.push_back(0);
  for (int64_t sequence = 0; sequence < batch; ++sequence) {
    offsets_.push_back(offsets_.back() +
                       length_in(pattern, sequence, batch, bound, variant, random));
  }
  bert::to_int(offsets_.back(), "the number of tokens");
}

int64_t Lengths::of(int64_t sequence) const {
  return is_packed() ? offsets_[sequence + 1] - offsets_[sequence] : bound_;
}

Lengths::Token Lengths::token_at(int64_t inner_index) const {
  if (!is_packed()) return {inner_index, bound_};
  const auto next = std::ranges::upper_bound(offsets_, inner_index);
  return {inner_index - next[-1], next[0] - next[-1]};
}

TensorSpec Lengths::offsets_spec(std::string name) const {
  return {.name = std::move(name),
          .type = Type::i32,
          .axes = dense({{"sequence", batch_ + 1}}),
          .absent = !is_packed()};
}

void Lengths::fill_offsets(HostTensor& tensor) const {
  tensor.write(0, std::vector<double>(offsets_.begin(), offsets_.end()));
}

void Lengths::require_offsets(std::span<const double> values) const {
  if (!std::ranges::equal(values, offsets_)) {
    throw UsageError("the offsets follow from lengths, as the sizes of the tensors do");
  }
}

ref::Heads heads_of(const HostTensor& tensor, int64_t first_head) {
  const std::vector<Axis>& axes = tensor.spec().axes;
  return {tensor.array(), first_head * axes[1].stride, axes[0].stride, axes[1].stride,
          axes[2].stride};
}

AttentionProblem::AttentionProblem(const Args& args)
    : args_(args),
      type_(type_argument(args, "type")),
      batch_(size_argument(args, "batch")),
      heads_(size_argument(args, "heads")),
      kv_heads_(same_or_own(args, "kv_heads", "heads")),
      seq_len_(size_argument(args, "seq_len")),
      head_dim_(size_argument(args, "head_dim")) {
  const bool divides = kv_heads_ > 0 ? heads_ % kv_heads_ == 0 : heads_ == 0;
  if (!divides && args.is("expect", "success")) {
    throw UsageError("heads must be a multiple of kv_heads");
  }
}

Plan AttentionProblem::plan_for(std::string function, std::vector<TensorSpec> inputs, TensorSpec o,
                                double pairs) const {
  o.name = "o";
  o.role = Role::output;
  o.rounding = o.type == Type::i8 ? Rounding::half_up_127 : Rounding::nearest_even;
  Plan plan{.function = std::move(function),
            .types = types_label(type_, type_),
            .tensors = std::move(inputs),
            .rows = head_dim_ > 0 ? o.elements() / head_dim_ : 0,
            .operations = 4 * pairs * heads_ * head_dim_,
            .compute_type = type_,
            .seconds_per_operation = 150e-12};  // each score also has a bound
  plan.tensors.push_back(std::move(o));
  plan.bytes = bytes_moved(plan.tensors);
  return plan;
}

ref::Attention AttentionProblem::sizes() const {
  return {.sequences = batch_,
          .query_heads = heads_,
          .key_heads = kv_heads_,
          .width = head_dim_,
          .queries = seq_len_};
}

int64_t AttentionProblem::first_of(ref::Place place) const {
  const Lengths& tokens = queries();
  const int64_t run = (tokens.is_packed() ? 0 : place.sequence * heads_) + place.head;
  const int64_t start = tokens.is_packed() ? tokens.offsets()[place.sequence] : 0;
  return (run * tokens.inner() + start + place.query) * head_dim_;
}

void AttentionProblem::expect(const Tensors& inputs, Rows rows, const Expect& out) const {
  const ref::Attention op = describe(inputs);
  std::vector<Bounded> o;
  for (int64_t begin = rows.begin; begin < rows.end; begin += kRowsInPiece) {
    const Rows piece = {begin, std::min(begin + kRowsInPiece, rows.end)};
    o.resize(piece.size() * head_dim_);
    ref::attend(op, piece, o);
    for (int64_t row = piece.begin; row < piece.end; ++row) {
      out(static_cast<int>(inputs.size()) - 1, first_of(ref::place_of(op, row)),
          std::span(o).subspan((row - begin) * head_dim_, head_dim_));
    }
  }
}

}  // namespace cuinfer::harness::fmha
