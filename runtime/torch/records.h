// caffe2::serialize: the records of an archive, and sources of its bytes.
#ifndef SCONCE_RUNTIME_TORCH_RECORDS_H_
#define SCONCE_RUNTIME_TORCH_RECORDS_H_

#include "sconce/runtime/torch/handle.h"

namespace c10 {

class SCONCE_TORCH_TAG DataPtr {
 public:
  DataPtr() = default;
  explicit DataPtr(std::string bytes) : bytes_(std::make_unique<std::string>(std::move(bytes))) {}

  void* get() const { return bytes_ == nullptr ? nullptr : bytes_->data(); }
  void* mutable_get() const { return get(); }
  explicit operator bool() const { return bytes_ != nullptr; }

 private:
  std::unique_ptr<std::string> bytes_;
};

}  // namespace c10

namespace c10::bridge {

// All of it, as libtorch reads a stream from its start.
inline std::string read_all(std::istream& in) {
  TORCH_CHECK(in.rdbuf() != nullptr && !in.bad(), "cannot read from the stream");
  in.rdbuf()->pubseekpos(0, std::ios::in);
  std::ostringstream bytes;
  bytes << in.rdbuf();
  return bytes.str();
}

}  // namespace c10::bridge

namespace caffe2::serialize {

class SCONCE_TORCH_TAG ReadAdapterInterface {
 public:
  virtual ~ReadAdapterInterface() = default;
  virtual size_t size() const = 0;
  virtual size_t read(uint64_t offset, void* to, size_t count, const char* what = "") const = 0;
};

class SCONCE_TORCH_TAG IStreamAdapter : public ReadAdapterInterface {
 public:
  explicit IStreamAdapter(std::istream* in) : bytes_(c10::bridge::read_all(*in)) {}

  size_t size() const override { return bytes_.size(); }
  size_t read(uint64_t offset, void* to, size_t count, const char* /*what*/ = "") const override {
    return bytes_.copy(static_cast<char*>(to), count, offset);
  }

 private:
  std::string bytes_;
};

class SCONCE_TORCH_TAG FileAdapter : public IStreamAdapter {
 public:
  explicit FileAdapter(const std::string& path) : IStreamAdapter(open(path).get()) {}

 private:
  static std::unique_ptr<std::istream> open(const std::string& path) {
    auto file = std::make_unique<std::ifstream>(path, std::ios::binary);
    TORCH_CHECK(file->is_open(), "cannot open ", path);
    return file;
  }
};

}  // namespace caffe2::serialize

namespace c10::bridge {

inline std::string read_all(const caffe2::serialize::ReadAdapterInterface& source) {
  std::string bytes(source.size(), '\0');
  for (size_t done = 0, count = 0; done < bytes.size(); done += count) {
    count = source.read(done, &bytes[done], bytes.size() - done, "reading file");
    TORCH_CHECK(count > 0, "the source ends after ", done, " of its ", bytes.size(), " bytes");
  }
  return bytes;
}

}  // namespace c10::bridge

namespace caffe2::serialize {

class SCONCE_TORCH_TAG PyTorchStreamReader {
 public:
  explicit PyTorchStreamReader(const std::string& path) { open(sconce_records_open, path.c_str()); }
  explicit PyTorchStreamReader(std::istream* in) { open_bytes(c10::bridge::read_all(*in)); }
  explicit PyTorchStreamReader(const std::shared_ptr<ReadAdapterInterface>& source) {
    open_bytes(c10::bridge::read_all(*source));
  }

  bool hasRecord(const std::string& name) const { return sizes_.find(name) != nullptr; }
  std::vector<std::string> getAllRecords() const {
    std::vector<std::string> names;
    for (size_t i = 0; i < sizes_.size(); ++i) names.push_back(sizes_.key(i).string());
    return names;
  }
  std::tuple<c10::DataPtr, size_t> getRecord(const std::string& name) const {
    const c10::bridge::Handle bytes = read(name);
    return {c10::DataPtr(bytes.string()), bytes.size()};
  }
  size_t getRecordSize(const std::string& name) const {
    TORCH_CHECK(hasRecord(name), "the archive has no record ", name);
    return sconce_value_as_int(sizes_.find(name));
  }
  uint64_t version() const {
    return std::stoull(read(hasRecord(".data/version") ? ".data/version" : "version").string());
  }

 private:
  template <typename Open, typename... Source>
  void open(Open function, Source... source) {
    SconceRecords* records = nullptr;
    c10::bridge::check(function(source..., &records));
    records_.reset(records, sconce_records_free);
    sizes_ = c10::bridge::Handle(sconce_records_sizes(records));
  }
  void open_bytes(const std::string& bytes) {
    open(sconce_records_open_memory, bytes.data(), bytes.size());
  }
  c10::bridge::Handle read(const std::string& name) const {
    return c10::bridge::Handle::from(sconce_records_read, records_.get(), name.c_str());
  }

  std::shared_ptr<SconceRecords> records_;
  c10::bridge::Handle sizes_;
};

}  // namespace caffe2::serialize

#endif  // SCONCE_RUNTIME_TORCH_RECORDS_H_
