// Makes each read, write, allocation and device copy of a model's life fail in turn.
#include <filesystem>

#include "absl/functional/function_ref.h"
#include "sconce/devices/registry.h"
#include "sconce/runtime/move_value.h"
#include "sconce/runtime/saving/checkpoint.h"
#include "sconce/tests/robustness/heap.h"
#include "sconce/tests/robustness/helpers.h"
#include "sconce/tests/support/compare.h"
#include "sconce/tests/support/opaque_backend.h"

namespace sconce::test {
namespace {

using Action = absl::FunctionRef<absl::StatusOr<Value>()>;

absl::Status injected() { return absl::UnavailableError("injected fault"); }

class FaultySource final : public ByteSource {
 public:
  FaultySource(std::string bytes, Fault& fault) : bytes_(std::move(bytes)), fault_(fault) {}

  uint64_t size() const override { return bytes_.size(); }
  std::string name() const override { return "faulty"; }
  absl::Status read(uint64_t offset, void* to, size_t bytes) const override {
    if (fault_.strikes()) return injected();
    bytes_.copy(static_cast<char*>(to), bytes, offset);
    return absl::OkStatus();
  }

 private:
  std::string bytes_;
  Fault& fault_;
};

class FaultyBuffer final : public std::stringbuf {
 public:
  explicit FaultyBuffer(Fault& fault) : fault_(fault) {}

 private:
  std::streamsize xsputn(const char* bytes, std::streamsize count) override {
    return std::stringbuf::xsputn(bytes, fault_.strikes() ? count / 2 : count);
  }
  int sync() override { return fault_.strikes() ? -1 : 0; }

  Fault& fault_;
};

class FaultyBackend final : public Backend {
 public:
  absl::StatusOr<void*> allocate(int index, size_t bytes) override {
    if (fault.strikes()) return absl::ResourceExhaustedError("injected fault");
    return memory.allocate(index, bytes);
  }
  void release(int index, void* handle, size_t bytes) override {
    memory.release(index, handle, bytes);
  }
  absl::Status copy_from_host(int index, void* handle, size_t at, const void* from,
                              size_t n) override {
    return fault.strikes() ? injected() : memory.copy_from_host(index, handle, at, from, n);
  }
  absl::Status copy_to_host(int index, void* handle, size_t at, void* to, size_t n) override {
    return fault.strikes() ? injected() : memory.copy_to_host(index, handle, at, to, n);
  }

  Fault fault;
  OpaqueBackend memory;
};

// Each fault must give an error with `words`, or else the right answer, and must leak nothing.
void sweep(Fault& fault, std::string_view words, Action action) {
  const Value want = must(action());
  int errors = 0;
  for (int64_t events = 0, has_struck = 1; has_struck != 0; ++events) {
    const int64_t before = heap_use().live_blocks;
    {
      fault.arm(events);
      const absl::StatusOr<Value> got = action();
      has_struck = fault.disarm() ? 1 : 0;
      errors += got.ok() ? 0 : 1;
      ASSERT_TRUE(got.ok() ? succeeds(compare_values(*got, want))
                           : fails_with(got.status(), {words}))
          << "at event " << events;
    }
    ASSERT_LE(heap_use().live_blocks, before) << "at event " << events;
  }
  EXPECT_GT(errors, 0);
}

// Loads, calls until there is a plan, clones and saves. A call that fails must work the next time.
absl::StatusOr<Value> live(const std::string& bytes, Device place, const Value& input,
                           std::string_view method) {
  SCONCE_ASSIGN_OR_RETURN(const Module module, load_bytes(bytes, {.devices = {.device = place}}));
  SCONCE_ASSIGN_OR_RETURN(const Value x, to_device(input, place));
  std::vector<Value> results;
  for (int i = 0; i < 4; ++i) {
    const absl::StatusOr<Value> result = module.run_method(method, {x});
    if (!result.ok()) {
      EXPECT_TRUE(succeeds(module.run_method(method, {x}).status()));
      return result;
    }
    SCONCE_ASSIGN_OR_RETURN(results.emplace_back(), to_device(*result, Device::cpu()));
  }
  SCONCE_ASSIGN_OR_RETURN(const Module copy, module.clone());
  std::ostringstream saved;
  SCONCE_RETURN_IF_ERROR(copy.save(saved));
  results.emplace_back(saved.str().size());
  return Value::list(std::move(results));
}

TEST(FaultsTest, EachRead) {
  Fault fault;
  const Tensor x = floats({-2, -1, 0, 1, 2, 3}, {2, 3});
  for (const char* name :
       {"archives/xor.pt", "archives/traced_numbers.pt", "1.1/attributes.pt", "1.2/state.pt"}) {
    SCOPED_TRACE(name);
    const auto source =
        std::make_shared<FaultySource>(contents_of(concat("tests/files/fixtures/", name)), fault);
    sweep(fault, "injected", [&]() -> absl::StatusOr<Value> {
      SCONCE_ASSIGN_OR_RETURN(
          const Module module,
          jit_load(source, {.devices = {.device = Device::cpu()}, .threads = 1}));
      return module.forward({x});
    });
  }
}

TEST(FaultsTest, EachWrite) {
  Fault fault;
  const Module module = must(jit_load(fixture("language")));
  const Value weights = Value::list({image(0), image(1), "text"});
  for (const int kind : {0, 1, 2}) {
    sweep(fault, "cannot write", [&]() -> absl::StatusOr<Value> {
      FaultyBuffer buffer(fault);
      std::ostream stream(&buffer);
      SCONCE_RETURN_IF_ERROR(kind == 2
                                 ? module.save(stream)
                                 : save(weights, stream, static_cast<CheckpointFormat>(kind)));
      return buffer.str();
    });
  }
}

TEST(FaultsTest, EachAllocationOfHostMemory) {
  const std::string bytes = contents_of(fixture("planned"));
  const Tensor x = image(0);
  for (const char* method : {"forward", "stream"}) {
    SCOPED_TRACE(method);
    sweep(allocation_fault(), "memory", [&] { return live(bytes, Device::cpu(), x, method); });
  }
}

TEST(FaultsTest, EachAllocationAndCopyOfADevice) {
  auto* backend = new FaultyBackend;
  ASSERT_TRUE(succeeds(register_backend("faulty", std::unique_ptr<Backend>(backend))));
  const std::string bytes = contents_of(fixture("xor"));
  const Tensor x = floats({0, 1, 1, 1}, {2, 2});
  sweep(backend->fault, "injected", [&] { return live(bytes, device("faulty"), x, "forward"); });
  EXPECT_EQ(backend->memory.counters().bytes_in_use, 0);
}

TEST(FaultsTest, ADamagedRecordIsNamedAndALoadedFileMayGo) {
  std::string bytes = contents_of(fixture("xor"));
  const std::string path = testing::TempDir() + "/going.pt";
  std::ofstream(path, std::ios::binary) << bytes;
  const Module module = must(jit_load(path));
  const Value x = floats({0, 1}, {1, 2});
  const Value want = must(must(load_bytes(bytes)).forward({x}));
  std::filesystem::resize_file(path, 0);
  EXPECT_TRUE(succeeds(compare_values(must(module.forward({x})), want, {.tolerance = 0})));

  const std::string_view record = "data/2";
  bytes[bytes.find(record) + record.size() + 9] ^= 1;
  EXPECT_TRUE(fails_with(load_bytes(bytes).status(), {record, "checksum"}));
}

}  // namespace
}  // namespace sconce::test
