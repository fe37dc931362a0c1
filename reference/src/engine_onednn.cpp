// All that depends on oneDNN's version or build. dnnl_sgemm is the same in 2.6 and 3.x. The int8
// functions are not used, because they saturate without VNNI and pass through fp32 with it.
#include <dlfcn.h>
#include <oneapi/dnnl/dnnl.h>
#include <oneapi/dnnl/dnnl_debug.h>

#include <stdexcept>
#include <string>

#include "engines.h"

namespace cuinfer::reference {
namespace {

// Keeps oneDNN on the calling thread for its lifetime. The OpenMP runtime is looked up and not
// linked, so that it is whichever one oneDNN brought. A build on TBB shares one pool among all its
// callers, and needs no limit.
class SingleThreaded {
 public:
  SingleThreaded() {
    if (get_threads_ == nullptr || set_threads_ == nullptr) return;
    before_ = get_threads_();
    set_threads_(1);
  }
  ~SingleThreaded() {
    if (before_ > 0) set_threads_(before_);
  }
  SingleThreaded(const SingleThreaded&) = delete;
  SingleThreaded& operator=(const SingleThreaded&) = delete;

 private:
  static inline const auto get_threads_ =
      reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "omp_get_max_threads"));
  static inline const auto set_threads_ =
      reinterpret_cast<void (*)(int)>(dlsym(RTLD_DEFAULT, "omp_set_num_threads"));
  int before_ = 0;
};

}  // namespace

void multiply_tile(TileShape shape, const float* left, const float* right, float* out) {
  const SingleThreaded single_threaded;
  const dnnl_status_t status = dnnl_sgemm('N', 'T', shape.rows, shape.columns, shape.depth, 1, left,
                                          shape.depth, right, shape.depth, 0, out, shape.columns);
  if (status != dnnl_success) {
    throw std::runtime_error(std::string("oneDNN's sgemm failed: ") + dnnl_status2str(status));
  }
}

}  // namespace cuinfer::reference
