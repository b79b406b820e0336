// As much of a method's graph as programs use to move it: the devices that its code spells out.
// Nothing else of a node can be named, so a program that wants more does not compile.
#ifndef SCONCE_RUNTIME_TORCH_GRAPH_H_
#define SCONCE_RUNTIME_TORCH_GRAPH_H_

#include "sconce/runtime/torch/module.h"

namespace torch::jit {

namespace prim {
enum Kind : uint8_t { Constant };
}  // namespace prim

namespace attr {
enum Name : uint8_t { value };
}  // namespace attr

class SCONCE_TORCH_TAG Block;

// A constant, which also stands for its own output.
class SCONCE_TORCH_TAG Node {
 public:
  Node(SconceModule* owner, std::string place, Device device)
      : owner_(owner), place_(std::move(place)), device_(std::move(device)) {}

  prim::Kind kind() const { return prim::Constant; }
  ArrayRef<Block*> blocks() const { return {}; }
  Node* output() { return this; }
  Node* node() { return this; }
  TypePtr type() const { return DeviceObjType::get(); }
  bool hasAttribute(attr::Name) const { return true; }
  std::string s(attr::Name) const { return device_.str(); }

  // It changes the module.
  Node* s_(attr::Name, const std::string& name) {
    const Device wanted = name;
    if (wanted != device_)
      bridge::check(sconce_module_set_code_device(owner_, place_.c_str(), device_.str().c_str(),
                                                  wanted.resolved().c_str()));
    device_ = wanted;
    return this;
  }

 private:
  SconceModule* owner_;
  std::string place_;
  Device device_;
};

using Value = Node;

inline optional<IValue> toIValue(const Value* value) {
  return IValue(Device(value->s(attr::value)));
}

// It has the constants of its inner blocks too.
class Block {
 public:
  const std::vector<Node*>& nodes() const { return pointers_; }

  // Internal.
  std::shared_ptr<SconceModule> owner;
  void add(Node node) { pointers_.push_back(&nodes_.emplace_back(std::move(node))); }

 private:
  std::deque<Node> nodes_;
  std::vector<Node*> pointers_;
};

// Its nodes last as long as the module does, since programs keep them and drop the graph.
class SCONCE_TORCH_TAG Graph {
 public:
  Graph(const Module& owner, const std::string& method);

  Block* block() const { return block_; }
  const std::vector<Node*>& nodes() const { return block_->nodes(); }

 private:
  Block* block_;
};

inline Graph::Graph(const Module& owner, const std::string& method) {
  const auto places =
      bridge::Handle::from(sconce_module_code_devices, owner.sconce_module(), method.c_str());
  const auto block = std::make_shared<Block>();
  block->owner = owner.shared();
  for (size_t i = 0; i < places.size(); ++i)
    block->add(
        {block->owner.get(), places.item(i).item(0).string(), Device(places.item(i).item(1))});
  block_ = block.get();
  owner.follower().keep(block);
}

}  // namespace torch::jit

#endif  // SCONCE_RUNTIME_TORCH_GRAPH_H_
