#include "sconce/verify/verify.h"

#include <cmath>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "sconce/devices/registry.h"
#include "sconce/tests/runtime/helpers.h"
#include "sconce/verify/matchers.h"

namespace sconce::test {
namespace {

using verify::Outcome;
using verify::Result;

constexpr char kPolicy[] = "examples/portability/cases/policy";
constexpr char kSmoother[] = "examples/portability/cases/smoother";

// Gives zeros for every use of one primitive whose result has rows of `width`.
class WrongBackend final : public Backend {
 public:
  WrongBackend(Primitive primitive, int64_t width) : primitive_(primitive), width_(width) {}

  absl::StatusOr<void*> allocate(int, size_t bytes) override { return new char[bytes]; }
  void release(int, void* handle, size_t) override { delete[] static_cast<char*>(handle); }
  absl::Status copy_from_host(int, void* handle, size_t at, const void* from, size_t n) override {
    std::memcpy(static_cast<char*>(handle) + at, from, n);
    return absl::OkStatus();
  }
  absl::Status copy_to_host(int, void* handle, size_t at, void* to, size_t n) override {
    std::memcpy(to, static_cast<char*>(handle) + at, n);
    return absl::OkStatus();
  }
  bool supports(const Launch& launch) const override {
    return launch.primitive == primitive_ && launch.outputs[0].size(-1) == width_;
  }
  absl::Status run(Context&, int, const Launch& launch) override {
    const Storage& storage = *launch.outputs[0].storage();
    std::memset(storage.handle(), 0, storage.size());
    return absl::OkStatus();
  }

