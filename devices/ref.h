// A shared pointer of one word, which keeps Tensor at 8 bytes and Value at 16.
#ifndef SCONCE_DEVICES_REF_H_
#define SCONCE_DEVICES_REF_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace sconce {

// The base of whatever a Ref points to. A copy starts with a count of its own.
class RefCounted {
 public:
  RefCounted() = default;
  RefCounted(const RefCounted&) {}
  RefCounted& operator=(const RefCounted&) = delete;
  virtual ~RefCounted() = default;

  void add_ref() const { count_.fetch_add(1, std::memory_order_relaxed); }
  void drop_ref() const;
  int32_t use_count() const { return count_.load(std::memory_order_acquire); }
  bool is_unique() const { return use_count() == 1; }

 private:
  mutable std::atomic<int32_t> count_{0};
};

template <typename T>
class Ref {
 public:
  Ref() = default;
  Ref(std::nullptr_t) {}  // NOLINT: implicit like any pointer.
  explicit Ref(T* pointee) : pointee_(pointee) {
    if (pointee_ != nullptr) pointee_->add_ref();
  }
  Ref(const Ref& other) : Ref(other.pointee_) {}
  Ref(Ref&& other) noexcept : pointee_(std::exchange(other.pointee_, nullptr)) {}
  template <typename U>
  Ref(const Ref<U>& other) : Ref(other.get()) {}  // NOLINT: implicit like any pointer.
  Ref& operator=(Ref other) noexcept {
    std::swap(pointee_, other.pointee_);
    return *this;
  }
  ~Ref() {
    if (pointee_ != nullptr) pointee_->drop_ref();
  }

  T* get() const { return pointee_; }
  T* operator->() const { return pointee_; }
  T& operator*() const { return *pointee_; }
  explicit operator bool() const { return pointee_ != nullptr; }
  bool operator==(const Ref& other) const = default;

 private:
  T* pointee_ = nullptr;
};

template <typename T, typename... Arguments>
Ref<T> make_ref(Arguments&&... arguments) {
  return Ref<T>(new T(std::forward<Arguments>(arguments)...));
}

}  // namespace sconce

#endif  // SCONCE_DEVICES_REF_H_
