// Gives memory back to the system without freeing its addresses. Internal.
#ifndef SCONCE_DEVICES_SUPPORT_PAGES_H_
#define SCONCE_DEVICES_SUPPORT_PAGES_H_

#include <sys/mman.h>
#include <unistd.h>
#include <cstddef>
#include <cstdint>

namespace sconce {

// The pages that lie wholly in the range read as zeros afterwards.
inline void drop_whole_pages(void* data, size_t bytes) {
  const auto page = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
  const uintptr_t skipped = -reinterpret_cast<uintptr_t>(data) % page;
  if (bytes >= skipped + page)
    madvise(static_cast<char*>(data) + skipped, (bytes - skipped) / page * page, MADV_DONTNEED);
}

}  // namespace sconce

#endif  // SCONCE_DEVICES_SUPPORT_PAGES_H_
