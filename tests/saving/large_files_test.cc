// Needs about 5 GB of memory and 9 GB of disk, so it runs only when it is named.
#include <sys/mman.h>

#include <filesystem>

#include "sconce/runtime/saving/archives.h"
#include "sconce/runtime/saving/convert.h"
#include "sconce/tests/saving/helpers.h"

namespace sconce::test {
namespace {

constexpr int64_t kBytes = (int64_t{4} << 30) + 12345;
constexpr int64_t kMarks[] = {0, INT32_MAX, UINT32_MAX, int64_t{1} << 32, kBytes - 1};

uint8_t mark_at(int64_t position) { return 1 + position % 251; }

// Untouched pages read as zeros and take no memory.
Tensor large_tensor() {
  static auto* const bytes = static_cast<uint8_t*>(
      ::mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  for (const int64_t position : kMarks) bytes[position] = mark_at(position);
  return Tensor::from_blob(bytes, {kBytes});
}

// The small tensor's record starts past 4 GiB.
void expect_both(const Tensor& large, const Tensor& small) {
  ASSERT_EQ(large.numel(), kBytes);
  for (const int64_t position : kMarks)
    EXPECT_EQ(large.data<uint8_t>()[position], mark_at(position));
  EXPECT_OK(compare_tensors(small, floats({1, 2}, {2})));
}

class LargeFileTest : public testing::Test {
 protected:
  ~LargeFileTest() override { std::filesystem::remove(path_); }

  const std::string path_ = scratch_folder() + "large.pt";
};

TEST_F(LargeFileTest, CheckpointsInBothFormats) {
  ASSERT_OK(
      save(Value::tuple({large_tensor(), floats({1, 2}, {2})}), path_, CheckpointFormat::kLegacy));
  ASSERT_OK(convert(path_, path_, {.format = CheckpointFormat::kZip}));
  const Value loaded = must(load(path_));
  expect_both(loaded.items()[0].as_tensor(), loaded.items()[1].as_tensor());
}

TEST_F(LargeFileTest, TorchScriptArchive) {
  OutputArchive output;
  output.write("large", large_tensor());
  output.write("small", floats({1, 2}, {2}));
  ASSERT_OK(output.save_to(path_));
  InputArchive input;
  Tensor large;
  Tensor small;
  ASSERT_OK(input.load_from(path_));
  ASSERT_OK(input.read("large", large));
  ASSERT_OK(input.read("small", small));
  expect_both(large, small);
}

}  // namespace
}  // namespace sconce::test
