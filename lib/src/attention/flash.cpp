#include "attention/flash.h"

namespace cuinfer {

const Implementations<FlashProblem>& flash_implementations() {
  static const Implementations<FlashProblem> list = {
      flash_decode(),        flash_sm90(),           flash_portable(), flash_int8_in_registers(),
      flash_int8_streamed(), flash_int8_long_sums(),
  };
  return list;
}

}  // namespace cuinfer
