#include "sconce/devices/gpu/call.h"

#include <algorithm>
#include <bit>

#include "sconce/devices/gpu/faults.h"
#include "sconce/devices/gpu/kernel_text.h"
#include "sconce/devices/status.h"

namespace sconce::gpu {
namespace {

constexpr int64_t kWarp = 32;
constexpr int64_t kLeastShare = 4;  // Of a row, for each thread.
constexpr int64_t kMostShare = 256;
constexpr int64_t kWordsInSummary = 2;       // At most, in the kernels that include parts.cl.
constexpr int64_t kLargestFixedChoice = 16;  // So that there are only so many variants.

// A factor in the low half and a shift in the high one, with which QUOTIENT divides any number
// below 2^31 exactly. The factor is 2^shift / divisor, rounded up, with as many bits as fit.
int64_t inverse_of(int64_t value) {
  const auto divisor = static_cast<uint64_t>(std::clamp<int64_t>(value, 1, INT32_MAX));
  const uint64_t shift = 31 + std::bit_width(divisor - 1);
  return static_cast<int64_t>(shift << 32 | ((uint64_t{1} << shift) + divisor - 1) / divisor);
}

int64_t round_up_to_power(int64_t value) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(value)));
}

// A quantized dtype stands for its integer.
DType stored_dtype(DType dtype) {
  return dtype == DType::kQInt8    ? DType::kInt8
         : dtype == DType::kQUInt8 ? DType::kUInt8
         : dtype == DType::kQInt32 ? DType::kInt32
                                   : dtype;
}

}  // namespace

DType working_dtype(DType dtype) {
  return dtype == DType::kFloat64 ? dtype : is_floating(dtype) ? DType::kFloat32 : DType::kInt64;
}

int64_t work_of(const Tensor& y, int64_t terms) {
  int64_t work = 0;
  return __builtin_mul_overflow(y.numel(), terms, &work) ? INT64_MAX : work;
}

// A warp should read neighbouring elements, the device should be full, and no thread should sum so
// many elements that it loses their digits.
int64_t choose_team(int64_t rows, int64_t length, bool is_interleaved) {
  const int64_t wanted = std::max(
      {is_interleaved ? 1 : kWarp, divide_up(kThreadsToFill, rows), divide_up(length, kMostShare)});
  const int64_t most = kGroupSize / (is_interleaved ? round_up_to_power(std::min(rows, kWarp)) : 1);
  return round_up_to_power(std::min({wanted, divide_up(length, kLeastShare), most}));
}

Call::Call(Gpu& gpu, Name kernel, DType dtype, int64_t work)
    : gpu_(gpu),
      kernel_(kernel),
      working_(working_dtype(dtype)),
      is_tailored_(work >= gpu.tuning().tailored_from),
      variant_(kernel) {
  variant_ += to_string(working_);
  variant_ += is_tailored_ ? 't' : 's';
}

Call& Call::define(Name name, int64_t value) {
  add_choice(name, {}, value, true);
  return *this;
}

bool Call::can_fix(int64_t choice) const {
  return is_tailored_ && std::abs(choice) <= kLargestFixedChoice;
}

Call& Call::choice(Name name, int64_t value) {
  add_choice(name, {}, value, can_fix(value));
  return *this;
}

Call& Call::choices(Name name, Ints three) {
  constexpr Name kAxes[] = {"0", "1", "2"};
  for (size_t d = 0; d < std::size(kAxes); ++d)
    add_choice(name, kAxes[d], three[d], can_fix(three[d]));
  return *this;
}

Call& Call::generate(std::string_view key, std::function<std::string()> write_code) {
  variant_ += std::to_string(key.size());
  variant_ += ':';
  variant_ += key;
  write_code_ = std::move(write_code);
  return *this;
}

Call& Call::buffer(Name name, const Tensor& tensor) {
  is_wide_ |= tensor.defined() &&
              std::max(tensor.numel(), storage_extent(tensor)) >= gpu_.tuning().wide_from;
  return buffer(name, address_of(tensor));
}

Call& Call::buffer(Name name, Address address) {
  buffer_names_.push_back(name);
  buffers_.push_back(address);
  return *this;
}

Call& Call::tensor(Name name, const Tensor& tensor) {
  const DType dtype = tensor.defined() ? stored_dtype(tensor.dtype()) : DType::kFloat32;
  add_choice(name, "_dtype", static_cast<int64_t>(dtype), is_tailored_);
  return buffer(name, tensor);
}

