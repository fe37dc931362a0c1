// The keys of the results file, listed once for both its writer and its reader.
#pragma once

#include <concepts>
#include <type_traits>

#include "reports/results.h"

namespace cuinfer::reports {

enum class Field {
  plain,       // left out when it is zero, false or empty
  required,    // always written, and a file without it is damaged
  every_digit  // plain, but not cut to six digits
};

// The writer visits const objects, and the reader mutable ones.
template <class T, class Struct>
concept Is = std::same_as<std::remove_const_t<T>, Struct>;

void visit_fields(Is<Machine> auto& machine, auto& visit) {
  visit("backend", machine.backend, Field::required);
  visit("card", machine.card);
  visit("compute_capability", machine.compute_capability);
  visit("driver", machine.driver);
  visit("cuda_runtime", machine.cuda_runtime);
  visit("card_memory_bytes", machine.card_memory_bytes);
  visit("l2_bytes", machine.l2_bytes);
  visit("cpu", machine.cpu);
  visit("cpu_threads", machine.cpu_threads);
  visit("system", machine.system);
  visit("library_path", machine.library_path);
  visit("library_build_id", machine.library_build_id);
  visit("implementations_not_run", machine.implementations_not_run);
}

void visit_fields(Is<WrongElement> auto& element, auto& visit) {
  visit("index", element.index);
  visit("expected", element.expected, Field::every_digit);
  visit("got", element.got, Field::every_digit);
  visit("bound", element.bound, Field::every_digit);
}

void visit_fields(Is<ErrorMap> auto& map, auto& visit) {
  visit("rows", map.rows);
  visit("columns", map.columns);
  visit("wrong_share", map.wrong_share);
}

void visit_fields(Is<OutputResult> auto& output, auto& visit) {
  visit("name", output.name);
  visit("axes", output.axes);
  visit("shape", output.shape);
  visit("judged", output.judged);
  visit("wrong", output.wrong);
  visit("exact", output.exact);
  visit("worst_share", output.worst_share);
  visit("mean_signed_error", output.mean_signed_error);
  visit("worst", output.worst);
  visit("histogram", output.histogram);
  visit("map", output.map);
}

void visit_fields(Is<Run> auto& run, auto& visit) {
  visit("implementation", run.implementation);
  visit("step", run.step);
  visit("check", run.check);
  visit("chosen", run.chosen);
  visit("passed", run.passed, Field::required);
  visit("message", run.message);
  visit("outputs", run.outputs);
}

void visit_fields(Is<PeerTiming> auto& peer, auto& visit) {
  visit("name", peer.name, Field::required);
  visit("microseconds", peer.microseconds, Field::required);
}

void visit_fields(Is<Timing> auto& timing, auto& visit) {
  visit("implementation", timing.implementation);
  visit("method", timing.method);
  visit("cache", timing.cache);
  visit("microseconds", timing.microseconds, Field::required);
  visit("samples", timing.samples);
  visit("operations", timing.operations, Field::every_digit);
  visit("bytes", timing.bytes, Field::every_digit);
  visit("ceiling", timing.ceiling);
  visit("ceiling_share", timing.ceiling_share);
  visit("clock_mhz", timing.clock_mhz);
  visit("peers", timing.peers);
}

void visit_fields(Is<Comparison> auto& comparison, auto& visit) {
  visit("change", comparison.change, Field::required);
  visit("other_microseconds", comparison.other_microseconds);
  visit("other_samples", comparison.other_samples);
  visit("ratio", comparison.ratio);
  visit("ratio_low", comparison.ratio_low);
  visit("ratio_high", comparison.ratio_high);
  visit("measurements", comparison.measurements);
  visit("differences", comparison.differences);
  visit("profile", comparison.profile);
}

void visit_fields(Is<Regression> auto& regression, auto& visit) {
  visit("kind", regression.kind, Field::required);
  visit("other", regression.other);
  visit("min_effect", regression.min_effect);
  visit("false_alarm_rate", regression.false_alarm_rate);
  visit("most_inconclusive", regression.most_inconclusive);
  visit("missing", regression.missing);
}

void visit_fields(Is<PlantedFault> auto& fault, auto& visit) {
  visit("op", fault.op, Field::required);
  visit("name", fault.name, Field::required);
  visit("description", fault.description);
}

void visit_fields(Is<FaultTrial> auto& trial, auto& visit) {
  visit("name", trial.name, Field::required);
  visit("caught", trial.caught, Field::required);
  visit("complaint", trial.complaint);
}

void visit_fields(Is<Shrunk> auto& shrunk, auto& visit) {
  visit("id", shrunk.id, Field::required);
  visit("message", shrunk.message);
  visit("reproduce", shrunk.reproduce);
  visit("attempts", shrunk.attempts);
}

void visit_fields(Is<Shard> auto& shard, auto& visit) {
  visit("index", shard.index, Field::required);
  visit("count", shard.count, Field::required);
  visit("selection", shard.selection, Field::required);
}

void visit_fields(Is<Merge> auto& merge, auto& visit) {
  visit("shards", merge.shards, Field::required);
  visit("missing", merge.missing);
  visit("doubled", merge.doubled);
  visit("cards", merge.cards);
}

// All but `reproduce`, which most cases take from the file's pattern.
void visit_fields(Is<CaseResult> auto& result, auto& visit) {
  visit("id", result.id, Field::required);
  visit("state", result.state, Field::required);
  visit("counts_as_failure", result.counts_as_failure);
  visit("op", result.op);
  visit("family", result.family);
  visit("types", result.types);
  visit("label", result.label);
  visit("network", result.network);
  visit("repeat", result.repeat);
  visit("guess", result.guess);
  visit("message", result.message);
  visit("rows", result.rows);
  visit("rows_checked", result.rows_checked);
  visit("seconds", result.seconds);
  visit("runs", result.runs);
  visit("timing", result.timing);
  visit("comparison", result.comparison);
  visit("faults", result.faults);
  visit("smallest", result.smallest);
  visit("dump", result.dump);
}

void visit_fields(Is<Ceiling> auto& ceiling, auto& visit) {
  visit("name", ceiling.name, Field::required);
  visit("rate", ceiling.rate, Field::required);
  visit("method", ceiling.method);
}

void visit_fields(Is<LayerResult> auto& layer, auto& visit) {
  visit("name", layer.name, Field::required);
  visit("judged", layer.judged);
  visit("wrong", layer.wrong);
  visit("worst_share", layer.worst_share);
  visit("mean_cosine", layer.mean_cosine);
  visit("worst_cosine", layer.worst_cosine);
  visit("relative_error", layer.relative_error);
}

void visit_fields(Is<TagAgreement> auto& tags, auto& visit) {
  visit("tokens", tags.tokens);
  visit("same", tags.same);
  visit("entities", tags.entities);
  visit("same_entities", tags.same_entities);
}

void visit_fields(Is<ModelResult> auto& model, auto& visit) {
  visit("name", model.name, Field::required);
  visit("description", model.description);
  visit("encoder", model.encoder);
  visit("calibration", model.calibration);
  visit("text", model.text);
  visit("sentences", model.sentences);
  visit("tokens", model.tokens);
  visit("layers", model.layers);
  visit("tags", model.tags);
  visit("min_cosine", model.min_cosine);
  visit("min_tags", model.min_tags);
  visit("min_entities", model.min_entities);
}

// All but `cases`, which are written one a line.
void visit_fields(Is<Results> auto& results, auto& visit) {
  visit("program", results.program, Field::required);
  visit("version", results.version);
  visit("command", results.command);
  visit("suite", results.suite);
  visit("tier", results.tier);
  visit("seed", results.seed);
  visit("started", results.started);
  visit("seconds", results.seconds);
  visit("left_out_by_tier", results.left_out_by_tier);
  visit("left_out_by_filter", results.left_out_by_filter);
  visit("left_out_by_time", results.left_out_by_time);
  visit("not_run", results.not_run);
  visit("machine", results.machine, Field::required);
  visit("notes", results.notes);
  visit("ceilings", results.ceilings);
  visit("model", results.model);
  visit("shard", results.shard);
  visit("regression", results.regression);
  visit("faults", results.faults);
  visit("checks", results.checks);
  visit("merge", results.merge);
  visit("journals", results.journals);
}

// Stands for a case's id in the file's pattern of reproduction commands.
inline constexpr std::string_view kIdMark = "{id}";

}  // namespace cuinfer::reports
