// The source of the one method that a program becomes.
#ifndef SCONCE_ARCHIVE_EXPORTED_CODE_WRITER_H_
#define SCONCE_ARCHIVE_EXPORTED_CODE_WRITER_H_

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/headroom.h"

namespace sconce::archive::exported {

// ASCII, and no word that the language or the written code needs for itself.
bool is_free_name(std::string_view name);
bool is_identifier(std::string_view name);

// The first error stays, and whatever is written after it is dropped.
class CodeWriter {
 public:
  // `max_bytes` bounds the text.
  explicit CodeWriter(uint64_t max_bytes) : max_bytes_(max_bytes) {}

  const absl::Status& status() const { return status_; }
  void fail(const absl::Status& status) { status_.Update(status); }
  template <typename T>
  T take(absl::StatusOr<T> result) {
    fail(result.status());
    return std::move(result).value_or(T());
  }

  // A name that no other variable has. The second is `wanted` itself, if that can be.
  std::string new_variable(std::string_view hint);
  std::string new_parameter(std::string_view wanted);

  template <typename... Parts>
  void line(const Parts&... parts) {
    add_line(concat(parts...));
  }
  void block(std::string_view heading, absl::FunctionRef<void()> write_body);
  // Returns a new variable.
  std::string assign(std::string_view hint, std::string_view expression);

  // Says where in Python the lines from here on come from.
  void set_origin(std::string origin);

  const std::string& text() const { return text_; }
  const std::map<int, std::string>& origins() const { return origins_; }  // By first line, from 0.

 private:
  void add_line(std::string_view line);

  const uint64_t max_bytes_;
  std::string text_;
  int lines_ = 0;
  size_t depth_ = 2;  // In a method of a class.
  std::set<std::string, std::less<>> names_;
  std::map<int, std::string> origins_;
  GrowthMeter growth_;
  absl::Status status_;
};

}  // namespace sconce::archive::exported

#endif  // SCONCE_ARCHIVE_EXPORTED_CODE_WRITER_H_