Call& Call::has(Name name, const Tensor& tensor) {
  add_choice("has_", name, tensor.defined(), is_tailored_);
  return *this;
}

Call& Call::index(Name name, int64_t value) {
  add_field(name, {}, Type::kIndex, false, {value});
  return *this;
}

Call& Call::indices(Name name, Ints values) {
  add_field(name, {}, Type::kIndex, true, values);
  return *this;
}

Call& Call::divisor(Name name, int64_t value) {
  add_divisors(name, {}, false, {value});
  return *this;
}

Call& Call::divisors(Name name, Ints values) {
  add_divisors(name, {}, true, values);
  return *this;
}

Call& Call::codes(Name name, Ints values) {
  add_field(name, {}, Type::kCode, true, values);
  return *this;
}

Call& Call::wide(Name name, int64_t value) {
  add_field(name, {}, Type::kWide, false, {value});
  return *this;
}

Call& Call::number(Name name, Scalar value) {
  add_field(name, {}, Type::kNumber, false, {bits_of(value)});
  return *this;
}

Call& Call::numbers(Name name, absl::Span<const Scalar> values) {
  absl::InlinedVector<int64_t, 16> bits;
  for (const Scalar value : values) bits.push_back(bits_of(value));
  add_field(name, {}, Type::kNumber, true, bits);
  return *this;
}

Call& Call::walk(Name name, const Walk& walk, bool fixes_rank) {
  fixes_rank |= is_tailored_;
  const size_t rank = walk.dimensions().size();
  const size_t room = fixes_rank ? std::max<size_t>(rank, 1) : Walk::kMaxRank;
  absl::InlinedVector<int64_t, Walk::kMaxRank> sizes;
  absl::InlinedVector<int64_t, 9 * Walk::kMaxRank> strides;
  for (const Walk::Dimension& dimension : walk.dimensions()) {
    sizes.push_back(dimension.size);
    strides.insert(strides.end(), dimension.strides.begin(), dimension.strides.end());
  }
  sizes.resize(room);
  strides.resize(room * walk.operands());
  add_choice(name, "_rank", static_cast<int64_t>(rank), fixes_rank);
  add_divisors(name, "_sizes", true, sizes);
  add_field(name, "_strides", Type::kIndex, true, strides);
  return *this;
}

void Call::add_field(Name name, Name suffix, Type type, bool is_array, Ints values) {
  fields_.push_back({name, suffix, type, is_array, values_.size(), values.size()});
  values_.insert(values_.end(), values.begin(), values.end());
  if (type != Type::kIndex) return;
  const int64_t limit = gpu_.tuning().wide_from;
  for (const int64_t value : values) is_wide_ |= value >= limit || value <= -limit;
}

void Call::add_divisors(Name name, Name suffix, bool is_array, Ints values) {
  add_field(name, suffix, Type::kIndex, is_array, values);
  fields_.push_back(
      {name, suffix, Type::kInverse, is_array, values_.size(), values.size(), "inverse_"});
  for (const int64_t value : values) values_.push_back(inverse_of(value));
}

void Call::add_choice(Name name, Name suffix, int64_t value, bool is_fixed) {
  macros_.push_back({name, suffix, is_fixed ? std::optional(value) : std::nullopt});
  if (is_fixed) variant_ += std::to_string(value);
  variant_ += ',';
  if (!is_fixed) add_field(name, suffix, Type::kIndex, false, {value});
}

int64_t Call::bits_of(Scalar number) const {
  int64_t bits = 0;
  number.store(working_, &bits);
  return bits;
}

size_t Call::size_of(Type type) const {
  if (type == Type::kNumber) return element_size(working_);
  if (type == Type::kInverse) return is_wide_ ? 0 : 8;  // Wide positions are divided the slow way.
  return type == Type::kWide || (type == Type::kIndex && is_wide_) ? 8 : 4;
}

// The widest come first, so that no compiler puts gaps between them.
void Call::for_each_field(absl::FunctionRef<void(const Field&)> visit) const {
  for (const size_t size : {8, 4}) {
    for (const Field& field : fields_) {
      if (size_of(field.type) == size) visit(field);
    }
  }
}

