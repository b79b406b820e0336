// Takes pages from the system and gives them back, apart from their addresses. Internal.
#ifndef SCONCE_DEVICES_SUPPORT_PAGES_H_
#define SCONCE_DEVICES_SUPPORT_PAGES_H_

#include <sys/mman.h>
#include <unistd.h>
#include <cstddef>
#include <cstdint>

#include "sconce/devices/memory.h"

namespace sconce {

// Like host_memory(), for blocks that may be released unused. Call ready_pages() before using one.
DeviceMemory& tentative_host_memory();
void ready_pages(void* block, size_t bytes);

// The pages that lie wholly in the range read as zeros afterwards.
inline void drop_whole_pages(void* data, size_t bytes) {
  const auto page = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
  const uintptr_t skipped = -reinterpret_cast<uintptr_t>(data) % page;
  if (bytes >= skipped + page)
    madvise(static_cast<char*>(data) + skipped, (bytes - skipped) / page * page, MADV_DONTNEED);
}

}  // namespace sconce

#endif  // SCONCE_DEVICES_SUPPORT_PAGES_H_
