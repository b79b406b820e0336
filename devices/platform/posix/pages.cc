#include "sconce/devices/platform/pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>

namespace sconce::platform {
namespace {

size_t page_bytes() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }

}  // namespace

void* map_pages(size_t bytes) {
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return pages == MAP_FAILED ? nullptr : pages;
}

void unmap_pages(void* pages, size_t bytes) { munmap(pages, bytes); }

void drop_whole_pages(void* data, size_t bytes) {
#ifdef __APPLE__
  constexpr int kAdvice = MADV_FREE;
#else
  constexpr int kAdvice = MADV_DONTNEED;
#endif
  const size_t page = page_bytes();
  const size_t skipped = -reinterpret_cast<uintptr_t>(data) % page;
  if (bytes < skipped + page) return;
  madvise(static_cast<char*>(data) + skipped, (bytes - skipped) / page * page, kAdvice);
}

void prefer_huge_pages(void* pages, size_t bytes) {
#ifdef MADV_HUGEPAGE
  madvise(pages, bytes, MADV_HUGEPAGE);
#endif
}

void make_no_more_huge_pages(void* pages, size_t bytes) {
#ifdef MADV_NOHUGEPAGE
  madvise(pages, bytes, MADV_NOHUGEPAGE);
#endif
}

void fault_in(void* data, size_t bytes) {
#ifdef __linux__
  constexpr int kPopulateWrite = 23;  // Old headers lack the name, and old kernels ignore it.
  const size_t before = reinterpret_cast<uintptr_t>(data) % page_bytes();
  madvise(static_cast<char*>(data) - before, before + bytes, kPopulateWrite);
#endif
}

}  // namespace sconce::platform
