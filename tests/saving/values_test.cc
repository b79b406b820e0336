// Checkpoints, the two archive classes, and the files that they are written to.
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "sconce/archive/read.h"
#include "sconce/archive/write.h"
#include "sconce/archive/zip/zip_writer.h"
#include "sconce/devices/tensors/tensor_encoding.h"
#include "sconce/ir/containers.h"
#include "sconce/runtime/move_value.h"
#include "sconce/runtime/saving/archives.h"
#include "sconce/runtime/saving/checkpoint.h"
#include "sconce/runtime/saving/convert.h"
#include "sconce/tests/saving/helpers.h"

namespace sconce::test {
namespace {

constexpr CheckpointFormat kFormats[] = {CheckpointFormat::kZip, CheckpointFormat::kLegacy};

Tensor longs(const std::vector<int64_t>& values, Ints sizes) {
  return must(Tensor::from_vector(values, sizes));
}

Tensor view(const Tensor& base, DType dtype, Ints sizes, Ints strides, int64_t offset) {
  return must(Tensor::view_of(base.storage(), dtype, sizes, strides, offset));
}

Value every_kind_of_tensor() {
  const Tensor dense = floats({1, 2, 3, 4, 5, 6}, {2, 3});
  const Tensor values = floats({7, 8}, {2});
  return Value::dict({
      {"dense", dense},
      {"column", view(dense, DType::kFloat32, {2}, {3}, 1)},
      {"bits", view(dense, DType::kUInt32, {6}, {1}, 0)},
      {"empty", floats({}, {0, 2})},
      {"coo",
       must(make_sparse(Layout::kSparseCoo, {2, 3}, {longs({0, 1, 2, 0}, {2, 2}), values}, true))},
      {"csc", must(make_sparse(Layout::kSparseCsc, {3, 2},
                               {longs({0, 1, 2}, {3}), longs({2, 0}, {2}), values}, false))},
      {"meta", must(Tensor::view_of(Storage::meta(24), DType::kFloat32, {2, 3}, {1, 2}, 0))},
  });
}

int count_files(const std::string& folder) {
  return static_cast<int>(std::distance(std::filesystem::directory_iterator(folder), {}));
}

Tensor megabytes(int64_t count) { return must(Tensor::full({count << 20}, 7, DType::kUInt8)); }

TEST(CheckpointTest, TensorsSavedFromFooLoadOntoFooCpuAndMeta) {
  const Value original = every_kind_of_tensor();
  const Value on_foo = must(to_device(original, foo(1)));
  const std::pair<DeviceRequest, Device> loads[] = {{{}, foo(1)},
                                                    {{foo(0)}, foo(0)},
                                                    {{Device::cpu()}, Device::cpu()},
                                                    {{Device::meta()}, Device::meta()}};
  for (const CheckpointFormat format : kFormats) {
    const std::string path = scratch_folder() + "tensors.pt";
    ASSERT_OK(save(on_foo, path, format));
    for (const auto& [request, wanted] : loads) {
      SCOPED_TRACE(to_string(wanted) + (format == CheckpointFormat::kZip ? " zip" : " legacy"));
      const Value loaded = must(load(path, request));
      EXPECT_OK(compare_values(loaded, original, {0.0, !wanted.is_meta(), true}));
      for (const auto& [name, item] : loaded.entries()) {
        EXPECT_EQ(item.as_tensor().device(), name.as_string() == "meta" ? Device::meta() : wanted);
      }
      for (const char* name : {"column", "bits"}) {
        EXPECT_EQ(loaded.find(name)->as_tensor().storage(),
                  loaded.find("dense")->as_tensor().storage());
      }
    }
  }
}

TEST(CheckpointTest, StreamsGetTheSameBytesAndKeepPlainValues) {
  const Value shared = Value::list({1, "twice"});
  const Value value =
      Value::tuple({Value(), true, -1, INT64_MIN, 0.1, Scalar::complex(1, -2), "größe", "\xff\xfe",
                    device("npu:3"), shared, shared, Value::dict({{7, 8}})});
  for (const CheckpointFormat format : kFormats) {
    const std::string path = scratch_folder() + "value.pt";
    std::stringstream stream;
    ASSERT_OK(save(value, path, format));
    ASSERT_OK(save(value, stream, format));
    EXPECT_EQ(stream.str(), contents(path));
    const Value loaded = must(load(stream));
    EXPECT_OK(compare_values(loaded, value));
    EXPECT_TRUE(loaded.items()[9].is_same(loaded.items()[10]));
  }
}

TEST(CheckpointTest, RefusesWhatPythonCouldNotRead) {
  std::stringstream stream;
  const Value cycle = Value::list({});
  cycle.as_list()->items.push_back(cycle);
  EXPECT_TRUE(has(save(cycle, stream).message(), "contains itself"));
  cycle.as_list()->items.clear();
  const Value keyed_by_list = Value::dict({{Value::tuple({Value::list({})}), 1}});
  EXPECT_TRUE(has(save(keyed_by_list, stream).message(), "as a key"));
  EXPECT_EQ(stream.str(), "");
  stream.setstate(std::ios::badbit);
  EXPECT_TRUE(has(save(1, stream).message(), "stream"));
}

TEST(CheckpointTest, ConvertRetagsAndKeepsWhatOnlyPythonTellsApart) {
  for (const CheckpointFormat format : kFormats) {
    const std::string path = scratch_folder() + "values.pt";
    ASSERT_OK(convert(fixture("python_values.pt"), path,
                      {.devices = {device("npu:1")}, .format = format}));
    for (const char* spelling : {"_rebuild_parameter\n", "bfloat16\n", "set\n", "latin1"}) {
      EXPECT_TRUE(has(contents(path), spelling)) << spelling;
    }
    const Value saved = must(archive::read_value(must(open_file(path))));
    EXPECT_EQ(saved.items()[0].as_tensor().device(), device("npu:1"));
    EXPECT_EQ(saved.items()[4].as_device(), device("npu:1"));
    EXPECT_TRUE(absl::IsNotFound(load(path).status()));
    EXPECT_OK(
        compare_values(must(load(path, Device::cpu())), must(load(fixture("python_values.pt")))));
  }
}

TEST(ArchiveTest, KeepsTensorsValuesAndNestedArchives) {
  OutputArchive inner;
  inner.write("param_groups/size", floats({1, 2}, {2}), true);
  OutputArchive output;
  output.write("step", 1);
  output.write("0", inner);
  output.write("names", Value::dict({{"a", Value::list({1.5})}}));
  output.write("step", 2);
  std::stringstream stream;
  ASSERT_OK(output.save_to(stream));

  InputArchive input;
  Value value;
  EXPECT_TRUE(absl::IsFailedPrecondition(input.read("step", value)));
  ASSERT_OK(input.load_from(stream));
  EXPECT_EQ(input.keys(), (std::vector<std::string>{"step", "0", "names"}));
  EXPECT_OK(input.read("step", value));
  EXPECT_EQ(value.as_int(), 2);
  EXPECT_OK(input.read("names", value));
  EXPECT_OK(compare_values(value, Value::dict({{"a", Value::list({1.5})}})));
  InputArchive nested;
  Tensor tensor;
  ASSERT_OK(input.read("0", nested));
  ASSERT_OK(nested.read("param_groups/size", tensor));
  EXPECT_OK(compare_tensors(tensor, floats({1, 2}, {2})));
  EXPECT_TRUE(absl::IsNotFound(input.read("absent", tensor)));
  EXPECT_TRUE(absl::IsInvalidArgument(input.read("step", tensor)));
  EXPECT_TRUE(absl::IsInvalidArgument(input.read("step", nested)));

  ASSERT_OK(input.read("0", value));
  output.write("object", value);
  EXPECT_TRUE(has(output.save_to(stream).message(), "'object'"));
}

TEST(ArchiveTest, ReadingIntoATensorOnAnotherDeviceReplacesItsData) {
  for (const auto& [home, target] :
       {std::pair(foo(), Device::cpu()), std::pair(Device::cpu(), foo(1))}) {
    InputArchive input;
    ASSERT_OK(input.load_from(fixture("libtorch_archive.pt"), target));
    Tensor tensor = must(to_device(floats({0}, {1}), home)).as_tensor();
    const Tensor held_elsewhere = tensor;
    ASSERT_OK(input.read("weight", tensor));
    EXPECT_EQ(held_elsewhere.device(), target);
    EXPECT_OK(compare_tensors(held_elsewhere, floats({0, 1, 2, 3, 4, 5}, {2, 3})));
  }
}

class OutputFileTest : public testing::Test {
 protected:
  OutputFileTest() { std::ofstream(path_) << "old"; }

