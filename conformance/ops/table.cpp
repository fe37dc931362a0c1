// The table of ops. A new family is one more row.
#include <utility>

#include "conformance/core/common_params.h"
#include "conformance/ops/families.h"

namespace cuinfer::harness {

const std::vector<Op>& all_ops() {
  static const std::vector<Op> table = [] {
    std::vector<Op> families[] = {
        bert_ops(),
        {bert_encoder_op()},
        gemm_ops(),
        normalization_ops(),
    };
    std::vector<Op> ops;
    for (std::vector<Op>& family : families) {
      for (Op& op : family) {
        append_common_params(op.params);
        ops.push_back(std::move(op));
      }
    }
    return ops;
  }();
  return table;
}

}  // namespace cuinfer::harness
