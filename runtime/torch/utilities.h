// c10's small vocabulary types.
#ifndef SCONCE_RUNTIME_TORCH_UTILITIES_H_
#define SCONCE_RUNTIME_TORCH_UTILITIES_H_

#include "sconce/runtime/torch/errors.h"

namespace c10 {

using std::complex;
using std::make_optional;
using std::nullopt;
using std::nullopt_t;
using std::optional;
using std::string_view;

template <typename T>
using intrusive_ptr = std::shared_ptr<T>;

template <typename T, typename... Arguments>
intrusive_ptr<T> make_intrusive(Arguments&&... arguments) {
  return std::make_shared<T>(std::forward<Arguments>(arguments)...);
}

template <typename Items>
std::string Join(const std::string& separator, const Items& items) {
  std::ostringstream text;
  size_t count = 0;
  for (const auto& item : items) text << (count++ > 0 ? separator : "") << item;
  return text.str();
}

// NOLINTBEGIN(google-explicit-constructor): libtorch converts these implicitly.

// Views elements that outlive it.
template <typename T>
class SCONCE_TORCH_TAG ArrayRef {
 public:
  using value_type = T;
  using iterator = const T*;
  using const_iterator = const T*;
  using size_type = size_t;

  constexpr ArrayRef() = default;
  constexpr ArrayRef(const T& one) : data_(&one), size_(1) {}
  constexpr ArrayRef(const T* data, size_t size) : data_(data), size_(size) {}
  constexpr ArrayRef(const T* first, const T* last) : data_(first), size_(last - first) {}
  constexpr ArrayRef(const std::initializer_list<T>& items)
      : ArrayRef(items.begin(), items.size()) {}
  template <typename Allocator>
  ArrayRef(const std::vector<T, Allocator>& items) : ArrayRef(items.data(), items.size()) {}
  template <size_t kSize>
  constexpr ArrayRef(const std::array<T, kSize>& items) : ArrayRef(items.data(), kSize) {}
  template <size_t kSize>
  constexpr ArrayRef(const T (&items)[kSize]) : data_(items), size_(kSize) {}

  constexpr const T* data() const { return data_; }
  constexpr size_t size() const { return size_; }
  constexpr bool empty() const { return size_ == 0; }
  constexpr iterator begin() const { return data_; }
  constexpr iterator end() const { return data_ + size_; }
  constexpr iterator cbegin() const { return begin(); }
  constexpr iterator cend() const { return end(); }
  std::reverse_iterator<iterator> rbegin() const { return std::make_reverse_iterator(end()); }
  std::reverse_iterator<iterator> rend() const { return std::make_reverse_iterator(begin()); }

  constexpr const T& operator[](size_t index) const { return data_[index]; }
  const T& at(size_t index) const {
    TORCH_CHECK(index < size_, "index ", index, " is out of range for ", size_, " items");
    return data_[index];
  }
  const T& front() const { return at(0); }
  const T& back() const { return at(size_ - 1); }

  ArrayRef slice(size_t start) const { return slice(start, size_ - std::min(start, size_)); }
  ArrayRef slice(size_t start, size_t count) const {
    TORCH_CHECK(start + count <= size_, "the slice passes the end of ", size_, " items");
    return {data_ + start, count};
  }
  std::vector<T> vec() const { return {begin(), end()}; }
  bool equals(ArrayRef other) const {
    return std::equal(begin(), end(), other.begin(), other.end());
  }

  friend bool operator==(ArrayRef a, ArrayRef b) { return a.equals(b); }
  friend bool operator!=(ArrayRef a, ArrayRef b) { return !a.equals(b); }

 private:
  const T* data_ = nullptr;
  size_t size_ = 0;
};

template <typename T>
class SCONCE_TORCH_TAG OptionalArrayRef : public optional<ArrayRef<T>> {
  using Base = optional<ArrayRef<T>>;

