#include "sconce/devices/gpu/drivers/cuda_queue.h"

#include <atomic>
#include <climits>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "sconce/devices/gpu/drivers/cublas.h"
#include "sconce/devices/gpu/drivers/cudnn.h"
#include "sconce/devices/gpu/drivers/nvrtc.h"
#include "sconce/devices/gpu/drivers/optional_library.h"
#include "sconce/devices/status.h"

namespace sconce::gpu::cuda {
namespace {

// What all devices share.
struct Toolkit {
  absl::Status check(Code code, std::string_view what) const {
    if (code == kSuccess) return absl::OkStatus();
    const char* text = nullptr;
    api.get_error_text(code, &text);
    return make_error(
        code == kOutOfMemory ? absl::StatusCode::kResourceExhausted : absl::StatusCode::kInternal,
        {"CUDA could not ", what, ": ", text == nullptr ? "" : text, " (error ", code, ")"});
  }

  DriverApi api;
  int version = 0;  // The major one.
  std::optional<Nvrtc> compiler;
};

class CudaQueue final : public StreamQueue, Libraries, Graphs {
 public:
  CudaQueue(Toolkit toolkit, DiskCache cache)
      : toolkit_(std::move(toolkit)), api_(toolkit_.api), cache_(std::move(cache)) {}

  absl::Status identify(int ordinal) {
    const auto query = [this](Code code) { return check(code, "describe a device"); };
    char name[256] = {};
    size_t memory_bytes = 0;
    int major = 0;
    int minor = 0;
    SCONCE_RETURN_IF_ERROR(query(api_.get_device(&device_, ordinal)));
    SCONCE_RETURN_IF_ERROR(query(api_.get_name(name, sizeof name - 1, device_)));
    SCONCE_RETURN_IF_ERROR(query(api_.get_memory_size(&memory_bytes, device_)));
    SCONCE_RETURN_IF_ERROR(query(api_.get_attribute(&major, kCapabilityMajor, device_)));
    SCONCE_RETURN_IF_ERROR(query(api_.get_attribute(&minor, kCapabilityMinor, device_)));
    ordinal_ = ordinal;
    architecture_ = 10 * major + minor;
    traits_ = {concat(std::string_view(name), ", sm_", architecture_, ", NVRTC ",
                      toolkit_.compiler->version()),
               Dialect::kCuda,
               memory_bytes,
               true,
               true,
               architecture_ >= kFirstWithBFloat16};
    return absl::OkStatus();
  }

  const Traits& traits() const override { return traits_; }

  absl::StatusOr<Address> allocate(size_t bytes) override {
    Address block = 0;
    SCONCE_RETURN_IF_ERROR(
        in_context([&] { return check(api_.allocate(&block, bytes), "allocate a block"); }));
    return block;
  }

  void release(Address block) override {
    in_context([&] {
      api_.synchronize(stream_);  // Freeing does not promise to wait.
      return check(api_.free(block), "free a block");
    }).IgnoreError();
  }

  absl::Status write(Address to, const void* from, size_t bytes) override {
    return copy_and_wait(
        [&](Handle stream) { return api_.copy_to_device(to, from, bytes, stream); });
  }

  absl::Status read(Address from, void* to, size_t bytes) override {
    return copy_and_wait([&](Handle stream) { return api_.copy_to_host(to, from, bytes, stream); });
  }

  absl::Status wait() override {
    return in_context([this] { return synchronize(); });
  }

  char* allocate_staging(size_t bytes) override {
    void* pinned = nullptr;
    const auto pin = [&] { return check(api_.allocate_pinned(&pinned, bytes, 0), "pin memory"); };
    return api_.has_optional_functions && in_context(pin).ok() ? static_cast<char*>(pinned)
                                                               : nullptr;
  }

  absl::Status start_write(Address to, const char* staged, size_t bytes) override {
    return in_context(
        [&] { return check(api_.copy_to_device(to, staged, bytes, stream_), "copy"); });
  }

  absl::StatusOr<Kernel> compile(const std::string& source, const std::string& entry) override {
    const std::string key = concat(traits_.description, '\n', Nvrtc::kFlag, '\n', source);
    if (const std::optional<std::string> image = cache_.find(key)) {
      if (absl::StatusOr<Kernel> kernel = load(*image, entry); kernel.ok()) return kernel;
    }
    SCONCE_ASSIGN_OR_RETURN(const std::string image,
                            toolkit_.compiler->compile(source, entry, architecture_));
    cache_.keep(key, image);
    return load(image, entry);
  }

