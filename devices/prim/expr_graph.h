// What an Expr is made of, and the same as a list.
#ifndef SCONCE_DEVICES_PRIM_EXPR_GRAPH_H_
#define SCONCE_DEVICES_PRIM_EXPR_GRAPH_H_

#include <optional>

#include "absl/container/inlined_vector.h"
#include "sconce/devices/prim/elementwise.h"
#include "sconce/devices/prim/expr.h"

namespace sconce::prim {

// A step if it has operands, else a tensor if that is defined, else a number.
struct ExprNode final : RefCounted {
  ExprNode() = default;
  explicit ExprNode(Tensor value) : tensor(std::move(value)) {}
  explicit ExprNode(Scalar value) : number(value) {}

  Opcode opcode = Opcode::kIdentity;
  uint8_t arity = 0;
  std::optional<DType> operand_dtype;
  std::optional<DType> result_dtype;
  Ref<const ExprNode> operands[3];
  Tensor tensor;
  Scalar number;
};

inline const ExprNode& node_of(const Expr& formula) {
  return *static_cast<const ExprNode*>(formula.node());
}

// The distinct nodes of a formula, each after its operands, so that the last is the result. The
// formula must outlive it.
class ExprGraph {
 public:
  struct Entry {
    bool is_step() const { return node->arity > 0; }

    const ExprNode* node;
    int operands[3];  // Indices of entries.
  };

  explicit ExprGraph(const ExprNode& root);

  int size() const { return static_cast<int>(entries_.size()); }
  const Entry& operator[](int index) const { return entries_[index]; }
  absl::Span<const Entry> entries() const { return entries_; }

  DType operand_dtype() const { return operand_dtype_; }
  DType result_dtype() const;

 private:
  int find(const ExprNode& node) const;  // -1 if it is not listed yet.
  DType promote() const;

  absl::InlinedVector<Entry, 24> entries_;
  DType operand_dtype_;
};

}  // namespace sconce::prim

#endif  // SCONCE_DEVICES_PRIM_EXPR_GRAPH_H_
