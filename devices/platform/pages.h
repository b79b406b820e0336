// Memory, a page at a time. Internal.
#ifndef SCONCE_DEVICES_PLATFORM_PAGES_H_
#define SCONCE_DEVICES_PLATFORM_PAGES_H_

#include <cstddef>

namespace sconce::platform {

// Zeros that cost nothing until they are touched, or null.
void* map_pages(size_t bytes);
void unmap_pages(void* pages, size_t bytes);

// Gives back the pages that lie wholly in the range. It can still be written, but what it held is
// lost.
void drop_whole_pages(void* data, size_t bytes);

// Advice, which a system may ignore.
void prefer_huge_pages(void* pages, size_t bytes);
void make_no_more_huge_pages(void* pages, size_t bytes);  // Those that it has stay.
void fault_in(void* data, size_t bytes);  // Several times faster than a fault for each page.

}  // namespace sconce::platform

#endif  // SCONCE_DEVICES_PLATFORM_PAGES_H_
