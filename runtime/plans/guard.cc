#include "sconce/runtime/plans/guard.h"

#include <bit>

#include "sconce/devices/tensors/tracking.h"
#include "sconce/ir/containers.h"

namespace sconce::plans {
namespace {

using Verdict = Guard::Verdict;

bool same_bits(double a, double b) {
  return std::bit_cast<uint64_t>(a) == std::bit_cast<uint64_t>(b);
}

bool is_equal(const Value& a, const Value& b) {
  if (a.kind() != b.kind()) return false;
  if (a.is_string()) return a.as_string() == b.as_string();
  if (!a.is_float() && !a.is_complex()) return a.is_same(b);
  const Scalar x = a.as_scalar();
  const Scalar y = b.as_scalar();
  return same_bits(x.to_double(), y.to_double()) && same_bits(x.imag(), y.imag());
}

bool same_types(const ir::TypePtr& a, const ir::TypePtr& b) {
  return a == b || (a && b && same_type(*a, *b));
}

bool is_like(const Value& a, const Value& b) {
  if (a.kind() != b.kind()) return false;
  if (a.is_list()) return same_types(a.as_list()->element_type, b.as_list()->element_type);
  if (a.is_tuple()) return same_types(a.as_tuple()->named_type, b.as_tuple()->named_type);
  return same_types(a.as_dict()->key_type, b.as_dict()->key_type) &&
         same_types(a.as_dict()->value_type, b.as_dict()->value_type);
}

Verdict::Kind holds_if(bool condition) { return condition ? Verdict::kHolds : Verdict::kOtherCall; }

Verdict::Kind match(const Guard& guard, const Pattern& pattern, const Value& value,
                    absl::Span<const Tensor*> found) {
  const Tensor& tensor = value.as_tensor();
  switch (pattern.kind) {
    case Pattern::Kind::kSame:
      return holds_if(is_equal(value, pattern.value));
    case Pattern::Kind::kConstant: {
      const Guard::Constant& constant = guard.constants[pattern.index];
      const bool is_same = tensor.is_same(constant.tensor) &&
                           tensor.storage().get() == constant.storage && constant.form.fits(tensor);
      return is_same ? Verdict::kHolds : Verdict::kStale;
    }
    case Pattern::Kind::kVariable:
      found[pattern.index] = &tensor;
      return holds_if(tensor.defined() && tensor.device() == guard.device &&
                      !tensor.storage()->is_deferred() &&
                      guard.variables[pattern.index].form.fits_at_any_offset(tensor));
    case Pattern::Kind::kNumber:
      if (value.kind() != pattern.value.kind()) return Verdict::kOtherCall;
      if (value.is_float())
        *static_cast<double*>(found[pattern.index]->raw_data()) = value.as_float();
      if (value.is_int()) *static_cast<int64_t*>(found[pattern.index]->raw_data()) = value.as_int();
      return holds_if(!guard.variables[pattern.index].is_fixed || is_equal(value, pattern.value));
    case Pattern::Kind::kContainer:
      break;
  }
  const absl::Span<const Value> items = value.items();
  const auto entries = value.entries();
  if (!is_like(value, pattern.value) ||
      pattern.children.size() != items.size() + 2 * entries.size()) {
    return Verdict::kOtherCall;
  }
  for (size_t i = 0; i < pattern.children.size(); ++i) {
    const Value& child = !items.empty() ? items[i]
                         : i % 2 == 0   ? entries[i / 2].first
                                        : entries[i / 2].second;
    const Verdict::Kind kind = match(guard, pattern.children[i], child, found);
    if (kind != Verdict::kHolds) return kind;
  }
  return Verdict::kHolds;
}

uintptr_t first_byte(const Tensor& tensor) {
  return reinterpret_cast<uintptr_t>(tensor.storage()->handle()) +
         tensor.storage_offset() * element_size(tensor.dtype());
}

// Whether variable `i` stands to its group, and to the variables before it, as the recorded one
// did.
bool aliases_alike(const Guard& guard, int i, absl::Span<const Tensor*> found) {
  const Guard::Variable& variable = guard.variables[i];
  const Guard::Group& group = guard.groups[variable.group];
  const Tensor& tensor = *found[i];
  const Tensor& leader = *found[group.first_variable];
  const int64_t shift = guard.shift_of(i, tensor);
  if (tensor.storage() != leader.storage() ||
      shift != guard.shift_of(group.first_variable, leader) ||
      (guard.fixes_offsets && (shift != 0 || tensor.storage()->size() != group.bytes))) {
    return false;
  }
  for (int j = 0; j < i; ++j) {
    const Guard::Variable& other = guard.variables[j];
    if (tensor.is_same(*found[j]) != (variable.same_as == other.same_as)) return false;
    const bool minds_aliases =
        guard.fixes_offsets || group.is_written || guard.groups[other.group].is_written;
    if (other.group == variable.group || !minds_aliases) continue;
    const uintptr_t mine = first_byte(tensor);
    const uintptr_t theirs = first_byte(*found[j]);
    if (tensor.storage() == found[j]->storage() ||
        (mine < theirs + other.extent_bytes && theirs < mine + variable.extent_bytes)) {
      return false;
    }
  }
  for (const Guard::Unchanged& constant : guard.storages) {
    if (constant.storage == tensor.storage()) return false;
  }
  return true;
}

}  // namespace

TensorForm::TensorForm(const Tensor& tensor)
    : sizes(to_shape(tensor.sizes())),
      strides(to_shape(tensor.strides())),
      offset(tensor.storage_offset()),
      dtype(tensor.dtype()),
      requires_grad(tensor.requires_grad()),
      encoding(tensor.impl()->encoding) {}

bool TensorForm::fits_at_any_offset(const Tensor& tensor) const {
  return tensor.dtype() == dtype && tensor.impl()->requires_grad == requires_grad &&
         !is_tracked(tensor) && tensor.impl()->encoding == encoding &&
         tensor.sizes() == Ints(sizes) && tensor.strides() == Ints(strides);
}

Value& Slot::value() const { return object.as_object()->slots[index]; }

Verdict Guard::check(absl::Span<const Value> given, absl::Span<const Tensor*> found) const {
  if (given.size() != arguments.size()) return {Verdict::kOtherCall};
  for (size_t i = 0; i < given.size(); ++i) {
    if (match(*this, arguments[i], given[i], found) != Verdict::kHolds)
      return {Verdict::kOtherCall};
  }
  for (const auto& [slot, pattern] : attributes) {
    const Verdict::Kind kind = match(*this, pattern, slot.value(), found);
    if (kind != Verdict::kHolds) return {kind, &slot};
  }
  for (const auto& [storage, version, attribute] : storages) {
    if (storage->version() == version) continue;
    return {Verdict::kStale, attribute < 0 ? nullptr : &attributes[attribute].slot};
  }
  for (int i = 0; i < std::ssize(variables); ++i) {
    if (!aliases_alike(*this, i, found)) return {Verdict::kOtherCall};
  }
  return {Verdict::kHolds};
}

int64_t Guard::shift_of(int variable, const Tensor& tensor) const {
  return (tensor.storage_offset() - variables[variable].form.offset) *
         static_cast<int64_t>(element_size(tensor.dtype()));
}

void* Guard::address_of(const Group& group, absl::Span<const Tensor* const> found) const {
  const Tensor& leader = *found[group.first_variable];
  // In integers, since it may lie before the storage. Only the tensors' own elements are reached.
  const auto handle = reinterpret_cast<uintptr_t>(leader.storage()->handle());
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<void*>(handle + shift_of(group.first_variable, leader));
}

Value empty_like(const Value& container) {
  if (container.is_list()) return ir::make_list(container.as_list()->element_type, {});
  Value empty = container.is_dict() ? Value::dict({}) : Value::tuple({});
  if (container.is_dict()) {
    empty.as_dict()->key_type = container.as_dict()->key_type;
    empty.as_dict()->value_type = container.as_dict()->value_type;
  } else {
    empty.as_tuple()->named_type = container.as_tuple()->named_type;
  }
  return empty;
}

}  // namespace sconce::plans