  absl::Status launch(Kernel kernel, int64_t groups, absl::Span<const Address> buffers,
                      absl::Span<const char> parameters) override {
    if (groups > INT_MAX) return resource_exhausted("CUDA cannot launch ", groups, " blocks");
    absl::InlinedVector<void*, 16> arguments;  // Only read, despite their type.
    for (const Address& buffer : buffers) arguments.push_back(const_cast<Address*>(&buffer));
    arguments.push_back(const_cast<char*>(parameters.data()));
    return in_context([&] {
      return check(api_.launch(kernel, groups, 1, 1, kGroupSize, 1, 1, 0, launch_stream(),
                               arguments.data(), nullptr),
                   "launch a kernel");
    });
  }

  Libraries* libraries() override { return this; }
  Graphs* graphs() override {
    return api_.has_optional_functions && graphs_.is_on() ? this : nullptr;
  }

  absl::Status use_stream(void* stream) override {
    if (stream == stream_) return absl::OkStatus();
    // It means another stream on each thread, and freed memory is reused in one stream's order.
    SCONCE_REQUIRE(reinterpret_cast<uintptr_t>(stream) != kPerThreadStream,
                   "the per-thread stream cannot be used; create a stream");
    return in_context([&]() -> absl::Status {
      Handle owner = nullptr;
      SCONCE_REQUIRE(api_.get_stream_context(stream, &owner) == kSuccess && owner == context_,
                     "the stream does not belong to the primary context of cuda:", ordinal_);
      SCONCE_RETURN_IF_ERROR(synchronize());
      stream_ = stream;
      return absl::OkStatus();
    });
  }

  absl::Status check_range(Address first, size_t bytes) override {
    return in_context([&]() -> absl::Status {
      int owner = -1;
      Address start = 0;
      size_t size = 0;
      const auto query = [&](void* into, int attribute) {
        return api_.get_pointer_attribute(into, attribute, first) == kSuccess;
      };
      SCONCE_REQUIRE(query(&owner, kPointerDevice) && owner == ordinal_ &&
                         query(&start, kPointerRangeStart) && query(&size, kPointerRangeSize),
                     "the pointer is not to memory of cuda:", ordinal_);
      SCONCE_REQUIRE(bytes <= start + size - first, "the tensor needs ", bytes,
                     " bytes, but its allocation ends after ", start + size - first);
      return absl::OkStatus();
    });
  }

 private:
  static bool needs_lt(const Product& product) {
    return product.bias != 0 || (product.residual != 0 && product.residual != product.y);
  }

  bool can_multiply(const Product& product) override {
    return suits_blas(product, architecture_) &&
           (needs_lt(product) ? is_present(cublas_lt_) : is_present(cublas_));
  }

  bool can_convolve(const DenseConvolution& convolution) override {
    return Cudnn::takes(convolution, architecture_) && is_present(cudnn_);
  }

  bool multiply(const Product& product, Workspace workspace) override {
    if (!suits_blas(product, architecture_)) return false;
    return needs_lt(product)
               ? use(cublas_lt_,
                     [&](CublasLt& lt) { return lt.multiply(product, launch_stream(), workspace); })
               : use(cublas_,
                     [&](Cublas& blas) { return blas.multiply(product, launch_stream()); });
  }

  bool convolve(const DenseConvolution& convolution, Workspace workspace) override {
    return use(cudnn_, [&](Cudnn& cudnn) {
      return cudnn.convolve(convolution, launch_stream(), workspace);
    });
  }

  // Returns whether `work` ran and succeeded.
  template <typename Library, typename Work>
  bool use(OptionalLibrary<Library>& optional, const Work& work) {
    bool has_run = false;
    in_context([&] {
      Library* library = optional.get(toolkit_.version);
      has_run = library != nullptr && optional.has_run(work(*library));
      return absl::OkStatus();
    }).IgnoreError();
    return has_run;
  }

  template <typename Library>
  bool is_present(OptionalLibrary<Library>& optional) {
    return use(optional, [](Library&) { return absl::OkStatus(); });
  }

  // The default stream cannot be captured, and other threads may be waiting for the application's.
  absl::Status begin_capture() override {
    return for_graphs([this] {
      if (capture_stream_ == nullptr) {
        SCONCE_RETURN_IF_ERROR(
            check(api_.create_stream(&capture_stream_, kNonBlockingStream), "create a stream"));
      }
      const Code code = api_.begin_capture(capture_stream_, kRelaxedCapture);
      is_capturing_ = code == kSuccess;
      return check(code, "begin a capture");
    });
  }

  absl::StatusOr<Graph> end_capture() override {
    is_capturing_ = false;
    Graph graph = nullptr;
    SCONCE_RETURN_IF_ERROR(for_graphs([&] {
      Handle captured = nullptr;
      SCONCE_RETURN_IF_ERROR(check(api_.end_capture(capture_stream_, &captured), "end a capture"));
      const Code code = api_.instantiate(&graph, captured, 0);
      api_.destroy_captured(captured);
      return check(code, "build a graph");
    }));
    return graph;
  }

  absl::Status launch_graph(Graph graph) override {
    return for_graphs([&] { return check(api_.launch_graph(graph, stream_), "launch a graph"); });
  }

