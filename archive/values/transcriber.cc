#include "sconce/archive/values/transcriber.h"

#include <bit>
#include <unordered_map>

#include "sconce/devices/status.h"
#include "sconce/ir/containers.h"

namespace sconce::archive {
namespace {

using Kind = PickleNode::Kind;

// Python cannot put a set in a set or use one as a key, so one that was there is a frozenset.
enum class Position : uint8_t { kAnywhere, kHashed };

class Transcriber {
 public:
  Transcriber(const Transcript& transcript, Dialect dialect)
      : leaves_(transcript.leaves.begin(), transcript.leaves.end()), tensors_(out_, dialect) {}

  absl::StatusOr<EncodedValue> run(const PickleNode& root) {
    SCONCE_RETURN_IF_ERROR(put(root, 0));
    return tensors_.finish();
  }

 private:
  absl::Status put(const PickleNode& node, int depth, Position position = Position::kAnywhere) {
    if (depth > ir::kMaxValueDepth) return resource_exhausted("values are nested too deeply");
    if (const auto known = memo_.find(&node); known != memo_.end()) {
      out_.recall(known->second);
      return absl::OkStatus();
    }
    SCONCE_RETURN_IF_ERROR(put_new(node, depth + 1, position));
    if (node.is_shared) memo_[&node] = out_.remember();
    return absl::OkStatus();
  }

  absl::Status put_new(const PickleNode& node, int depth, Position position) {
    switch (node.kind) {
      case Kind::kNone:
        out_.put(Opcode::kNone);
        break;
      case Kind::kBool:
        out_.put_bool(node.integer != 0);
        break;
      case Kind::kInt:
        out_.put_int(node.integer);
        break;
      case Kind::kWideInt:
        SCONCE_REQUIRE(node.text.size() <= UINT8_MAX, "cannot save an integer of over 255 bytes");
        out_.put_wide_int(node.text);
        break;
      case Kind::kFloat:
        out_.put_float(std::bit_cast<double>(node.integer));
        break;
      case Kind::kText:
        out_.put_text_or_bytes(node.text);
        break;
      case Kind::kBytes:
        out_.put_bytes(node.text);
        break;
      case Kind::kGlobal:
        out_.put_global(node.text);
        break;
      case Kind::kTuple:
        return put_items(node, Opcode::kTuple, depth, position);
      case Kind::kList:
        out_.put(Opcode::kEmptyList);
        return put_items(node, Opcode::kAppends, depth, Position::kAnywhere);
      case Kind::kSet:
        return put_set(node, depth, position);
      case Kind::kDict:
        out_.put(Opcode::kEmptyDict);
        return put_entries(node, depth);
      case Kind::kCall:
        return put_call(node, depth);
      case Kind::kPersistentId:
        return put_storage(node);
    }
    return absl::OkStatus();
  }

  absl::Status put_items(const PickleNode& node, Opcode end, int depth, Position position) {
    out_.put(Opcode::kMark);
    for (const PickleNode* item : node.items) SCONCE_RETURN_IF_ERROR(put(*item, depth, position));
    out_.put(end);
    return absl::OkStatus();
  }

  absl::Status put_set(const PickleNode& node, int depth, Position position) {
    out_.begin_call(position == Position::kHashed ? "builtins.frozenset" : "builtins.set");
    SCONCE_RETURN_IF_ERROR(put_items(node, Opcode::kTuple, depth, Position::kHashed));
    out_.end_call();
    return absl::OkStatus();
  }

  absl::Status put_entries(const PickleNode& node, int depth) {
    if (node.items.empty()) return absl::OkStatus();
    out_.put(Opcode::kMark);
    for (size_t i = 0; i < node.items.size(); ++i) {
      SCONCE_RETURN_IF_ERROR(
          put(*node.items[i], depth, i % 2 == 0 ? Position::kHashed : Position::kAnywhere));
    }
    out_.put(Opcode::kSetItems);
    return absl::OkStatus();
  }

  Value leaf_of(const PickleNode& node) const {
    const auto found = leaves_.find(&node);
    return found == leaves_.end() ? Value() : found->second;
  }

  absl::Status put_storage(const PickleNode& node) {
    const Value whole = leaf_of(node);
    SCONCE_REQUIRE(whole.is_tensor() && !whole.as_tensor().is_meta(),
                   "a checkpoint cannot hold a bare storage on meta, only a tensor");
    tensors_.put_storage(whole.as_tensor());
    return absl::OkStatus();
  }

  absl::Status put_call(const PickleNode& node, int depth) {
    const std::string& name = node.callee->text;
    const std::vector<const PickleNode*>& arguments = node.argument->items;
    const Value leaf = leaf_of(node);
    if (leaf.is_device()) {
      out_.begin_call(name);
      out_.put_text(to_string(leaf.as_device()));
      out_.end_call();
      return absl::OkStatus();
    }
    if (leaf.is_tensor() && name.starts_with("torch._tensor.") && arguments.size() == 4) {
      return put_tensor_with_attributes(node, leaf.as_tensor(), depth);
    }
    if (leaf.is_tensor() && name.starts_with("torch._utils.") &&
        !name.starts_with("torch._utils._rebuild_parameter")) {
      return tensors_.put_tensor(leaf.as_tensor());
    }
    // libtorch's type tags, which torch.load(weights_only=True) refuses.
    if (name.starts_with("torch.jit._pickle.") && !arguments.empty())
      return put(*arguments[0], depth);
    out_.put_global(name);
    SCONCE_RETURN_IF_ERROR(put(*node.argument, depth));
    out_.put(Opcode::kReduce);
    SCONCE_RETURN_IF_ERROR(put_entries(node, depth));
    if (node.state == nullptr) return absl::OkStatus();
    SCONCE_RETURN_IF_ERROR(put(*node.state, depth));
    out_.put(Opcode::kBuild);
    return absl::OkStatus();
  }

  // The arguments are (function, class, the function's arguments, attributes). The new tensor may
  // need another function.
  absl::Status put_tensor_with_attributes(const PickleNode& node, const Tensor& tensor, int depth) {
    const std::vector<const PickleNode*>& arguments = node.argument->items;
    out_.begin_call(node.callee->text);
    tensors_.put_function(tensor);
    SCONCE_RETURN_IF_ERROR(put(*arguments[1], depth));
    SCONCE_RETURN_IF_ERROR(tensors_.put_arguments(tensor));
    SCONCE_RETURN_IF_ERROR(put(*arguments[3], depth));
    out_.end_call();
    return absl::OkStatus();
  }

  const std::unordered_map<const PickleNode*, Value> leaves_;
  Pickler out_;
  TensorEncoder tensors_;
  std::unordered_map<const PickleNode*, uint32_t> memo_;
};

}  // namespace

absl::StatusOr<EncodedValue> transcribe(const Transcript& transcript, Dialect dialect) {
  return Transcriber(transcript, dialect).run(*transcript.pickle.root);
}

}  // namespace sconce::archive
