#include "sconce/devices/support/slab.h"

#include <cstdint>
#include <utility>

#include "sconce/devices/platform/pages.h"

namespace sconce {

Slab::Part::Part(std::shared_ptr<Slab> slab, void* start, size_t size)
    : data(start), bytes(size), slab_(std::move(slab)) {}

Slab::Part::~Part() { platform::drop_whole_pages(data, bytes); }

size_t Slab::room_for(size_t bytes) {
  constexpr size_t kAlignment = 64;
  return (bytes / kAlignment + 1) * kAlignment;
}

Slab::Slab(size_t room)
    : mapped_bytes_(room + kHugePage), mapping_(platform::map_pages(mapped_bytes_)) {
  if (mapping_ == nullptr) return;
  next_ = static_cast<char*>(mapping_) + -reinterpret_cast<uintptr_t>(mapping_) % kHugePage;
  room_ = room;
  platform::prefer_huge_pages(next_, room / kHugePage * kHugePage);
}

Slab::~Slab() {
  if (mapping_ != nullptr) platform::unmap_pages(mapping_, mapped_bytes_);
}

std::unique_ptr<Slab::Part> Slab::take(size_t bytes) {
  const size_t taken = room_for(bytes);
  if (taken > room_) return nullptr;
  room_ -= taken;
  return std::make_unique<Part>(shared_from_this(), std::exchange(next_, next_ + taken), taken);
}

void Slab::seal() {
  if (mapping_ != nullptr) platform::make_no_more_huge_pages(mapping_, mapped_bytes_);
}

}  // namespace sconce
