// write_schemas FOLDER: JSON Schemas for editors, from the ops' parameters and the results' fields.
#include <cstdio>
#include <exception>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "conformance/core/common_params.h"
#include "conformance/core/text.h"
#include "conformance/model/calibration_file.h"
#include "conformance/suite/group.h"
#include "reports/fields.h"
#include "reports/files.h"
#include "reports/results_file.h"

namespace cuinfer::harness {
namespace {

using Schema = nlohmann::ordered_json;

Schema typed(const char* type, const std::string& description = "") {
  Schema schema = {{"type", type}};
  if (!description.empty()) schema["description"] = description;
  return schema;
}

Schema one_of(const std::vector<std::string>& words, const std::string& description) {
  return {{"enum", words}, {"description", description}};
}

Schema defined(const std::string& name) { return {{"$ref", "#/definitions/" + name}}; }

Schema list_of(const Schema& item, int fewest = 0) {
  Schema schema = {{"type", "array"}, {"items", item}};
  if (fewest > 0) schema["minItems"] = fewest;
  return schema;
}

Schema closed_object(const Schema& properties, const std::vector<std::string>& required = {}) {
  Schema schema = {{"type", "object"}, {"additionalProperties", false}};
  if (!required.empty()) schema["required"] = required;
  schema["properties"] = properties;
  return schema;
}

Schema document(const char* title, const Schema& body) {
  Schema schema = {{"$schema", "http://json-schema.org/draft-07/schema#"},
                   {"$comment", "Generated: cmake --build build --target update_schemas"},
                   {"title", title}};
  schema.update(body);
  return schema;
}

// Of a file that JsonInput::open() reads.
Schema typed_document(const char* title, const Schema& own, std::vector<std::string> required) {
  Schema properties = {{"$schema", typed("string")}, {"format_version", {{"const", 1}}}};
  properties.update(own);
  required.insert(required.begin(), "format_version");
  Schema body = {{"allowComments", true}, {"allowTrailingCommas", false}};
  body.update(closed_object(properties, required));
  return document(title, body);
}

Schema param_schema(const Param& param) {
  constexpr const char* kTypes[] = {"boolean", "integer", "number", "string", "string"};  // by Kind
  Schema schema = typed(kTypes[static_cast<int>(param.kind)]);
  std::vector<std::string> words = spellings_of(param);
  if (param.kind == Param::Kind::real) words.insert(words.end(), {"nan", "inf", "-inf"});
  if (!words.empty()) {
    const Schema listed = {{"enum", words}};
    schema = param.kind == Param::Kind::word ? listed : Schema{{"anyOf", {schema, listed}}};
  }
  schema["description"] = param.help;
  if (param.fallback) {
    std::visit([&](const auto& value) { schema["default"] = value; }, *param.fallback);
  }
  return schema;
}

// Defines OP.set and OP.sweep, and returns the rule that holds a group of this op to them.
Schema define_op(const Op& op, Schema& definitions) {
  Schema values;
  Schema lists;
  std::vector<std::string> names;
  for (const Param& param : op.params) {
    const std::string shared = "common." + param.name;
    const Schema own = param_schema(param);
    const bool is_common = definitions.contains(shared) && definitions[shared] == own;
    values[param.name] = is_common ? defined(shared) : own;
    lists[param.name] = list_of(defined(op.name + ".set/properties/" + param.name), 1);
    names.push_back(param.name);
  }
  Schema sweep = closed_object(lists);
  const std::string joined = fmt::format("^({0})([, ]+({0}))+$", join(names, "|"));
  sweep["patternProperties"][joined] = defined("together");
  definitions[op.name + ".set"] = closed_object(values);
  definitions[op.name + ".sweep"] = sweep;
  return {{"if", {{"required", {"op"}}, {"properties", {{"op", {{"const", op.name}}}}}}},
          {"then",
           {{"properties",
             {{"set", defined(op.name + ".set")}, {"sweep", defined(op.name + ".sweep")}}}}}};
}

Schema suite_schema() {
  Schema definitions;
  definitions["together"] = list_of(list_of({{"type", {"number", "string", "boolean"}}}, 2), 1);
  std::vector<Param> common;
  append_common_params(common);
  for (const Param& param : common) definitions["common." + param.name] = param_schema(param);

  Schema rules = Schema::array();
  std::vector<std::string> ops;
  for (const Op& op : all_ops()) {
    rules.push_back(define_op(op, definitions));
    ops.push_back(op.name);
  }
  const Schema is_random = {{"required", {"combine"}},
                            {"properties", {{"combine", {{"const", "random"}}}}}};
  const Schema has_draws = {{"required", {"draws"}}};
  rules.push_back({{"if", is_random}, {"then", has_draws}, {"else", {{"not", has_draws}}}});

  Schema draws = typed("integer", "How many combinations a random sweep takes");
  draws["minimum"] = 1;
  Schema repeat = {{"type", {"integer", "array"}},
                   {"description", "How often each case occurs in its network"},
                   {"minimum", 1},
                   {"items", {{"type", "integer"}, {"minimum", 1}}}};
  Schema group = closed_object(
      {{"op", one_of(ops, "conformance --list-ops describes each")},
       {"label", typed("string", "Shown in results, and matched by --filter")},
       {"tier", one_of(tier_names(), "Each tier includes those before it")},
       {"combine", one_of(combine_names(), "Which combinations of the sweep become cases")},
       {"draws", draws},
       {"set", typed("object", "Values for all cases of the group")},
       {"sweep", typed("object", "Values for each key; keys joined by commas move together")},
       {"network", typed("string", "The network whose total time the cases add to")},
       {"repeat", repeat},
       {"cache", one_of(cache_names(), "The state in which perf times the cases")}},
      {"op"});
  group["allOf"] = rules;
  definitions["group"] = group;

  Schema schema = typed_document(
      "An open-cuinfer suite",
      {{"name", typed("string", "Defaults to the file's name")},
       {"description", typed("string")},
       {"include", list_of(typed("string", "A shipped suite, or a path from this file's folder"))},
       {"perf", typed("string", "The suite that perf times in place of this one")},
       {"cases", list_of(defined("group"))}},
      {});
  schema["definitions"] = definitions;
  return schema;
}

Schema known_failures_schema() {
  Schema reason = typed("string", "Why the case is known to fail");
  reason["pattern"] = "\\S";
  const Schema entry = closed_object(
      {{"case", typed("string", "A case id: op key=value ...")},
       {"reason", reason},
       {"backend", one_of({"cudnn", "cuda", "emulated"}, "Where it fails, if not on all")}},
      {"case", "reason"});
  return typed_document("Known failures for open-cuinfer's --expect",
                        {{"known_failures", list_of(entry)}}, {"known_failures"});
}

Schema with(Schema schema, const Schema& more) {
  schema.update(more);
  return schema;
}

Schema complete_object(const Schema& properties) {
  std::vector<std::string> keys;
  for (const auto& member : properties.items()) keys.push_back(member.key());
  return closed_object(properties, keys);
}

Schema calibration_schema() {
  Schema ranges;
  for (const char* key : kRangeKeys) ranges[key] = with(typed("number"), {{"minimum", 0}});
  Schema layer = {{"feature_zero", with(typed("integer", "The code of a GELU of 0"),
                                        {{"minimum", -128}, {"maximum", 127}})},
                  {"ranges", with(complete_object(ranges),
                                  {{"description", "Largest magnitudes, for --call-sequence"}})}};
  for (const char* key : kProductKeys) layer[key] = defined("product");
  Schema schema = typed_document(
      "A calibration of open-cuinfer's --save-calibration",
      {{"model_fingerprint",
        with(typed("string", "Of the model's weights"), {{"pattern", "^[0-9a-f]{16}$"}})},
       {"text", typed("string", "The name of the calibration text")},
       {"tokens", with(typed("integer", "In that text"), {{"minimum", 1}})},
       {"layers", list_of(complete_object(layer))}},
      {"model_fingerprint", "text", "tokens", "layers"});
  schema["definitions"]["product"] = complete_object(
      {{"steps", list_of(with(typed("number", "What one code of an input stands for"),
                              {{"exclusiveMinimum", 0}}))},
       {"bias_shifts", list_of(typed("number", "Added to an output's bias"))}});
  return schema;
}

// Other keys are allowed, as the reader passes over them.
class FieldLister {
 public:
  template <class T>
  void operator()(const char* key, const T& value, reports::Field field = {}) {
    if (field == reports::Field::required) schema["required"].push_back(key);
    schema["properties"][key] = of(value);
  }

