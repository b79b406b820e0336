// What a Value can refer to. Internal.
#ifndef SCONCE_IR_CONTAINERS_H_
#define SCONCE_IR_CONTAINERS_H_

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sconce/ir/type.h"
#include "sconce/ir/value.h"

namespace sconce::ir {

// Element types are null until known: conform() in typing.h fills them in.

struct List final : RefCounted {
  TypePtr element_type;
  std::vector<Value> items;
};

struct Tuple final : RefCounted {
  TypePtr named_type;  // Null unless it is a named tuple.
  std::vector<Value> items;
};

// Keeps insertion order. Tensors, lists and objects are keys by identity.
class Dict final : public RefCounted {
 public:
  TypePtr key_type;
  TypePtr value_type;

  using Entries = std::vector<std::pair<Value, Value>>;

  Dict();
  Dict(const Dict& other);
  ~Dict() override;

  size_t size() const;
  size_t capacity() const { return entries_.capacity(); }

  // The first call after an erase takes linear time. All else takes constant time, on average.
  const Entries& entries() const { return gaps_ == nullptr ? entries_ : entries_without_gaps(); }

  const std::pair<Value, Value>& oldest() const;  // It must not be empty.
  const Value* find(const Value& key) const;
  void set(Value key, Value value);  // A key that is there keeps its place.
  bool erase(const Value& key);
  void clear();

 private:
  struct Gaps;

  size_t bucket_of(const Value& key) const;
  const Entries& entries_without_gaps() const;
  void prepare_change();
  void rebuild();

  Entries entries_;
  std::vector<uint32_t> buckets_;  // Open addressing: one more than a position in entries_, or 0.
  std::unique_ptr<Gaps> gaps_;     // Null unless erasing has left some in entries_.
};

// An instance of a class or module.
struct Object final : RefCounted {
  TypePtr type;
  std::vector<Value> slots;  // One for each of type->fields.

  // The argument for a __setstate__ call that has yet to run. Until then the slots are None.
  std::optional<Value> pending_state;

  // What a generator, or an object of the application's own C++ class, stands for. Copies share it.
  std::shared_ptr<void> native;
};

struct EnumMember final : RefCounted {
  TypePtr type;
  std::string name;
  Value value;
};

// Forked work runs at once, and its failure waits here.
struct Future final : RefCounted {
  absl::Status status;
  Value result;
};

Value make_list(TypePtr element_type, std::vector<Value> items);
Value make_list(TypeKind element_kind, std::vector<Value> items);
Value make_object(TypePtr type);  // Its slots are None.

// Deeper values are refused by whatever walks them, so that no walk can overflow the stack.
inline constexpr int kMaxValueDepth = 256;

}  // namespace sconce::ir

#endif  // SCONCE_IR_CONTAINERS_H_