 public:
  OptionalArrayRef() = default;
  OptionalArrayRef(nullopt_t) {}
  OptionalArrayRef(const T& one) : Base(one) {}
  OptionalArrayRef(const std::initializer_list<T>& items) : Base(items) {}
  template <typename Items,
            typename = std::enable_if_t<std::is_class_v<Items> &&
                                        std::is_constructible_v<Base, const Items&>>>
  OptionalArrayRef(const Items& items) : Base(items) {}
};

// NOLINTEND(google-explicit-constructor)

template <typename T, unsigned kInlineCount = 0>
using SmallVector = std::vector<T>;
using DimVector = SmallVector<int64_t>;
using IntArrayRef = ArrayRef<int64_t>;
using OptionalIntArrayRef = OptionalArrayRef<int64_t>;

template <typename T>
std::ostream& operator<<(std::ostream& out, ArrayRef<T> items) {
  out << '[';
  for (size_t i = 0; i < items.size(); ++i) out << (i > 0 ? ", " : "") << items[i];
  return out << ']';
}

template <typename Numbers>
int64_t multiply_integers(const Numbers& numbers) {
  return std::accumulate(numbers.begin(), numbers.end(), int64_t{1}, std::multiplies<>());
}

namespace bridge {

// Walks anything with operator[]. It holds a copy, which must be cheap, so it can outlive the
// range.
template <typename Range, typename Item>
class IndexIterator {
 public:
  using iterator_category = std::random_access_iterator_tag;
  using value_type = Item;
  using difference_type = std::ptrdiff_t;
  using reference = decltype(std::declval<const Range&>()[0]);
  struct pointer {
    const std::decay_t<reference>* operator->() const { return &item; }
    std::decay_t<reference> item;
  };

  IndexIterator(Range range, size_t index) : range_(std::move(range)), index_(index) {}

  size_t position() const { return index_; }
  reference operator*() const { return range_[index_]; }
  pointer operator->() const { return {**this}; }
  reference operator[](difference_type offset) const { return range_[index_ + offset]; }

  IndexIterator& operator+=(difference_type offset) {
    index_ += offset;
    return *this;
  }
  IndexIterator& operator-=(difference_type offset) { return *this += -offset; }
  IndexIterator& operator++() { return *this += 1; }
  IndexIterator& operator--() { return *this -= 1; }
  IndexIterator operator++(int) { return {range_, index_++}; }
  IndexIterator operator--(int) { return {range_, index_--}; }
  IndexIterator operator+(difference_type offset) const { return {range_, index_ + offset}; }
  IndexIterator operator-(difference_type offset) const { return {range_, index_ - offset}; }
  difference_type operator-(const IndexIterator& other) const { return index_ - other.index_; }

  bool operator==(const IndexIterator& other) const { return index_ == other.index_; }
  bool operator!=(const IndexIterator& other) const { return index_ != other.index_; }
  bool operator<(const IndexIterator& other) const { return index_ < other.index_; }

 private:
  Range range_;
  size_t index_;
};

template <typename T>
struct Integers {
  T operator[](size_t index) const { return static_cast<T>(first + index); }
  auto begin() const { return IndexIterator<Integers, T>(*this, 0); }
  auto end() const { return IndexIterator<Integers, T>(*this, last > first ? last - first : 0); }

  T first;
  T last;
};

}  // namespace bridge

template <typename T>
bridge::Integers<T> irange(T last) {
  return {0, last};
}

template <typename First, typename T>
bridge::Integers<T> irange(First first, T last) {
  return {static_cast<T>(first), last};
}

}  // namespace c10

// libtorch's logging header prints these wherever it is included, and programs count on it.
namespace std {

template <typename T, typename Allocator>
auto operator<<(ostream& out, const vector<T, Allocator>& items)
    -> decltype(out << declval<const T&>()) {
  constexpr size_t kMostShown = 100;
  for (size_t i = 0; i < items.size() && i < kMostShown; ++i) out << (i > 0 ? " " : "") << items[i];
  return items.size() > kMostShown ? out << " ..." : out;
}

}  // namespace std

#endif  // SCONCE_RUNTIME_TORCH_UTILITIES_H_
