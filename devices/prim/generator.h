// The Mersenne Twister from which PyTorch draws on the CPU. Internal.
#ifndef SCONCE_DEVICES_PRIM_GENERATOR_H_
#define SCONCE_DEVICES_PRIM_GENERATOR_H_

#include <atomic>
#include <cstdint>
#include <optional>
#include <random>
#include <utility>

#include "sconce/devices/context.h"
#include "sconce/devices/support/mutex.h"

namespace sconce::prim {

// Once the current one has a seed, random.h draws from it instead of from Context::random: on the
// host, for any device, and in PyTorch's order. Any thread may use it.
class Generator {
 public:
  // Makes one current on this thread while it lives.
  class Scope {
   public:
    explicit Scope(Generator* generator) : outer_(std::exchange(current_, generator)) {}
    Scope(const Scope&) = delete;
    ~Scope() { current_ = outer_; }

   private:
    Generator* const outer_;
  };

  static Generator* current() { return current_; }

  void seed(uint64_t seed);
  void forget_seed() { is_seeded_ = false; }
  bool is_seeded() const { return is_seeded_; }
  uint64_t initial_seed() const { return initial_seed_; }

  // Each fills a contiguous CPU tensor of real numbers. PyTorch draws normal numbers in another way
  // for a tensor that is not contiguous.
  void fill_uniform(const Tensor& out);
  void fill_normal(const Tensor& out, bool as_if_contiguous);
  void fill_integers(const Tensor& out, int64_t low, uint64_t count);  // 0 stands for 2^64.
  void fill_permutation(const Tensor& out);                            // Of int64.

  uint64_t draw_word();

 private:
  uint64_t next_word();
  double next_fraction(int digits);
  double next_normal();
  template <typename T>
  void fill_normal_blocks(T* numbers, int64_t count);

  static inline thread_local Generator* current_ = nullptr;

  Mutex mutex_;
  std::atomic<bool> is_seeded_ = false;
  std::atomic<uint64_t> initial_seed_ = 0;
  std::optional<std::mt19937> engine_;
  std::optional<double> spare_normal_;
};

}  // namespace sconce::prim

#endif  // SCONCE_DEVICES_PRIM_GENERATOR_H_
