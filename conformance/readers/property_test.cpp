// Seeded properties of the readers. A failure names its seed, which alone decides the input.
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <ctime>
#include <fstream>

#include <fmt/format.h>

#include "conformance/core/fill.h"
#include "conformance/core/text.h"
#include "conformance/model/calibration_file.h"
#include "conformance/model/safetensors.h"
#include "conformance/readers/reading.h"
#include "conformance/suite/limits.h"
#include "conformance/suite/suite.h"
#include "conformance/tests/support.h"
#include "reports/results_file.h"

namespace cuinfer::harness {
namespace {

template <typename List>
auto any_of(Random& random, const List& choices) {
  return choices[random.bits() % std::size(choices)];
}

const std::vector<SuiteCase>& shipped_cases() {
  static const std::vector<SuiteCase> cases = load_suite("bert_int8").cases;
  return cases;
}

// One to three slips of the kinds that editors, disks and scripts make.
std::string damage(std::string bytes, Random& random) {
  const std::vector<std::string> pieces =
      split(R"(, : [ ] { } " \ // /* null true -1 0 0.5 1e308 2147483648 9223372036854775807 )"
            R"(18446744073709551616 "nan" "" [] {} \u0000 \u001b \ud800 % ')",
            " ");
  for (int64_t slips = random.integer(1, 3); slips > 0 && !bytes.empty(); --slips) {
    const size_t at = random.bits() % bytes.size();
    const size_t digit = std::min(bytes.find_first_of("0123456789", at), bytes.size() - 1);
    const int64_t slip = random.integer(0, 9);
    if (slip == 0) bytes.resize(at);
    if (slip == 1) bytes.erase(at, random.integer(1, 20));
    if (slip == 2) bytes[at] = static_cast<char>(random.bits());
    if (slip == 3) bytes.insert(at, bytes.substr(random.bits() % bytes.size(), 30));
    if (slip == 4 || slip == 5) bytes.insert(at, any_of(random, pieces));
    if (slip == 6 || slip == 7) bytes.replace(digit, 1, any_of(random, pieces));
    if (slip >= 8) bytes[digit] = static_cast<char>('0' + random.integer(0, 9));
  }
  return bytes;
}

// Writes JSON in random letter case, with comments and line ends between its tokens.
class Typist {
 public:
  explicit Typist(Random& random) : random_(random) {}

  void put(std::string_view token) {
    constexpr const char* kGaps[] = {"", " ", "\t", "\n", "\r\n", "/* , ] \" */", "// }, \" /*\n"};
    text.append(any_of(random_, kGaps));
    last_line = 1 + std::ranges::count(text, '\n');
    last_column = static_cast<int64_t>(text.size() - text.rfind('\n'));
    text.append(token);
  }

  void word(std::string letters) {
    for (char& c : letters) c = random_.bits() % 2 == 0 ? c : static_cast<char>(std::toupper(c));
    put("\"" + letters + "\"");
  }

  void key(const std::string& name, const char* before = ",") {
    put(before);
    word(name);
    put(":");
  }

  void value(const Param& param, const Value& held) {
    std::vector<std::string> names = {text_of(held)};
    if (std::holds_alternative<std::string>(held)) {
      if (param.kind == Param::Kind::path) return put("\"" + names[0] + "\"");
      names = spellings_of(harness::word("", names, ""));
    } else if (names[0] != "nan" && !names[0].ends_with("inf")) {
      return put(names[0]);
    }
    word(any_of(random_, names));
  }

  // Up to the last of its settings.
  void open_suite(const Case& test) {
    key("format_version", "{");
    put("1");
    key("cases");
    put("[");
    key("op", "{");
    word(test.op->name);
    key("set");
    for (const Param& param : test.op->params) {
      key(param.name, &param == test.op->params.data() ? "{" : ",");
      value(param, test.args.value(param.name));
    }
  }

  std::string text;
  int64_t last_line = 0;  // of the last token
  int64_t last_column = 0;

 private:
  Random& random_;
};

class Readers : public FolderTest {
 protected:
  // Not write(), which waits for the disk.
  std::string save(const std::string& bytes) const {
    ::unlink(path("input").c_str());
    std::ofstream(path("input"), std::ios::binary) << bytes;
    return path("input");
  }

