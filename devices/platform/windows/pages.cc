#include "sconce/devices/platform/pages.h"

#include <cstdint>

#include "sconce/devices/platform/windows/system.h"

namespace sconce::platform {

void* map_pages(size_t bytes) {
  return VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void unmap_pages(void* pages, size_t bytes) { VirtualFree(pages, 0, MEM_RELEASE); }

void drop_whole_pages(void* data, size_t bytes) {
  constexpr size_t kPage = 4096;
  const size_t skipped = -reinterpret_cast<uintptr_t>(data) % kPage;
  if (bytes < skipped + kPage) return;
  char* first = static_cast<char*>(data) + skipped;
  const size_t whole = (bytes - skipped) / kPage * kPage;
  VirtualAlloc(first, whole, MEM_RESET, PAGE_READWRITE);
  VirtualUnlock(first, whole);  // Of pages that are not locked, it takes them from the working set.
}

// Large pages need a privilege that users seldom have.
void prefer_huge_pages(void* pages, size_t bytes) {}
void make_no_more_huge_pages(void* pages, size_t bytes) {}
void fault_in(void* data, size_t bytes) {}

}  // namespace sconce::platform