  void expect_untouched() const {
    EXPECT_EQ(contents(path_), "old");
    EXPECT_EQ(count_files(folder_), 1);
  }

  const std::string folder_ = scratch_folder();
  const std::string path_ = folder_ + "file.pt";
};

TEST_F(OutputFileTest, RunningOutOfRoomKeepsTheOldFile) {
  rlimit before = {};
  ::getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small = {4096, before.rlim_max};
  ::setrlimit(RLIMIT_FSIZE, &small);
  const absl::Status status = save(megabytes(1), path_);
  ::setrlimit(RLIMIT_FSIZE, &before);
  EXPECT_TRUE(absl::IsResourceExhausted(status)) << status;
  expect_untouched();
}

TEST_F(OutputFileTest, AKillKeepsTheOldFile) {
  archive::Destination destination(path_);
  destination.on_progress = [](uint64_t, uint64_t) { std::raise(SIGKILL); };
  EXPECT_EXIT(archive::write_checkpoint(megabytes(9), destination).IgnoreError(),
              testing::KilledBySignal(SIGKILL), "");
  EXPECT_EQ(contents(path_), "old");
}

TEST_F(OutputFileTest, FollowsLinksAndKeepsPermissions) {
  ::chmod(path_.c_str(), 0640);
  for (const char* target : {"file.pt", "not_yet.pt"}) {
    const std::string link = folder_ + "link_to_" + target;
    std::filesystem::create_symlink(target, link);
    ASSERT_OK(save(5, link));
    EXPECT_TRUE(std::filesystem::is_symlink(link));
    EXPECT_EQ(must(load(folder_ + target)).as_int(), 5);
  }
  EXPECT_EQ(static_cast<int>(std::filesystem::status(path_).permissions()), 0640);
}

TEST_F(OutputFileTest, KeepsTheOwner) {
  if (::chown(path_.c_str(), 1234, 5678) != 0) GTEST_SKIP() << "only root can give a file away";
  ASSERT_OK(save(Value(1), path_));
  struct stat facts = {};
  ::stat(path_.c_str(), &facts);
  EXPECT_EQ(std::pair(facts.st_uid, facts.st_gid), std::pair(1234U, 5678U));
}

TEST_F(OutputFileTest, WritesToAPipeAndSurvivesItsClosing) {
  const std::string pipe = folder_ + "pipe";
  ASSERT_EQ(::mkfifo(pipe.c_str(), 0600), 0);
  const int reader = ::open(pipe.c_str(), O_RDONLY | O_NONBLOCK);
  ASSERT_OK(save(5, pipe));
  EXPECT_TRUE(std::filesystem::is_fifo(pipe));
  std::string bytes(4096, ' ');
  bytes.resize(::read(reader, bytes.data(), bytes.size()));
  std::stringstream stream(bytes);
  EXPECT_EQ(must(load(stream)).as_int(), 5);

  const absl::Status status = archive::OutputFile::write(pipe, [reader](archive::OutputFile& file) {
    ::close(reader);
    return file.append("unheard");
  });
  EXPECT_TRUE(has(status.message(), "Broken pipe")) << status;
}

TEST_F(OutputFileTest, NamesAPathThatCannotBeWritten) {
  EXPECT_TRUE(has(save(5, folder_).message(), "it is a folder"));
  EXPECT_TRUE(absl::IsNotFound(save(5, folder_ + "absent/file.pt")));
  expect_untouched();
}

TEST_F(OutputFileTest, ConvertsAFileOntoItselfWithProgress) {
  ASSERT_OK(save(megabytes(17), path_));
  std::vector<std::pair<uint64_t, uint64_t>> reports;
  const auto note = [&reports](uint64_t written, uint64_t total) {
    reports.emplace_back(written, total);
  };
  ASSERT_OK(convert(path_, path_, {.format = CheckpointFormat::kLegacy, .on_progress = note}));
  EXPECT_EQ(must(must(load(path_)).as_tensor().to_vector<uint8_t>()),
            std::vector<uint8_t>(17 << 20, 7));
  ASSERT_EQ(reports.size(), 3);
  EXPECT_EQ(100 * reports[0].first / reports[0].second, 47);
  EXPECT_EQ(reports[2], std::pair(uint64_t{contents(path_).size()}, reports[2].first));
}

TEST_F(OutputFileTest, Zip64FieldsReadBack) {
  const std::string pickle = must(archive::encode(5, archive::Dialect::kZipCheckpoint)).pickle;
  ASSERT_OK(archive::OutputFile::write(path_, [&pickle](archive::OutputFile& file) {
    archive::ZipWriter zip(file, 0);
    EXPECT_OK(zip.add("version", "3\n"));
    EXPECT_OK(zip.add("data.pkl", pickle));
    return zip.finish();
  }));
  EXPECT_EQ(must(load(path_)).as_int(), 5);
  EXPECT_EQ(contents(path_).find(pickle) % 64, 0);
}

}  // namespace
}  // namespace sconce::test
