// Memory for many weights in one piece. Internal.
#ifndef SCONCE_DEVICES_SUPPORT_SLAB_H_
#define SCONCE_DEVICES_SUPPORT_SLAB_H_

#include <cstddef>
#include <memory>

namespace sconce {

inline constexpr size_t kHugePage = size_t{2} << 20;

// Its parts lie one after another on huge pages. Those take a fraction of the time to fault in,
// streaming them seldom misses the TLB, and a small model's fill the cache's sets evenly.
class Slab : public std::enable_shared_from_this<Slab> {
 public:
  // Keeps the slab's addresses. Its own pages go back to the system with it.
  class Part {
   public:
    Part(std::shared_ptr<Slab> slab, void* start, size_t size);
    Part(const Part&) = delete;
    ~Part();

    void* const data;
    const size_t bytes;

   private:
    const std::shared_ptr<Slab> slab_;
  };

  // What a part of that size takes of a slab.
  static size_t room_for(size_t bytes);

  // It must be owned by a shared_ptr. If memory is short, it has no room.
  explicit Slab(size_t room);
  Slab(const Slab&) = delete;
  ~Slab();

  // Aligned to 64 bytes, or null if it does not fit. For one thread at a time.
  std::unique_ptr<Part> take(size_t bytes);

  // Says that every part has been written. Otherwise the system might in time fill the holes that
  // parts leave, to make huge pages of them again.
  void seal();

 private:
  const size_t mapped_bytes_;
  void* const mapping_;
  char* next_ = nullptr;
  size_t room_ = 0;
};

}  // namespace sconce

#endif  // SCONCE_DEVICES_SUPPORT_SLAB_H_
