#include "sconce/devices/prim/expr_graph.h"

#include "sconce/devices/prim/promotion.h"

namespace sconce::prim {

// The stack is explicit because a loop can build a formula of any depth.
ExprGraph::ExprGraph(const ExprNode& root) {
  struct Visit {
    Entry entry;
    int next_operand;
  };
  absl::InlinedVector<Visit, 16> stack;
  stack.push_back({{&root, {}}, 0});
  while (!stack.empty()) {
    Visit& visit = stack.back();
    if (visit.next_operand < visit.entry.node->arity) {
      const ExprNode& operand = *visit.entry.node->operands[visit.next_operand];
      if (const int index = find(operand); index >= 0) {
        visit.entry.operands[visit.next_operand++] = index;
      } else {
        stack.push_back({{&operand, {}}, 0});
      }
      continue;
    }
    entries_.push_back(visit.entry);
    stack.pop_back();
    if (!stack.empty()) stack.back().entry.operands[stack.back().next_operand++] = size() - 1;
  }
  operand_dtype_ = root.operand_dtype ? *root.operand_dtype : promote();
}

int ExprGraph::find(const ExprNode& node) const {
  const bool is_tensor = node.tensor.defined();
  if (!is_tensor && node.is_unique()) return -1;
  for (int i = size() - 1; i >= 0; --i) {
    const ExprNode& listed = *entries_[i].node;
    if (&listed == &node || (is_tensor && listed.tensor.is_same(node.tensor))) return i;
  }
  return -1;
}

DType ExprGraph::promote() const {
  Promotion promotion;
  bool is_made_floating = false;
  for (const Entry& entry : entries_) {
    if (entry.is_step()) {
      is_made_floating |= traits_of(entry.node->opcode).has(OpcodeTraits::kMakesFloating);
    } else if (entry.node->tensor.defined()) {
      promotion.add(entry.node->tensor);
    } else {
      promotion.add(entry.node->number);
    }
  }
  return is_made_floating ? floating_dtype(promotion.result()) : promotion.result();
}

DType ExprGraph::result_dtype() const {
  const ExprNode& root = *entries_.back().node;
  if (root.result_dtype) return *root.result_dtype;
  const OpcodeTraits& traits = traits_of(root.opcode);
  if (traits.has(OpcodeTraits::kGivesBool)) return DType::kBool;
  return traits.has(OpcodeTraits::kGivesReal) ? real_dtype(operand_dtype_) : operand_dtype_;
}

}  // namespace sconce::prim
