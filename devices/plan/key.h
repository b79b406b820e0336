// Spells out launches as numbers, for caches to compare.
#ifndef SCONCE_DEVICES_PLAN_KEY_H_
#define SCONCE_DEVICES_PLAN_KEY_H_

#include <cstdint>
#include <vector>

#include "sconce/devices/plan/recording.h"

namespace sconce::plan {

using Key = std::vector<int64_t>;

// Whether add_to_key knows this primitive's parameters.
bool has_key(Primitive primitive);

// The primitive and its parameters, field by field, since their padding may hold anything.
void add_to_key(Key& key, const Launch& launch);

void add_to_key(Key& key, const Recording::View& view);

// Which storage it is, and at which of its changes.
void add_to_key(Key& key, const Storage& storage);

// Both of those.
void add_to_key(Key& key, const Tensor& tensor);

uint64_t hash_of(const Key& key);

}  // namespace sconce::plan

#endif  // SCONCE_DEVICES_PLAN_KEY_H_
