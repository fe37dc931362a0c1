#include "reports/accuracy.h"

#include <fmt/format.h>

#include <cmath>

#include "reports/wording.h"

namespace cuinfer::reports {
namespace {

// `value` is NaN if it was not measured, and `minimum` is 0 if there is none.
AccuracyFigure held_to(double minimum, const char* name, double value, std::string text) {
  const bool gated = minimum > 0;
  const bool missed = gated && !(value >= minimum);
  if (gated) {
    text += fmt::format(", which {} the minimum of {:g}", missed ? "misses" : "meets", minimum);
  }
  return {name, text + ".", gated, missed};
}

AccuracyFigure tag_figure(double minimum, const char* name, int64_t same, int64_t tokens,
                          std::string_view which) {
  if (tokens <= 0) return held_to(minimum, name, NAN, fmt::format("No tokens{}", which));
  const double share = static_cast<double>(same) / static_cast<double>(tokens);
  return held_to(minimum, name, share,
                 fmt::format("The tag is fp32's on {} of {}{}: {:.2f}%", grouped(same),
                             counted(tokens, "token"), which, 100 * share));
}

}  // namespace

std::vector<AccuracyFigure> accuracy_figures(const Results& results) {
  if (!results.model || results.model->layers.empty()) return {};
  const ModelResult& model = *results.model;
  const double cosine = model.layers.back().mean_cosine;
  std::vector<AccuracyFigure> figures = {
      held_to(model.min_cosine, "mean cosine", cosine,
              fmt::format("The final states' mean cosine with fp32 is {:.4f}", cosine))};
  const TagAgreement tags = model.tags.value_or(TagAgreement());
  if (tags.tokens > 0 || model.min_tags > 0) {
    figures.push_back(tag_figure(model.min_tags, "tag agreement", tags.same, tags.tokens, ""));
  }
  if (tags.entities > 0 || model.min_entities > 0) {
    figures.push_back(tag_figure(model.min_entities, "entity agreement", tags.same_entities,
                                 tags.entities, " that fp32 tags as entities"));
  }
  return figures;
}

}  // namespace cuinfer::reports