  void destroy_graph(Graph graph) override {
    in_context([&] { return check(api_.destroy_graph(graph), "destroy a graph"); }).IgnoreError();
  }

  absl::Status for_graphs(absl::FunctionRef<absl::Status()> work) {
    absl::Status status = in_context(work);
    if (!status.ok()) graphs_.give_up(status);
    return status;
  }

  Handle launch_stream() const { return is_capturing_ ? capture_stream_ : stream_.load(); }

  absl::Status copy_and_wait(absl::FunctionRef<Code(Handle stream)> copy) {
    const Handle stream = stream_;  // Another thread may replace it meanwhile.
    return in_context([&] {
      SCONCE_RETURN_IF_ERROR(check(copy(stream), "copy"));
      return check(api_.synchronize(stream), "run its stream");
    });
  }

  absl::Status check(Code code, std::string_view what) const { return toolkit_.check(code, what); }
  absl::Status synchronize() const { return check(api_.synchronize(stream_), "run its stream"); }

  absl::Status in_context(absl::FunctionRef<absl::Status()> work) {
    if (context_ == nullptr) {
      Handle context = nullptr;
      SCONCE_RETURN_IF_ERROR(check(api_.retain_context(&context, device_), "start the device"));
      context_ = context;
    }
    SCONCE_RETURN_IF_ERROR(check(api_.push_context(context_), "enter its context"));
    absl::Status status = work();
    Handle left = nullptr;
    status.Update(check(api_.pop_context(&left), "leave its context"));
    return status;
  }

  absl::StatusOr<Kernel> load(const std::string& image, const std::string& entry) {
    Kernel kernel = nullptr;
    SCONCE_RETURN_IF_ERROR(in_context([&] {
      Handle module = nullptr;
      SCONCE_RETURN_IF_ERROR(
          check(api_.load_module(&module, image.c_str()), concat("load ", entry)));
      return check(api_.get_function(&kernel, module, entry.c_str()), concat("find ", entry));
    }));
    return kernel;
  }

  const Toolkit toolkit_;
  const DriverApi& api_;
  const DiskCache cache_;
  Traits traits_;
  int ordinal_ = 0;
  int device_ = 0;
  int architecture_ = 0;
  std::atomic<Handle> context_ = nullptr;
  std::atomic<Handle> stream_ = nullptr;
  Handle capture_stream_ = nullptr;
  bool is_capturing_ = false;
  Feature graphs_{"CUDA graphs", "SCONCE_CUDA_GRAPHS"};
  OptionalLibrary<Cublas> cublas_{"cuBLAS", "SCONCE_CUBLAS"};
  OptionalLibrary<CublasLt> cublas_lt_{"cuBLASLt", "SCONCE_CUBLASLT"};
  OptionalLibrary<Cudnn> cudnn_{"cuDNN", "SCONCE_CUDNN"};
};

}  // namespace

absl::StatusOr<std::vector<std::unique_ptr<StreamQueue>>> find_devices(const DiskCache& cache) {
  absl::StatusOr<SharedLibrary> opened =
      SharedLibrary::open({{.on_linux = "libcuda.so.1", .on_windows = "nvcuda.dll"}});
  if (!opened.ok()) return annotate(opened.status(), "NVIDIA's driver is not installed: ");
  SharedLibrary& library = *opened;
  Toolkit toolkit;
  DriverApi& api = toolkit.api;
  SCONCE_CUDA_FUNCTIONS(SCONCE_BIND_FUNCTION)
  SCONCE_RETURN_IF_ERROR(library.status());
  SCONCE_CUDA_OPTIONAL_FUNCTIONS(SCONCE_BIND_FUNCTION)
  api.has_optional_functions = library.status().ok();

  int version = 0;
  int count = 0;
  SCONCE_RETURN_IF_ERROR(toolkit.check(api.init(0), "start"));
  SCONCE_RETURN_IF_ERROR(toolkit.check(api.get_version(&version), "start"));
  SCONCE_RETURN_IF_ERROR(toolkit.check(api.count_devices(&count), "count its devices"));
  if (count == 0) return not_found("CUDA finds no device");
  toolkit.version = version / 1000;
  if (toolkit.version < kOldestVersion) {
    return not_found("NVIDIA's driver is for CUDA ", toolkit.version, "; update it to ",
                     kOldestVersion, " or later");
  }
  SCONCE_ASSIGN_OR_RETURN(toolkit.compiler, Nvrtc::open(toolkit.version));

  std::vector<std::unique_ptr<StreamQueue>> queues;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    auto queue = std::make_unique<CudaQueue>(toolkit, cache);
    SCONCE_RETURN_IF_ERROR(queue->identify(ordinal));
    queues.push_back(std::move(queue));
  }
  return queues;
}

}  // namespace sconce::gpu::cuda
