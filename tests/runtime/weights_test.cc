// Where weights live: parked behind their packed form, or in someone else's memory.
#include <fstream>
#include <random>
#include <sstream>

#include "sconce/devices/cpu/isa.h"
#include "sconce/devices/platform/cpu.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/runtime/gradients.h"
#include "sconce/runtime/load/place.h"
#include "sconce/tests/runtime/helpers.h"
#include "sconce/tests/support/compare.h"

namespace sconce::test {
namespace {

Tensor noise(Ints sizes, float low = -1) {
  static std::mt19937 random;
  std::vector<float> values(product(sizes));
  for (float& value : values) value = std::uniform_real_distribution<float>(low, 1)(random);
  return floats(values, sizes);
}

const std::string& heavy_file() {
  static const std::string bytes = [] {
    Module module = must(jit_load(fixture("heavy")));
    Named<Tensor> weights;
    for (const std::string& name : module.unbound_weights()) {
      const Tensor hollow = must(module.attribute(name)).as_tensor();
      weights.emplace_back(name, hollow.dtype() == DType::kFloat32
                                     ? noise(hollow.sizes(), hollow.dim() == 1 ? 0.5 : -1)
                                     : must(Tensor::full({}, 0, hollow.dtype())));
    }
    EXPECT_TRUE(succeeds(module.bind_weights(weights)));
    std::ostringstream file;
    EXPECT_TRUE(succeeds(module.save(file)));
    return file.str();
  }();
  return bytes;
}

Module load_heavy(const LoadOptions& options) {
  return must(jit_load(view_memory(heavy_file().data(), heavy_file().size()), options));
}

TEST(PlacedWeights, LieTogetherAndEachOutlivesTheOthers) {
  std::vector<Tensor> originals;
  std::vector<Value> placed;
  for (const int64_t count : {300'001, 7, 600'000, 5'000}) {
    const Tensor& original = originals.emplace_back(noise({count}));
    placed.emplace_back(must(Tensor::view_of(original.storage()->deferred_copy(Device::cpu()),
                                             DType::kFloat32, {count}, {1}, 0)));
  }
  Context context;
  ASSERT_TRUE(succeeds(place_weights(context, placed, absl::OkStatus)));
  EXPECT_EQ(placed[2].as_tensor().data<float>() - placed[0].as_tensor().data<float>(), 300'016);
  for (; !placed.empty(); placed.erase(placed.begin()), originals.erase(originals.begin())) {
    for (size_t i = 0; i < placed.size(); ++i)
      EXPECT_EQ(values_of(placed[i]), values_of(originals[i]));
  }
}

class Weights : public testing::Test {
 protected:
  void expect_same_answers(int64_t width, int calls = 4) {
    for (int call = 0; call < calls; ++call) {
      const Tensor x = noise({2, 260, 3, width});
      EXPECT_TRUE(succeeds(compare_values(must(module_.forward({x})), must(plain_.forward({x})))));
    }
  }

  static Tensor weight(const Module& module, std::string_view layer) {
    return must(module.attribute(concat(layer, ".weight"))).as_tensor();
  }

  int parked() const {
    return weight(module_, "mix.0").storage()->is_parked() +
           weight(module_, "dense").storage()->is_parked();
  }

  Module plain_ = load_heavy({.plans = false});
  Module module_ = load_heavy({});
};

TEST_F(Weights, StayParkedThroughNewShapesClonesAndSaves) {
  expect_same_answers(5);
  EXPECT_EQ(parked(), 2);
  for (int64_t width = 1; width < 9; ++width) expect_same_answers(width, 1);
  module_ = must(module_.clone());
  expect_same_answers(11);
  std::ostringstream file;
  ASSERT_TRUE(succeeds(module_.save(file)));
  EXPECT_TRUE(file.str() == heavy_file());
  EXPECT_EQ(parked(), 2);
}

TEST_F(Weights, ComeBackToBeReadOrChanged) {
  expect_same_answers(5);
  const float* values = weight(module_, "mix.0").data<const float>();
  EXPECT_EQ(std::vector(values, values + 256 * 260), values_of(weight(plain_, "mix.0")));
  const Tensor change = noise({270, 256});
  for (const Module* module : {&module_, &plain_}) {
    ASSERT_TRUE(succeeds(descend(weight(*module, "dense"), change, 0.5)));
  }
  expect_same_answers(5, 40);
  EXPECT_EQ(parked(), 0);
}

TEST_F(Weights, AreNotParkedUnderAPointer) {
  const float* values = weight(module_, "dense").data<const float>();
  expect_same_answers(5);
  EXPECT_EQ(std::vector(values, values + 270 * 256), values_of(weight(plain_, "dense")));
}

TEST_F(Weights, AreUsedInAMappedFileUntilTheyAreWritten) {
  const std::string path = concat(testing::TempDir(), "/heavy.pt");
  std::ofstream(path, std::ios::binary) << heavy_file();
  std::shared_ptr<const ByteSource> source = must(map_file(path));
  const auto* file = static_cast<const char*>(source->lasting_bytes());
  module_ = must(jit_load(std::exchange(source, nullptr)));
  const auto is_in_file = [&] {
    const auto* bytes = static_cast<const char*>(weight(module_, "dense").const_raw_data());
    return bytes >= file && bytes < file + heavy_file().size();
  };
  expect_same_answers(5);
  EXPECT_TRUE(is_in_file());
  for (const Module* module : {&module_, &plain_}) *weight(*module, "dense").data<float>() = 30;
  EXPECT_FALSE(is_in_file());
  expect_same_answers(5);
}

TEST_F(Weights, AreCheckedWhereTheyLie) {
  std::string bytes = heavy_file();
  bytes[bytes.size() / 2] ^= 1;
  EXPECT_TRUE(fails_with(jit_load(lend_memory(bytes.data(), bytes.size())).status(), {"checksum"}));
}

TEST_F(Weights, OfBfloat16ComeBackAsTheyWere) {
  Context context;
  Module large = must(jit_load(fixture("bfloat16")));
  for (const auto& [name, sizes] : Named<Shape>{{"weight", {7001, 20}}, {"bias", {7001}}}) {
    const Tensor values = must(prim::to_dtype(context, noise(sizes), DType::kBFloat16));
    ASSERT_TRUE(succeeds(large.set_attribute(concat("dense.", name), values)));
  }
  std::ostringstream before;
  ASSERT_TRUE(succeeds(large.save(before)));
  const std::string file = before.str();
  const Module module = must(jit_load(view_memory(file.data(), file.size())));
  for (int call = 0; call < 4; ++call) must(module.forward({noise({1, 8, 5, 6})}));
  EXPECT_EQ(weight(module, "dense").storage()->is_parked(),
            cpu::active_isa() != cpu::Isa::kPortable);
  std::ostringstream after;
  ASSERT_TRUE(succeeds(module.save(after)));
  EXPECT_TRUE(after.str() == file);
}

TEST_F(Weights, GiveTwoDigitsInBfloat16) {
  const cpu::Isa best = cpu::active_isa();
  for (const cpu::Isa isa : {cpu::Isa::kPortable, best}) {
    cpu::set_active_isa(isa);
    const Module rounded = load_heavy({.bfloat16 = true});
    const Tensor x = noise({2, 260, 3, 5});
    const Value exact = must(plain_.forward({x}));
    for (int call = 0; call < 3; ++call) must(rounded.forward({x}));
    const Value planned = must(rounded.forward({x}));
    EXPECT_TRUE(succeeds(compare_values(planned, exact, {.tolerance = 2e-2})));
    const platform::CpuFeatures& has = platform::cpu_features();
    if (isa != best || (isa == cpu::Isa::kNeon && has.neon_bfloat16) ||
        (isa == cpu::Isa::kAvx512 && has.avx512_bfloat16)) {
      EXPECT_FALSE(compare_values(planned, exact).ok());
    }
  }
}

}  // namespace
}  // namespace sconce::test
