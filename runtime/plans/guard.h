// Everything about a call that its recording depends on. Internal.
#ifndef SCONCE_RUNTIME_PLANS_GUARD_H_
#define SCONCE_RUNTIME_PLANS_GUARD_H_

#include <cstdint>
#include <vector>

#include "sconce/ir/value.h"

namespace sconce::plans {

// How a tensor views its storage.
struct TensorForm {
  explicit TensorForm(const Tensor& tensor);

  bool fits_at_any_offset(const Tensor& tensor) const;
  bool fits(const Tensor& tensor) const {
    return tensor.storage_offset() == offset && fits_at_any_offset(tensor);
  }

  Shape sizes;
  Shape strides;
  int64_t offset;
  DType dtype;
  bool requires_grad;
  Ref<const RefCounted> encoding;
};

struct Pattern {
  enum class Kind : uint8_t {
    kSame,       // As `value`: an equal number or string, or the same object.
    kConstant,   // Guard::constants[index].
    kVariable,   // Any tensor like Guard::variables[index].
    kNumber,     // Any number of the kind of `value`, which that variable is to hold.
    kContainer,  // Like the empty `value`, with `children` as its items, or its keys and values.
  };

  Kind kind = Kind::kSame;
  int index = 0;
  Value value;
  std::vector<Pattern> children;
};

// An attribute of one object.
struct Slot {
  Value object;
  int index;

  Value& value() const;
};

struct Guard {
  // A tensor whose values are part of the plan.
  struct Constant {
    Tensor tensor;
    const Storage* storage;
    TensorForm form;
  };

  // A tensor that each call supplies. Those of one group share a storage.
  struct Variable {
    TensorForm form;
    int64_t extent_bytes;
    int same_as;  // The first variable that is this very tensor.
    int group;
    bool holds_number = false;
    bool is_fixed = false;  // The call used that number in a way that no step repeats.
  };

  struct Group {
    int first_variable;
    size_t bytes;
    bool is_written = false;
  };

  struct Unchanged {
    Ref<Storage> storage;
    uint32_t version;
    int attribute;  // One that holds it, or -1.
  };

  struct Attribute {
    Slot slot;
    Pattern pattern;
  };

  struct Verdict {
    enum Kind : uint8_t {
      kHolds,
      kOtherCall,  // It may hold again.
      kStale,      // A constant has changed.
    };
    Kind kind;
    const Slot* changed = nullptr;  // Where, if that is known.
  };

  // `found` has an element for each variable, and gets this call's tensors if the guard holds.
  // Where a variable holds a number, the caller puts a tensor of its own there, to be written.
  Verdict check(absl::Span<const Value> given, absl::Span<const Tensor*> found) const;

  // Where a group's storage would begin if its tensors had their recorded offsets.
  void* address_of(const Group& group, absl::Span<const Tensor* const> found) const;

  // How many bytes further into its storage a variable's tensor lies than the recorded one did.
  int64_t shift_of(int variable, const Tensor& tensor) const;

  Device device;  // Of every variable.
  std::vector<Pattern> arguments;
  std::vector<Attribute> attributes;
  std::vector<Constant> constants;
  std::vector<Variable> variables;
  std::vector<Group> groups;
  std::vector<Unchanged> storages;
  bool fixes_offsets = false;  // The call looked at a variable's storage beyond the tensor.
};

// A container of the same kind and types with nothing in it.
Value empty_like(const Value& container);

}  // namespace sconce::plans

#endif  // SCONCE_RUNTIME_PLANS_GUARD_H_
