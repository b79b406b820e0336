#include "sconce/ir/containers.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <mutex>

#include "absl/hash/hash.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/mutex.h"

namespace sconce::ir {
namespace {

size_t hash_key(const Value& key, int depth = 0) {
  if (key.is_string()) return absl::HashOf(to_absl(key.as_string()));
  if (key.is_int()) return absl::HashOf(key.as_int());
  if (key.is_number()) {
    // NaN equals nothing, so it can go anywhere, and many must not pile up in one place.
    thread_local size_t nans = 0;
    if (!key.is_same(key)) return absl::HashOf(++nans);
    return absl::HashOf(key.as_scalar().to_double(), key.as_scalar().imag());
  }
  if (key.is_device())
    return absl::HashOf(to_absl(key.as_device().type()), key.as_device().index());
  if (key.as_enum() != nullptr) return absl::HashOf(key.as_enum()->name);
  if (!key.is_tuple() || depth == kMaxValueDepth) return absl::HashOf(key.identity());
  size_t hash = 0;
  for (const Value& item : key.items()) hash = absl::HashOf(hash, hash_key(item, depth + 1));
  return hash;
}

bool same_key(const Value& a, const Value& b, int depth = 0) {
  if (!a.is_tuple() || !b.is_tuple() || depth == kMaxValueDepth) return a.is_same(b);
  return std::equal(a.items().begin(), a.items().end(), b.items().begin(), b.items().end(),
                    [depth](const Value& x, const Value& y) { return same_key(x, y, depth + 1); });
}

}  // namespace

size_t Dict::bucket_of(const Value& key) const {
  const size_t mask = buckets_.size() - 1;
  size_t at = hash_key(key) & mask;
  while (buckets_[at] != 0 && !same_key(entries_[buckets_[at] - 1].first, key))
    at = (at + 1) & mask;
  return at;
}

// An erased entry stays in place, under a key that equals nothing, until half of them are such.
struct Dict::Gaps {
  bool has(size_t position) const { return position < is_gap.size() && is_gap[position]; }

  std::vector<bool> is_gap;
  size_t count = 0;
  size_t first_entry = 0;

  // Readers may share the dict, so they leave entries_ alone and make this, which a change drops.
  Mutex mutex;
  std::optional<Entries> listed;
};

Dict::Dict() = default;
Dict::~Dict() = default;

Dict::Dict(const Dict& other)
    : RefCounted(other),
      key_type(other.key_type),
      value_type(other.value_type),
      entries_(other.entries()),
      buckets_(other.buckets_) {
  if (other.gaps_ != nullptr) rebuild();
}

size_t Dict::size() const { return entries_.size() - (gaps_ == nullptr ? 0 : gaps_->count); }

const std::pair<Value, Value>& Dict::oldest() const {
  return entries_[gaps_ == nullptr ? 0 : gaps_->first_entry];
}

const Dict::Entries& Dict::entries_without_gaps() const {
  const std::lock_guard lock(gaps_->mutex);
  if (gaps_->listed) return *gaps_->listed;
  Entries& listed = gaps_->listed.emplace();
  for (size_t i = 0; i < entries_.size(); ++i) {
    if (!gaps_->has(i)) listed.push_back(entries_[i]);
  }
  return listed;
}

// A listing has paid for closing the gaps already.
void Dict::prepare_change() {
  const bool closes_gaps = gaps_ != nullptr && (gaps_->listed || gaps_->count > size());
  if (closes_gaps || entries_.size() * 2 >= buckets_.size()) rebuild();
}

void Dict::rebuild() {
  if (gaps_ != nullptr) {
    entries_without_gaps();
    entries_ = *std::move(gaps_->listed);
    gaps_ = nullptr;
  }
  buckets_.assign(std::bit_ceil(std::max<size_t>(8, 3 * entries_.size())), 0);
  for (uint32_t i = 0; i < entries_.size(); ++i) buckets_[bucket_of(entries_[i].first)] = i + 1;
}

const Value* Dict::find(const Value& key) const {
  const uint32_t position = entries_.empty() ? 0 : buckets_[bucket_of(key)];
  return position == 0 ? nullptr : &entries_[position - 1].second;
}

void Dict::set(Value key, Value value) {
  prepare_change();
  uint32_t& position = buckets_[bucket_of(key)];
  if (position != 0) {
    entries_[position - 1].second = std::move(value);
    return;
  }
  entries_.emplace_back(std::move(key), std::move(value));
  position = entries_.size();
}

bool Dict::erase(const Value& key) {
  if (find(key) == nullptr) return false;
  prepare_change();
  const size_t position = buckets_[bucket_of(key)] - 1;
  if (gaps_ == nullptr) gaps_ = std::make_unique<Gaps>();
  gaps_->is_gap.resize(entries_.size());
  gaps_->is_gap[position] = true;
  ++gaps_->count;
  while (gaps_->has(gaps_->first_entry)) ++gaps_->first_entry;
  entries_[position] = {std::numeric_limits<double>::quiet_NaN(), Value()};
  return true;
}

void Dict::clear() {
  entries_.clear();
  buckets_.clear();
  gaps_ = nullptr;
}

Value make_list(TypePtr element_type, std::vector<Value> items) {
  const Ref<List> list = make_ref<List>();
  list->element_type = std::move(element_type);
  list->items = std::move(items);
  return list;
}

Value make_list(TypeKind element_kind, std::vector<Value> items) {
  return make_list(simple_type(element_kind), std::move(items));
}

Value make_object(TypePtr type) {
  const Ref<Object> object = make_ref<Object>();
  object->slots.resize(type->fields.size());
  object->type = std::move(type);
  return object;
}

}  // namespace sconce::ir
