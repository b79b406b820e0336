// Compiles the kernels as CUDA, which needs no GPU.
#include "sconce/devices/gpu/drivers/nvrtc.h"

#include "gmock/gmock.h"
#include "sconce/devices/conformance/suite.h"
#include "sconce/devices/gpu/kernel_text.h"
#include "sconce/devices/prim/attention.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/runtime/move_value.h"
#include "sconce/tests/gpu/host_queue.h"
#include "sconce/tests/gpu/large_cases.h"
#include "sconce/tests/gpu/models.h"
#include "sconce/tests/gpu/setup.h"
#include "sconce/tests/runtime/helpers.h"

namespace sconce::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

// Every variant that the other tests launch. The answers are wrong, since no kernel runs.
std::multimap<std::string, std::string> cuda_sources(std::string_view name, gpu::Tuning tuning) {
  auto queue =
      std::make_unique<HostQueue>(gpu::Traits{"", gpu::Dialect::kCuda, 1 << 30, true, true, true});
  HostQueue& kept = *queue;
  tuning.library_attention_from = 1;
  const Device device = register_gpu(name, std::move(queue), tuning);
  if (tuning.wide_from > 1 && tuning.tailored_from > 1) check_backend(device);
  check_large_cases(device);
  for (const char* name : {"resnet50", "bert"}) {
    const Module module = load_model(name, device);
    const Value inputs = must(
        to_device(Value::tuple(std::string_view(name) == "bert" ? tokens(0) : image(0)), device));
    for (int call = 0; call < 2; ++call) must(module.forward({inputs.items()[0]}));
  }
  Context context;
  const Tensor heads = must(prim::full(context, {1, 1, 8, 9}, 1, DType::kFloat16, device));
  kept.has_libraries = true;
  must(prim::attention(context, heads, heads, heads, {}, {}));
  return kept.sources;
}

const std::multimap<std::string, std::string>& usual_sources() {
  static const auto sources = cuda_sources("narrow_cuda", {});
  return sources;
}

// For an architecture that it does not know, NVRTC gives PTX.
std::string ptx_of(const gpu::cuda::Nvrtc& nvrtc, const std::string& entry,
                   std::string_view mark = "") {
  for (auto [variant, end] = usual_sources().equal_range(entry); variant != end; ++variant) {
    if (variant->second.find(mark) != std::string::npos)
      return must(nvrtc.compile(variant->second, entry, 990));
  }
  return "no such variant";
}

TEST(Nvrtc, KeepsArgumentsOutOfLocalMemoryAndAddsAtomically) {
  const absl::StatusOr<gpu::cuda::Nvrtc> nvrtc = gpu::cuda::Nvrtc::open();
  if (!nvrtc.ok() && !tests_all()) GTEST_SKIP() << nvrtc.status();
  ASSERT_TRUE(succeeds(nvrtc.status()));
  for (const char* entry : {"sconce_copy", "sconce_index", "sconce_reduce", "sconce_matmul",
                            "sconce_convolution", "sconce_dots"}) {
    EXPECT_THAT(ptx_of(*nvrtc, entry), AllOf(HasSubstr(".entry"), Not(HasSubstr("__local_depot"))))
        << entry;
  }
  EXPECT_THAT(ptx_of(*nvrtc, "sconce_index", "typedef float T"),
              ContainsRegex("(atom|red)[.a-z]*add.f32"));
  EXPECT_THAT(ptx_of(*nvrtc, "sconce_index", "typedef double T"),
              ContainsRegex("(atom|red)[.a-z]*add.f64"));
}

TEST(Nvrtc, SaysWhenTheDriverIsOlder) {
  if (!gpu::cuda::Nvrtc::open().ok() || gpu::cuda::Nvrtc::open(11).ok())
    GTEST_SKIP() << "it needs a newer NVRTC alone";
  EXPECT_TRUE(
      fails_with(gpu::cuda::Nvrtc::open(11).status(), {"for CUDA 11", "Update the driver"}));
}

TEST(Nvrtc, CompilesEveryKernel) {
  const absl::StatusOr<gpu::cuda::Nvrtc> nvrtc = gpu::cuda::Nvrtc::open();
  if (!nvrtc.ok() && !tests_all()) GTEST_SKIP() << nvrtc.status();
  ASSERT_TRUE(succeeds(nvrtc.status()));

  std::multimap<std::string, std::string> sources = usual_sources();
  sources.merge(cuda_sources("wide_cuda", {.wide_from = 1, .large_tiles_from = 1}));
  sources.merge(cuda_sources("tailored_cuda", {.tailored_from = 1}));
  for (const auto& [name, text] : gpu::kernel_files()) {
    const bool is_kernel = text.find("KERNEL {") != std::string_view::npos;
    EXPECT_EQ(sources.contains(concat("sconce_", name)), is_kernel) << name;
  }
  int compiled = 0;
  for (auto variant = sources.begin(); variant != sources.end(); ++compiled) {
    const auto& [entry, source] = *variant;
    variant = tests_all() ? std::next(variant) : sources.upper_bound(entry);
    for (const int architecture : {80, 90}) {
      const absl::StatusOr<std::string> image = nvrtc->compile(source, entry, architecture);
      ASSERT_TRUE(succeeds(image.status()));
      EXPECT_TRUE(image->starts_with("\177ELF") && image->find(entry) != std::string::npos)
          << entry;
    }
  }
  std::printf("NVRTC %s compiled %d of %zu variants\n", nvrtc->version().c_str(), compiled,
              sources.size());

  const auto& [entry, source] = *sources.begin();
  EXPECT_NE(must(nvrtc->compile(source, entry, 990)).find(".entry " + entry), std::string::npos);
  EXPECT_TRUE(fails_with(nvrtc->compile(source, entry, 20).status(), {"sm_20", "older"}));
}

}  // namespace
}  // namespace sconce::test