 private:
  Primitive primitive_;
  int64_t width_;
};

Device wrong_device(std::string_view name, Primitive primitive, int64_t width) {
  EXPECT_TRUE(succeeds(register_backend(name, std::make_unique<WrongBackend>(primitive, width))));
  return must(resolve_device(device(name)));
}

// The files of the policy case under another manifest.
Result result_with(std::string_view manifest, const verify::Options& options = {}) {
  namespace fs = std::filesystem;
  const std::string folder = testing::TempDir() + "/edited";
  fs::remove_all(folder);
  fs::copy(kPolicy, folder);
  fs::remove(folder + "/case.textproto");
  std::ofstream(folder + "/case.textproto") << manifest;
  return verify::verify_case(folder, {Device::cpu()}, options).back();
}

TEST(VerifyTest, NamesTheOperatorAndModuleWhereDevicesPart) {
  const struct {
    Device device;
    std::string_view operator_name, module;
  } cases[] = {{wrong_device("wrong_a", Primitive::kMatmul, 8), "aten::linear", "encoder.0"},
               {wrong_device("wrong_b", Primitive::kMatmul, 3), "aten::linear", "head"},
               {wrong_device("wrong_c", Primitive::kElementwise, 8), "aten::tanh", "encoder.1"},
               {wrong_device("wrong_d", Primitive::kSoftmax, 3), "aten::softmax", ""}};
  for (const auto& c : cases) {
    const std::vector<Result> results = verify::verify_case(kPolicy, {c.device, Device::cpu()});
    ASSERT_EQ(results.size(), 4);
    EXPECT_TRUE(results[0].outcome == Outcome::kFailed && results[1].outcome == Outcome::kFailed);
    EXPECT_TRUE(results[2].outcome == Outcome::kPassed && results[3].outcome == Outcome::kPassed);
    ASSERT_TRUE(results[0].divergence) << results[0].message;
    EXPECT_EQ(results[0].divergence->operator_name, c.operator_name);
    EXPECT_EQ(results[0].divergence->module, c.module);
  }
}

TEST(VerifyTest, TracesAWrongAnswerBackToTheCallThatSpoiltTheState) {
  const Device wrong = wrong_device("wrong_e", Primitive::kMatmul, 2);
  const Result result = verify::verify_case(kSmoother, {wrong})[0];
  EXPECT_TRUE(result.message.starts_with("call 2 (forward): element")) << result.message;
  ASSERT_TRUE(result.divergence);
  EXPECT_EQ(result.divergence->call, 1);
  EXPECT_EQ(result.divergence->module, "mix");
  EXPECT_TRUE(result.divergence->reference == Device::cpu());
}

TEST(VerifyTest, SkipsOnMetaOnlyWhatNeedsValues) {
  EXPECT_TRUE(verify::verify_case(kPolicy, {Device::meta()})[0].outcome == Outcome::kPassed);
  EXPECT_TRUE(verify::verify_case(kSmoother, {Device::meta()})[0].outcome == Outcome::kSkipped);
}

// Every field of version 1. This text must pass for ever.
TEST(ManifestTest, ReadsVersion1) {
  const Result result = result_with(R"(
      version: 1 description: "all" recorded_with: "PyTorch" model: "model.pt" weights: ""
      tolerance: 1e-5 reload: true
      calls { method: "forward" inputs: "2.inputs.pt" keywords: "2.keywords.pt"
              answer: "2.answer.pt" }
      calls { inputs: "2.inputs.pt" answer: "2.answer.pt" tolerance: 1 }
      calls { inputs: "3.inputs.pt" raises: "must be positive" })");
  EXPECT_TRUE(result.outcome == Outcome::kPassed) << result.message;
}

TEST(ManifestTest, FailuresNameTheirCause) {
  const std::string start = "version: 1 model: 'model.pt'\n";
  const std::pair<std::string, std::string_view> cases[] = {
      {"version: 2 shiny { new: 1 }", "Update Sconce"},
      {"model: 'model.pt'", "no version"},
      {"", "no version"},
      {"version: 1", "no `model`"},
      {start, "no `calls`"},
      {start + "tolerence: 1", "line 2"},
      {start + "calls {", "line 2"},
      {start + "calls { inputs: '1.inputs.pt' }", "needs an `answer`"},
      {start + "calls { answer: '1.answer.pt' raises: 'x' }", "along with"},
      {start + "calls { answer: '/1.answer.pt' }", "is absolute"},
      {start + "tolerance: nan calls { raises: 'x' }", "from 0 up"},
      {start + "calls { inputs: 'absent.pt' raises: 'absent' }", "cannot open"},
      {start + "calls { method: 'act' answer: '1.answer.pt' }", "no method 'act'"},
      {start + "calls { inputs: '1.inputs.pt' raises: 'positive' }", "it returned"},
      {start + "calls { inputs: '3.inputs.pt' raises: 'RaiseException' }", "should raise"},
      {start + "calls { inputs: '1.inputs.pt' answer: '2.answer.pt' }", "not float32[1, 3]"},
      {start + "calls { inputs: '2.inputs.pt' answer: '2.answer.pt' }", "[chances] element 0"},
      {start + "weights: '1.answer.pt' calls { raises: 'x' }", "chances"}};
  for (const auto& [manifest, words] : cases) {
    const Result result = result_with(manifest);
    EXPECT_TRUE(result.outcome == Outcome::kFailed && result.message.find(words) != words.npos)
        << manifest << " gave " << result.message;
  }
}

TEST(ManifestTest, OptionsOverrideItAndItCanRuleOutAReload) {
  const std::string manifest =
      "\xef\xbb\xbfversion: 1\r\nmodel: 'model.pt'\r\n"
      "calls { inputs: '2.inputs.pt' answer: '2.answer.pt' tolerance: 1 }\r\n";
  EXPECT_TRUE(result_with(manifest).outcome == Outcome::kPassed);
  EXPECT_TRUE(result_with(manifest, {.tolerance = 1e-3}).outcome == Outcome::kFailed);
  EXPECT_TRUE(result_with(manifest + "reload: false").outcome == Outcome::kSkipped);
}

TEST(MatchersTest, RefuseWhatIsWrongAndSayWhy) {
  std::ostringstream why;
  EXPECT_FALSE(verify::PassesOn("absent").MatchAndExplain(kPolicy, &why));
  EXPECT_FALSE(verify::PassesOn("cpu").MatchAndExplain(verify::cases_in("tests")[0], &why));
  const verify::IsCloseTo close(Value(floats({1, 2}, {2})), 0.01);
  EXPECT_TRUE(close.MatchAndExplain(floats({1.01, 2}, {2}), nullptr));
  EXPECT_FALSE(close.MatchAndExplain(floats({1, 2.5}, {2}), &why));
  EXPECT_FALSE(close.MatchAndExplain(floats({1, NAN}, {2}), nullptr));
  EXPECT_FALSE(close.MatchAndExplain(absl::AbortedError("it raised"), &why));
  const Tensor hollow = must(Tensor::view_of(Storage::meta(8), DType::kFloat32, {2}, {1}, 0));
  EXPECT_FALSE(close.MatchAndExplain(hollow, nullptr));
  EXPECT_TRUE(fails_with(absl::UnknownError(why.str()),
                         {"absent", "case.textproto", "element 1", "it raised"}));
}

}  // namespace
}  // namespace sconce::test
