#ifndef SCONCE_DEVICES_GPU_CALL_H_
#define SCONCE_DEVICES_GPU_CALL_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "sconce/devices/gpu/gpu.h"
#include "sconce/devices/gpu/walk.h"

namespace sconce::gpu {

// About what keeps a large GPU busy. It is the same for all, so they sum in the same order.
inline constexpr int64_t kThreadsToFill = int64_t{1} << 18;

// The fewest elements that each thread takes when a row is cut into parts.
inline constexpr int64_t kLeastShareOfPart = 16;

constexpr int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

// What kernels compute a dtype in: float32, float64 or int64.
DType working_dtype(DType dtype);

// The multiplications that give `y`, at most INT64_MAX, if each element is a sum of `terms`.
int64_t work_of(const Tensor& y, int64_t terms);

// The threads that work along one row; see teams.cl.
int64_t choose_team(int64_t rows, int64_t length, bool is_interleaved);

// One launch of a kernel in kernels/. Its arguments are given by name, and the declarations that
// the kernel needs are written from them: a buffer `x` is reached with GET, PUT or AT, and any
// other argument is `p.name`. Each variant is compiled once, so every launch of it must give the
// same names in the same order. Names must outlive the call.
class Call {
 public:
  using Name = std::string_view;

  static constexpr int64_t kAlwaysTailored = INT64_MAX;

  // The kernel's T is the working dtype of `dtype`. `work` counts elements or multiplications. With
  // enough of it the launch is tailored: it gets a variant in which its dtypes, ranks and choices
  // are constants. Smaller launches share one, and so save a compilation each.
  Call(Gpu& gpu, Name kernel, DType dtype, int64_t work = 0);

  bool is_tailored() const { return is_tailored_; }

  // Each value of a macro makes a variant. With `write_code`, `key` must stand for what it writes.
  Call& define(Name name, int64_t value);
  Call& generate(std::string_view key, std::function<std::string()> write_code);

  // A macro for a value that does not follow the sizes of a call. Those of three axes end in 0, 1
  // and 2.
  Call& choice(Name name, int64_t value);
  Call& choices(Name name, Ints three);

  // A tensor may be undefined. Only tensor() passes its dtype. has() makes the choice `has_name`.
  Call& buffer(Name name, const Tensor& tensor);
  Call& buffer(Name name, Address address);
  Call& tensor(Name name, const Tensor& tensor);
  Call& has(Name name, const Tensor& tensor);

  // An Index, which is as wide as the largest of them and of the tensors needs.
  Call& index(Name name, int64_t value);
  Call& indices(Name name, Ints values);
  // The same, which QUOTIENT can divide by.
  Call& divisor(Name name, int64_t value);
  Call& divisors(Name name, Ints values);
  // An i32, an i64 or a T.
  Call& codes(Name name, Ints values);
  Call& wide(Name name, int64_t value);
  Call& number(Name name, Scalar value);
  Call& numbers(Name name, absl::Span<const Scalar> values);
  // With `fixes_rank`, each rank makes a variant even if the launch is not tailored.
  Call& walk(Name name, const Walk& walk, bool fixes_rank = false);

  absl::Status run_groups(int64_t groups);
  absl::Status run_threads(int64_t count);  // Passes `p.count`.
  absl::Status run_turns(int64_t count);    // The same, but see TURNS in elements.cl.
  absl::Status run_teams(int64_t rows, int64_t team, bool is_interleaved);

  // The same for `sets` rows of `length`, each of which may be cut into several parts; see
  // parts.cl.
  absl::Status run_parts(int64_t sets, int64_t length, bool is_interleaved);

  // Runs one of those ways, with the buffer `fault`. See faults.h.
  absl::Status run_checked(absl::Status (Call::*run)(int64_t), int64_t count, bool may_fault);

 private:
  enum class Type : uint8_t { kCode, kIndex, kWide, kNumber, kInverse };

  struct Field {
    Name name;
    Name suffix;
    Type type;
    bool is_array;
    size_t first;  // In values_.
    size_t count;
    Name prefix = {};
  };

  // A macro `name` + `suffix`, which is `value` or else the field of that name.
  struct Macro {
    Name name;
    Name suffix;
    std::optional<int64_t> value;
  };

  void add_field(Name name, Name suffix, Type type, bool is_array, Ints values);
  void add_divisors(Name name, Name suffix, bool is_array, Ints values);
  void add_choice(Name name, Name suffix, int64_t value, bool is_fixed);
  bool can_fix(int64_t choice) const;
  int64_t turns() const { return is_tailored_ ? 4 : 1; }
  int64_t bits_of(Scalar number) const;
  size_t size_of(Type type) const;
  void for_each_field(absl::FunctionRef<void(const Field&)> visit) const;
  std::string write_source(const std::string& entry) const;

  Gpu& gpu_;
  const Name kernel_;
  const DType working_;
  const bool is_tailored_;
  bool is_wide_ = false;
  std::string variant_;
  std::function<std::string()> write_code_;
  absl::InlinedVector<Name, 10> buffer_names_;
  absl::InlinedVector<Address, 10> buffers_;
  absl::InlinedVector<Macro, 16> macros_;
  absl::InlinedVector<Field, 32> fields_;
  absl::InlinedVector<int64_t, 160> values_;
};

}  // namespace sconce::gpu

#endif  // SCONCE_DEVICES_GPU_CALL_H_