  bool takes(Format format, const std::string& bytes) const {
    return check_reading(format, save(bytes), bytes);
  }
};

TEST_F(Readers, ADamagedFileGivesAResultOrAComplaint) {
  constexpr int kTries = 1500;
  for (const Format format : kFormats) {
    const std::string sample = sample_file(format);
    ASSERT_TRUE(takes(format, sample)) << sample;
    int taken = 0;
    for (int seed = 0; seed < kTries; ++seed) {
      Random random(seed);
      const std::string bytes = damage(sample, random);
      ASSERT_NO_THROW(taken += takes(format, bytes)) << "seed " << seed << ": " << printable(bytes);
    }
    // Both outcomes are common, or the test would say little.
    EXPECT_GT(taken, kTries / 100) << sample;
    EXPECT_LT(taken, kTries / 2) << sample;
  }
}

TEST_F(Readers, ACaseHasOneIdHoweverItIsTyped) {
  for (int seed = 0; seed < 300; ++seed) {
    Random random(seed);
    const SuiteCase entry = any_of(random, shipped_cases());
    Typist typist(random);
    typist.open_suite(entry.test);
    const std::string text = (seed % 2 == 0 ? "\xEF\xBB\xBF" : "") + typist.text + "}}]}";
    ASSERT_EQ(load_suite(save(text)).cases.at(0).id, entry.id) << "seed " << seed << ": " << text;
  }
}

TEST_F(Readers, ASlipIsToldWhereItStands) {
  for (int seed = 0; seed < 300; ++seed) {
    Random random(seed);
    const Case test = any_of(random, shipped_cases()).test;
    Typist typist(random);
    typist.open_suite(test);
    typist.put(",");
    const bool trailing_comma = seed % 3 == 0;
    if (!trailing_comma) typist.word(seed % 3 == 1 ? "zebra" : test.op->params[0].name);
    const std::string place =
        fmt::format("input: line {}, column {}: ", typist.last_line, typist.last_column);
    typist.put(trailing_comma ? "}}]}" : ": 1}}]}");
    EXPECT_HOLDS(usage_error_of([&] { load_suite(save(typist.text)); }), place) << "seed " << seed;
  }
}

TEST_F(Readers, APathOfAnyBytesComesBackFromItsId) {
  const Op& op = find_op("layer_norm");
  for (int seed = 0; seed < 500; ++seed) {
    Random random(seed);
    std::string typed;
    for (int64_t i = random.integer(1, 12); i > 0; --i) {
      typed += i % 2 == 0 ? static_cast<char>(random.integer(1, 255))
                          : any_of(random, std::string_view("%2aF '\"=\n"));
    }
    const std::string id =
        make_case(op, std::vector<Setting>{{"tokens", "1"}, {"hidden", "8"}, {"inputs", typed}})
            .id();
    ASSERT_EQ(parse_case(id).args.word("inputs"), typed) << "seed " << seed;
    ASSERT_EQ(shell_quote(id), "'" + id + "'") << "seed " << seed;
  }
}

// Sizes are worked out again in long double, which does not wrap.
TEST_F(Readers, NoSizesGetATensorPastTheLimit) {
  constexpr int64_t kSizes[] = {INT64_MIN, INT32_MIN, -1,        0,         1 << 10,  1 << 16,
                                1 << 20,   1 << 30,   INT32_MAX, 1LL << 32, INT64_MAX};
  int past_limit = 0;
  for (int seed = 0; seed < 10000; ++seed) {
    Random random(seed);
    Case test = any_of(random, shipped_cases()).test;
    if (!test.op->problem) continue;
    std::vector<Value> values = test.args.values();
    for (Value& value : values) {
      if (std::holds_alternative<int64_t>(value) && random.bits() % 2 == 0) {
        value = any_of(random, kSizes);
      }
    }
    test.args = Args(test.op->params, values);
    try {
      validate_case(test);
    } catch (const UsageError& error) {
      past_limit += std::string_view(error.what()).ends_with("1.0 TiB") ? 1 : 0;
      continue;
    }
    for (const TensorSpec& spec : test.op->problem(test.args)->plan().tensors) {
      long double bytes = spec.absent ? 0 : size_of(spec.type);
      for (const Axis& axis : spec.axes) bytes *= std::max<int64_t>(axis.size, 0);
      ASSERT_LE(bytes, kLargestTensorBytes) << spec.name << " of " << test.id();
    }
  }
  EXPECT_GT(past_limit, 100);
}

TEST_F(Readers, ResultsReadBackAsTheyWereWritten) {
  for (int seed = 0; seed < 100; ++seed) {
    const reports::Results drawn = random_results(seed);
    const std::string text = reports::results_json(drawn);
    const reports::Results read = reports::parse_results(text, "drawn");
    ASSERT_EQ(reports::results_json(read), text) << "seed " << seed;
    ASSERT_EQ(read.seed, drawn.seed) << "seed " << seed;
    ASSERT_TRUE(std::ranges::equal(read.cases, drawn.cases, {}, &reports::CaseResult::reproduce,
                                   &reports::CaseResult::reproduce))
        << "seed " << seed;
  }
}

TEST_F(Readers, AnyFiniteFloatInACalibrationKeepsItsBits) {
  Calibration written = parse_calibration(sample_file(Format::calibration), "sample");
  std::vector<float>& shifts = written.layers.at(0).products[kQkvProduct].bias_shifts;
  Random random(1);
  while (shifts.size() < 20000) {
    const auto value = std::bit_cast<float>(static_cast<uint32_t>(random.bits()));
    if (std::isfinite(value)) shifts.push_back(value);
  }
  const Calibration read = parse_calibration(calibration_json(written), "written");
  EXPECT_TRUE(std::ranges::equal(
      std::as_bytes(std::span(shifts)),
      std::as_bytes(std::span(read.layers.at(0).products[kQkvProduct].bias_shifts))));
}

TEST_F(Readers, WeightsReadBackAsTheyWereWritten) {
  const std::pair<const char*, Type> types[] = {
      {"F32", Type::f32}, {"F16", Type::f16}, {"BF16", Type::bf16}};
  for (int seed = 0; seed < 100; ++seed) {
    Random random(seed);
    std::map<std::string, std::vector<float>> written;
    std::vector<std::string> entries;
    std::string data;
    for (int64_t i = random.integer(0, 5); i > 0; --i) {
      const auto [dtype, type] = any_of(random, types);
      const int64_t rows = random.integer(0, 200);
      const int64_t columns = random.integer(0, 200);
      std::vector<double> values(rows * columns);
      for (double& value : values) value = static_cast<double>(random.integer(-100, 100));
      const size_t begin = data.size();
      data.resize(begin + values.size() * size_of(type));
      std::vector<char> stored(data.size() - begin);
      reference::write(stored.data(), type, 0, 1, values);
      std::ranges::copy(stored, data.data() + begin);
      written[std::to_string(i)].assign(values.begin(), values.end());
      entries.push_back(
          fmt::format(R"("{}": {{"dtype": "{}", "shape": [{}, {}], "data_offsets": [{}, {}]}})", i,
                      dtype, rows, columns, begin, data.size()));
    }
    std::map<std::string, std::vector<float>> read;
    const std::string file = save(safetensors_file("{" + join(entries, ",") + "}", data));
    for (const auto& [name, tensor] : list_safetensors_file(file)) read[name] = tensor.read();
    ASSERT_TRUE(read == written) << "seed " << seed;
  }
}

std::string repeated(int count, const std::string& pattern) {
  std::vector<std::string> items(count);
  for (int i = 0; i < count; ++i) items[i] = fmt::format(fmt::runtime(pattern), i);
  return join(items, ",");
}

// Time in the square of this count would be most of a minute.
TEST_F(Readers, AHeaderOfManyTensorsIsReadInLinearTime) {
  const std::string entry = R"("{}": {{"dtype": "F32", "shape": [0], "data_offsets": [0, 0]}})";
  const std::string file = save(safetensors_file("{" + repeated(60000, entry) + "}", ""));
  const std::clock_t start = std::clock();
  EXPECT_EQ(list_safetensors_file(file).size(), 60000);
  EXPECT_LT(std::clock() - start, 5 * CLOCKS_PER_SEC);
}

TEST_F(Readers, SmallResultsCannotAskForHugeMemoryOrAShardThatIsNotThere) {
  const auto complaint = [](const std::string& more) {
    return usage_error_of([&] {
      reports::parse_results(
          R"({"format_version": 1, "program": "perf", "machine": {"backend": "cpu"}, )" + more,
          "r");
    });
  };
  EXPECT_HOLDS(complaint(R"("reproduce": "{id})" + std::string(1 << 18, 'x') + R"(", "cases": [)" +
                         repeated(5000, R"({{"id": "{}", "state": "passed"}})") + "]}"),
               ".reproduce is too long");
  EXPECT_HOLDS(complaint(R"("shard": {"index": 3, "count": 2, "selection": ""}, "cases": []})"),
               ".shard has an index outside 1 to its count");
}

}  // namespace
}  // namespace cuinfer::harness
