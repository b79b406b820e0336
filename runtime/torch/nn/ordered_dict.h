// torch::OrderedDict, in which a layer lists its parts.
#ifndef SCONCE_RUNTIME_TORCH_NN_ORDERED_DICT_H_
#define SCONCE_RUNTIME_TORCH_NN_ORDERED_DICT_H_

#include "sconce/runtime/torch/utilities.h"

namespace torch {

template <typename Key, typename Value>
class SCONCE_TORCH_TAG OrderedDict {
 public:
  class Item {
   public:
    Item(Key key, Value value) : pair_(std::move(key), std::move(value)) {}

    const Key& key() const { return pair_.first; }
    Value& value() { return pair_.second; }
    const Value& value() const { return pair_.second; }
    const std::pair<Key, Value>& pair() const { return pair_; }
    Value& operator*() { return value(); }
    const Value& operator*() const { return value(); }
    Value* operator->() { return &value(); }
    const Value* operator->() const { return &value(); }

   private:
    std::pair<Key, Value> pair_;
  };

  OrderedDict() = default;
  OrderedDict(std::initializer_list<Item> items) {
    for (const Item& item : items) insert(item.key(), item.value());
  }

  Value& insert(const Key& key, Value value) {
    TORCH_CHECK(positions_.emplace(key, items_.size()).second, "'", key, "' is already defined");
    return items_.emplace_back(key, std::move(value)).value();
  }
  void erase(const Key& key) {
    items_.erase(items_.begin() + position_of(key));
    positions_.clear();
    for (const Item& item : items_) positions_.emplace(item.key(), positions_.size());
  }
  void clear() { *this = {}; }

  bool contains(const Key& key) const { return positions_.count(key) > 0; }
  Value* find(const Key& key) { return contains(key) ? &(*this)[key] : nullptr; }
  const Value* find(const Key& key) const { return contains(key) ? &(*this)[key] : nullptr; }
  Value& operator[](const Key& key) { return items_[position_of(key)].value(); }
  const Value& operator[](const Key& key) const { return items_[position_of(key)].value(); }
  Item& operator[](size_t index) { return items_.at(index); }
  const Item& operator[](size_t index) const { return items_.at(index); }

  size_t size() const { return items_.size(); }
  bool is_empty() const { return items_.empty(); }
  auto begin() { return items_.begin(); }
  auto begin() const { return items_.begin(); }
  auto end() { return items_.end(); }
  auto end() const { return items_.end(); }
  const std::vector<Item>& items() const { return items_; }

  std::vector<Key> keys() const {
    std::vector<Key> all;
    for (const Item& item : items_) all.push_back(item.key());
    return all;
  }
  std::vector<Value> values() const {
    std::vector<Value> all;
    for (const Item& item : items_) all.push_back(item.value());
    return all;
  }

 private:
  size_t position_of(const Key& key) const {
    TORCH_CHECK(contains(key), "'", key, "' is not defined");
    return positions_.at(key);
  }

  std::vector<Item> items_;
  std::unordered_map<Key, size_t> positions_;
};

}  // namespace torch

#endif  // SCONCE_RUNTIME_TORCH_NN_ORDERED_DICT_H_