  Schema schema = typed("object");

 private:
  static Schema names_of(const auto& choices) {
    Schema listed;
    for (const auto choice : choices) listed["enum"].push_back(reports::name_of(choice));
    return listed;
  }

  template <class T>
  static Schema of(const T& value) {
    if constexpr (std::is_same_v<T, bool>) {
      return typed("boolean");
    } else if constexpr (std::is_integral_v<T>) {
      return typed("integer");
    } else if constexpr (std::is_floating_point_v<T>) {
      return defined("real");
    } else if constexpr (std::is_same_v<T, reports::State>) {
      return names_of(reports::kStates);
    } else if constexpr (std::is_same_v<T, reports::Change>) {
      return names_of(reports::kChanges);
    } else if constexpr (std::is_same_v<T, std::string>) {
      return typed("string");
    } else {
      FieldLister lister;
      reports::visit_fields(value, lister);
      if constexpr (std::is_same_v<T, reports::CaseResult>) lister("reproduce", value.reproduce);
      return lister.schema;
    }
  }

  template <class T>
  static Schema of(const std::optional<T>& /*value*/) {
    return of(T());
  }

  template <class T>
  static Schema of(const std::vector<T>& /*values*/) {
    return list_of(of(T()));
  }
};

Schema results_schema() {
  const reports::Results results;
  FieldLister lister;
  lister("$schema", std::string());
  lister("format_version", 0, reports::Field::required);
  reports::visit_fields(results, lister);
  lister("reproduce", std::string());
  lister("cases", results.cases, reports::Field::required);
  lister.schema["properties"]["format_version"].update(
      {{"minimum", 1}, {"maximum", reports::kFormatVersion}});
  lister.schema["definitions"]["real"]["anyOf"] = {typed("number"),
                                                   {{"enum", {"nan", "inf", "-inf"}}}};
  return document("Results of open-cuinfer's conformance or perf", lister.schema);
}

// A parameter or field is one line, so that a change to it is one line too.
std::string lay_out(const Schema& schema, const std::string& margin = "") {
  std::string flat = schema.dump();
  const bool has_parts = flat.find(R"("properties":)") != std::string::npos ||
                         (schema.is_object() && !schema.empty() && schema.front().is_object());
  if (!has_parts || schema.contains("if")) return flat;
  std::vector<std::string> lines;
  for (const auto& [key, value] : schema.items()) {
    lines.push_back(fmt::format("{} {}{}", margin,
                                schema.is_object() ? Schema(key).dump() + ": " : "",
                                lay_out(value, margin + " ")));
  }
  return fmt::format("{}\n{}\n{}{}", flat.front(), join(lines, ",\n"), margin, flat.back());
}

void write_schemas(const std::string& folder) {
  const auto write = [&](const char* name, const Schema& schema) {
    reports::replace_file(fmt::format("{}/{}.schema.json", folder, name), lay_out(schema) + "\n");
  };
  write("suite", suite_schema());
  write("known_failures", known_failures_schema());
  write("calibration", calibration_schema());
  write("results", results_schema());
}

}  // namespace
}  // namespace cuinfer::harness

int main(int argc, char** argv) {
  try {
    if (argc != 2) throw cuinfer::harness::UsageError("usage: write_schemas FOLDER");
    cuinfer::harness::write_schemas(argv[1]);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return cuinfer::harness::kExitUsage;
  }
}
