// The faults of the fused encoder. fault_model.cpp knows the slips by their names.
#include <string>
#include <utility>

#include "conformance/ops/encoder/synthetic.h"

namespace cuinfer::harness::fused {
namespace {

struct Slip {
  const char* name;
  const char* description;
  CaseCondition condition;  // empty: any case
};

CaseCondition above(std::string key, int64_t value) {
  return [key = std::move(key), value](const Args& args) { return args.integer(key) > value; };
}

bool judges_all(const Args& args) {
  const Shape shape = shape_of_case(args);
  return shape.judges_every_layer && shape.judged_sequences == shape.batch && shape.tokens() > 0;
}

std::vector<Slip> batch_slips() {
  const CaseCondition padded = not_having("lengths", "full");
  return {
      {"first length for all", "Every sequence gets the length of the first.", padded},
      {"length unsigned", "A negative length counts as a long one.", having("lengths", "wild")},
      {"length in 16 bits", "A length is narrowed before it is limited.",
       having("lengths", "wild")},
      {"empty sequence given a token", "A length is at least 1.", padded},
      {"padding not zeroed", "The states past a length are the norm's bias.", padded},
      {"position after packing", "A position follows from the row among the real tokens.", padded},
      {"ids after packing", "An id is read at its row among the real tokens.", padded},
      {"position off by one", "Each token gets the embedding of the next position."},
      {"segment ignored", "Every token is in segment 0.", having("segments", "true")},
      {"segment 0 left out", "With NULL segments, no segment is added.",
       having("segments", "false")},
      {"tables not rounded", "The embeddings stay in float.", having("type", "f32")},
      {"bad id clamped", "An id outside its table takes the nearest row.",
       not_having("bad_id", "none")},
  };
}

std::vector<Slip> weight_slips() {
  return {
      {"one scale for all outputs", "Weights have a scale for the tensor, not for each row."},
      {"first step for all inputs", "Weights take in one step, not that of each input."},
      {"mean not removed", "The weights that read a state do not sum to zero."},
      {"norm's scale not folded", "The weights that read a state lack its norm's scale."},
      {"norm's bias not folded", "The bias of a product that reads a state lacks its norm's."},
      {"weights truncated", "Weights are cut towards zero, not rounded."},
      {"zero row divided by its scale", "A row of zeros gives NaN."},
      {"scales in half", "The scale of each output is kept in fp16."},
      {"bias from the next channel", "Each channel gets the bias of the one after it."},
      {"last term dropped", "Each sum of a product ends one term early."},
  };
}

std::vector<Slip> state_slips() {
  return {
      {"last part of the moments lost", "The last 64 columns or fewer are not summed.",
       above("hidden", 64)},
      {"moments over the padded width", "The sums are divided by a multiple of 64."},
      {"moments of the half sums", "The moments are taken after the sums are rounded."},
      {"codes of the half sums", "The codes are taken after the sums are rounded."},
      {"variance about zero", "The square of the mean is not taken off."},
      {"variance over n - 1", "The variance is that of a sample."},
      {"epsilon left out", "Nothing is added to the variance."},
      {"epsilon outside the root", "Epsilon is added to the deviation."},
      {"steps of the layer before", "A state is coded for the wrong layer.", above("layers", 1)},
      {"stale moments in a product", "The product `up` takes r from the layer's input."},
      {"r of the row eight on", "A product takes r from the other row that a thread holds."},
      {"bias scaled by r", "The bias is added before the product with r."},
      {"stale moments in a residual", "The second residual has the moments of the layer's input."},
      {"stale sums in a residual", "The second residual has the sums of the layer's input."},
      {"residual not normalised", "The sums are added without their norm."},
      {"residual keeps its mean", "The mean is not taken off the sums."},
      {"residual in half", "The normalised residual is rounded before it is added."},
      {"embeddings' norm in every layer", "The first residual always has the first norm.",
       above("layers", 1)},
      {"last norm mistaken", "The hidden states have the last layer's other norm."},
  };
}

std::vector<Slip> branch_slips() {
  return {
      {"values not divided", "The values are not in the projection's steps."},
      {"values rounded before their step", "The values pass through fp16 twice."},
      {"scores scaled by hidden", "Scores are divided by the root of the whole width.",
       above("heads", 1)},
      {"padding attended to", "The keys past a length take part.", not_having("lengths", "full")},
      {"next sequence attended to", "The next sequence's first key takes part.", above("batch", 1)},
      {"last key lost", "A sequence's last key takes no part."},
      {"context truncated", "The result of attention is cut towards zero, not rounded."},
      {"sigmoid for GELU", "GELU is taken as x * sigmoid(1.702 x)."},
      {"featureZero not added", "A GELU of 0 has the code 0."},
      {"featureZero not taken off", "The product `down` takes the codes as they are."},
      {"limited before featureZero", "The codes are limited first, and shifted afterwards."},
  };
}

Fault bit_differs(std::string name, std::string description, const std::string& tensor) {
  return spoil(std::move(name), std::move(description), tensor,
               [tensor](FaultyCall& call) { call.flips.push_back({tensor, 0}); });
}

}  // namespace

Faults encoder_faults() {
  // Rounding the context through fp16 is within the bound of attention, so it is no fault.
  Faults faults{
      .outputs = {{"hidden_states", {Type::f16}},
                  {"layer0_input_codes", {Type::i8}},
                  {"layer0_qkv", {Type::f16}},
                  {"layer0_context"},
                  {"layer0_middle_codes", {Type::i8}},
                  {"layer0_features", {Type::i8}},
                  {"layer1_input_sums", {Type::f16}}},
      .own = {bit_differs("copies change the result",
                          "One bit differs when the stages are copied out.", "hidden_with_copies"),
              bit_differs("result depends on the batch",
                          "One bit differs when a sequence is run alone.", "hidden_alone")}};
  for (const auto list : {batch_slips, weight_slips, state_slips, branch_slips}) {
    for (const auto& [name, description, condition] : list()) {
      Fault& fault =
          faults.own.emplace_back(slip(name, description, run_fp32_model).only_if(judges_all));
      if (condition) fault.conditions.push_back(condition);
    }
  }
  return faults;
}

}  // namespace cuinfer::harness::fused
