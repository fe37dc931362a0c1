// A model and its calibration, as cuinferExtCreateEncoder takes them.
#pragma once

#include <vector>

#include <ixinfer/ext_encoder.h>

#include "conformance/model/calibration.h"

namespace cuinfer::harness {

class CalibratedModel {
 public:
  // The calibration is that model's. The model must outlive this object.
  CalibratedModel(const reference::BertModel& model, Calibration calibration);
  CalibratedModel(const CalibratedModel&) = delete;
  CalibratedModel& operator=(const CalibratedModel&) = delete;

  const cuinferExtEncoderModel_t& description() const { return description_; }

 private:
  Calibration calibration_;
  std::vector<std::array<std::vector<float>, kBertProducts>> biases_;  // with their shifts
  std::vector<cuinferExtEncoderLayer_t> layers_;
  cuinferExtEncoderModel_t description_;
};

}  // namespace cuinfer::harness