std::string Call::write_source(const std::string& entry) const {
  const Traits& traits = gpu_.traits();
  std::string source;
  const auto define = [&source](Name name, const auto& value) {
    source += concat("#define ", name, ' ', value, '\n');
  };
  define("GROUP_SIZE", kGroupSize);
  define("HAS_DOUBLE", traits.has_double);
  define("HAS_WIDE_ATOMICS", traits.has_wide_atomics);
  define("TURNS", turns());
  define("IS_WIDE", is_wide_);
  define("IS_DOUBLE", working_ == DType::kFloat64);
  define("IS_INTEGER", working_ == DType::kInt64);
  source += kernel_text(traits.dialect == Dialect::kCuda ? "cuda" : "opencl");
  const Name number = working_ == DType::kInt64     ? "i64"
                      : working_ == DType::kFloat64 ? "double"
                                                    : "float";
  source += concat("typedef ", number, " T;\ntypedef ", is_wide_ ? "i64" : "i32", " Index;\n");

  source += "typedef struct {\n";
  for_each_field([&source](const Field& field) {
    constexpr Name kTypes[] = {"i32", "Index", "i64", "T", "i64"};
    source += concat("  ", kTypes[static_cast<size_t>(field.type)], ' ', field.prefix, field.name,
                     field.suffix, field.is_array ? concat('[', field.count, ']') : "", ";\n");
  });
  source += "} __attribute__((aligned(8))) Parameters;\n";
  for (const auto& [name, suffix, value] : macros_) {
    define(concat(name, suffix), value ? concat(*value) : concat("p.", name, suffix));
  }
  source += concat("#define KERNEL ENTRY ", entry, '(');
  for (const Name name : buffer_names_) source += concat("BUFFER(", name, "), ");
  source += "ARGUMENTS Parameters p)\n";
  if (write_code_) source += write_code_();
  return source + kernel_text("elements") + kernel_text(kernel_);
}

absl::Status Call::run_groups(int64_t groups) {
  if (groups == 0) return absl::OkStatus();
  absl::InlinedVector<char, 1024> parameters;
  for_each_field([&](const Field& field) {
    for (size_t i = field.first; i < field.first + field.count; ++i) {
      const auto* bytes = reinterpret_cast<const char*>(&values_[i]);  // Little-endian.
      parameters.insert(parameters.end(), bytes, bytes + size_of(field.type));
    }
  });
  parameters.resize(divide_up(std::ssize(parameters), 8) * 8);
  variant_ += is_wide_ ? 'w' : 'n';
  const std::string entry = concat("sconce_", kernel_);
  const auto write = [&] { return write_source(entry); };
  return gpu_.run({variant_, entry, write, groups, buffers_, parameters});
}

absl::Status Call::run_threads(int64_t count) {
  return index("count", count).run_groups(divide_up(count, kGroupSize));
}

absl::Status Call::run_turns(int64_t count) {
  return index("count", count).run_groups(divide_up(count, turns() * kGroupSize));
}

absl::Status Call::run_teams(int64_t rows, int64_t team, bool is_interleaved) {
  return index("rows", rows)
      .divisor("team", team)
      .divisor("teams", kGroupSize / team)
      .choice("IS_INTERLEAVED", is_interleaved)
      .run_groups(divide_up(rows, kGroupSize / team));
}

absl::Status Call::run_parts(int64_t sets, int64_t length, bool is_interleaved) {
  if (sets == 0) return absl::OkStatus();
  const int64_t team = choose_team(sets, length, is_interleaved);
  const int64_t wanted =
      std::min(kThreadsToFill / (sets * team), length / (team * kLeastShareOfPart));
  const int64_t part = std::max<int64_t>(divide_up(length, std::max<int64_t>(wanted, 1)), 1);
  const int64_t parts = std::max<int64_t>(divide_up(length, part), 1);
  Tensor summaries;
  if (parts > 1) {
    SCONCE_ASSIGN_OR_RETURN(summaries, gpu_.scratch({parts, sets, kWordsInSummary}, DType::kInt64));
  }
  buffer("summaries", summaries)
      .divisor("sets", sets)
      .index("length", length)
      .index("part", part)
      .index("parts", parts)
      .choice("HAS_PARTS", parts > 1);
  if (parts > 1)
    SCONCE_RETURN_IF_ERROR(
        Call(*this).choice("SUMMARIZES", 1).run_teams(sets * parts, team, is_interleaved));
  return choice("SUMMARIZES", 0).run_teams(sets * parts, team, is_interleaved);
}

absl::Status Call::run_checked(absl::Status (Call::*run)(int64_t), int64_t count, bool may_fault) {
  const auto launch = [&](Address fault) { return (buffer("fault", fault).*run)(count); };
  return may_fault ? gpu::run_checked(gpu_, launch) : launch(0);
}

}  // namespace sconce::gpu
