// Compiles the kernels as CUDA, which needs no GPU.
#include "sconce/devices/gpu/drivers/nvrtc.h"

#include "sconce/devices/conformance/suite.h"
#include "sconce/devices/gpu/kernel_text.h"
#include "sconce/tests/gpu/host_queue.h"
#include "sconce/tests/gpu/large_cases.h"
#include "sconce/tests/gpu/setup.h"
#include "sconce/tests/runtime/helpers.h"

namespace sconce::test {
namespace {

// Every variant that the other tests launch. The answers are wrong, since no kernel runs.
std::multimap<std::string, std::string> cuda_sources(std::string_view name, gpu::Tuning tuning) {
  auto queue =
      std::make_unique<HostQueue>(gpu::Traits{"", gpu::Dialect::kCuda, 1 << 30, true, true});
  const HostQueue& kept = *queue;
  const Device device = register_gpu(name, std::move(queue), tuning);
  if (tuning.wide_from > 1) check_backend(device);
  check_large_cases(device);
  return kept.sources;
}

TEST(Nvrtc, CompilesEveryKernel) {
  const absl::StatusOr<gpu::cuda::Nvrtc> nvrtc = gpu::cuda::Nvrtc::open();
  if (!nvrtc.ok() && !tests_all()) GTEST_SKIP() << nvrtc.status();
  ASSERT_TRUE(succeeds(nvrtc.status()));

  std::multimap<std::string, std::string> sources = cuda_sources("narrow_cuda", {});
  sources.merge(cuda_sources("wide_cuda", {.wide_from = 1, .large_tiles_from = 1}));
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
