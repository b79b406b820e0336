// What must hold for any program and any value, tried on seeded random ones.
#include <random>

#include "absl/strings/str_replace.h"
#include "sconce/runtime/move_value.h"
#include "sconce/runtime/saving/checkpoint.h"
#include "sconce/tests/robustness/archives.h"
#include "sconce/tests/robustness/fuzz/arguments.h"
#include "sconce/tests/robustness/helpers.h"
#include "sconce/tests/support/compare.h"
#include "sconce/tests/support/opaque_backend.h"

namespace sconce::test {
namespace {

// Each takes and gives tensors of [2, 4, 4, 4], and is smooth enough for rounding not to grow.
constexpr std::string_view kSteps[] = {
    "torch.add(A, B)",
    "torch.sub(A, B, alpha=0.5)",
    "torch.mul(A, torch.sigmoid(B))",
    "torch.relu(A)",
    "torch.tanh(A)",
    "torch.gelu(A)",
    "torch.hardtanh(A, 0., 6.)",
    "torch.softmax(A, D)",
    "torch.div(torch.cumsum(A, D), 4)",
    "torch.add(A, torch.mean(B, [D], True))",
    "torch.maximum(A, torch.amax(B, [D], True))",
    "torch.transpose(A, D, 2)",
    "torch.flip(A, [D])",
    "torch.contiguous(A, memory_format=2)",
    "torch.reshape(torch.flatten(torch.transpose(A, 1, 3)), [2, 4, 4, 4])",
    "torch.cat([torch.slice(A, D, 1), torch.slice(B, D, 0, 1)], D)",
    "torch.clone(torch.expand(torch.slice(A, D, 1, 2), [2, 4, 4, 4]))",
    "torch.matmul(torch.tanh(A), torch.softmax(B, 2))",
    "torch.linear(A, torch.select(torch.select(self.w, 3, 0), 2, 1), self.b)",
    "torch.conv2d(A, self.w, self.b, [1, 1], [1, 1])",
    "torch.conv2d(A, torch.slice(self.w, 1, 0, 1), None, [1, 1], [1, 1], [1, 1], 4)",
    "torch.batch_norm(A, self.b, self.b, self.b, torch.exp(self.b), False, 0.1, 0.001, False)",
    "torch.layer_norm(A, [4], self.b, None, 0.1)",
    "torch.max_pool2d(A, [3, 3], [1, 1], [1, 1])",
    "torch.upsample_nearest2d(torch.avg_pool2d(A, [2, 2]), [4, 4])",
    "torch.relu_(A)",
    "torch.add_(A, torch.tanh(B))",
    "torch.mul_(torch.transpose(A, D, 3), 0.5)",
    "torch.add(A, torch.zero_(torch.slice(B, D, 2, 3)))",
    "torch.add(A, self.state)",
    "torch.tanh(torch.copy_(self.state, torch.tanh(A)))"};

Tensor random_tensor(std::mt19937& random, const Shape& sizes, float scale) {
  std::vector<float> values(must(count_elements(sizes)));
  for (float& value : values) value = scale * (static_cast<float>(random() % 2001) / 1000 - 1);
  return floats(values, sizes);
}

std::string random_body(std::mt19937& random) {
  const size_t count = 3 + random() % 12;
  const auto recent = [&random](size_t last) {
    return concat("v", last - random() % std::min<size_t>(last + 1, 3));
  };
  std::string body = "v0 = x\n";
  for (size_t i = 0; i < count; ++i) {
    const std::string_view step = kSteps[random() % std::size(kSteps)];
    body += concat(
        "v", i + 1, " = ",
        absl::StrReplaceAll(to_absl(step),
                            {{"A", recent(i)}, {"B", recent(i)}, {"D", concat(1 + random() % 3)}}),
        "\n");
  }
  return concat(body, "return (v", count, ", ", recent(count - 1), ", x)");
}

std::string saved(const Module& module) {
  std::ostringstream bytes;
  EXPECT_TRUE(succeeds(module.save(bytes)));
  return bytes.str();
}

std::string with_weights(const std::string& body, std::mt19937& random) {
  const std::string source = module_source(
      absl::StrReplaceAll(body, {{"self.w", "unchecked_cast(Tensor, self.w)"},
                                 {"self.b", "unchecked_cast(Tensor, self.b)"},
                                 {"self.state", "unchecked_cast(Tensor, self.state)"}}),
      "  __parameters__ = [\"w\", \"b\"]\n"
      "  w : Optional[Tensor]\n  b : Optional[Tensor]\n  state : Optional[Tensor]\n");
  Module module = must(load_bytes(archive_of(
      source, concat(pickled_text("w"), "N", pickled_text("b"), "N", pickled_text("state"), "N"))));
  EXPECT_TRUE(succeeds(module.set_attribute("w", random_tensor(random, {4, 4, 3, 3}, 0.3))));
  EXPECT_TRUE(succeeds(module.set_attribute("b", random_tensor(random, {4}, 1))));
  EXPECT_TRUE(succeeds(module.set_attribute("state", random_tensor(random, {2, 4, 4, 4}, 1))));
  return saved(module);
}

TEST(PropertiesTest, PlansDevicesAndSavedCopiesGiveTheInterpretersAnswers) {
  OpaqueBackend::install("opaque");
  for (int seed = 0; seed < sized(150, 10000); ++seed) {
    std::mt19937 random(seed);
    const std::string body = random_body(random);
    SCOPED_TRACE(concat("seed ", seed, "\n", body));
    const std::string bytes = with_weights(body, random);
    const Module interpreted = must(load_bytes(bytes, {.plans = false}));
    std::vector<Module> others;
    for (const char* name : {"cpu", "opaque", "meta", "cpu"}) {
      others.push_back(must(load_bytes(bytes, {.devices = {.device = device(name)}})));
    }
    for (int call = 0; call < 5; ++call) {
      const auto answer = [random](const Module& module) {
        std::mt19937 same = random;
        return must(module.forward(
            {must(to_device(random_tensor(same, {2, 4, 4, 4}, 1), module.device()))}));
      };
      const std::string before = saved(others.back());
      others.back() = must(load_bytes(before));
      ASSERT_TRUE(saved(others.back()) == before);
      const Value want = answer(interpreted);
      for (const Module& other : others) {
        ASSERT_TRUE(succeeds(compare_values(answer(other), want)))
            << "call " << call << " of module " << &other - others.data();
      }
      random.discard(128);
    }
  }
}

TEST(PropertiesTest, AValueThatIsSavedAndLoadedIsTheSame) {
  const ir::Schema kinds = must(ir::parse_schema(
      "test::f(Tensor a, Tensor?[] b, (Tensor, str, Scalar) c, Dict(t, t) d, float[] e) -> ()"));
  int saves = 0;
  const int count = sized(300, 20000);
  for (int seed = 0; seed < count; ++seed) {
    const std::string bytes = random_bytes(seed, 400);
    ArgumentMaker maker(bytes);
    const Value value = maker.make(kinds.parameters[seed % kinds.parameters.size()]);
    const Value twice = Value::tuple({value, value});
    // Tensors whose elements share bytes cannot be compared.
    if (!compare_values(value, value).ok()) continue;
    std::stringstream file;
    if (!save(twice, file, static_cast<CheckpointFormat>(seed % 2)).ok()) continue;
    ++saves;
    const absl::StatusOr<Value> copy = load(file);
    ASSERT_TRUE(succeeds(copy.status())) << seed << ": " << to_string(value);
    const std::vector<Tensor> got = tensors_in(*copy);
    for (size_t i = 0; i < got.size() / 2; ++i) {
      EXPECT_TRUE(got[i].is_meta() || got[i].numel() == 0 ||
                  got[i].storage() == got[i + got.size() / 2].storage())
          << seed;
    }
    ASSERT_TRUE(succeeds(compare_values(*copy, twice, {.tolerance = 0, .strides = true}))) << seed;
  }
  EXPECT_GT(saves, count * 8 / 10);
}

}  // namespace
}  // namespace sconce::test
