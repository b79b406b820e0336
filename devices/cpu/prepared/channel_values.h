// One float for each output channel of a layer.
#ifndef SCONCE_DEVICES_CPU_PREPARED_CHANNEL_VALUES_H_
#define SCONCE_DEVICES_CPU_PREPARED_CHANNEL_VALUES_H_

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <memory>
#include <vector>

namespace sconce::cpu {

// Copies share the values, which never change. Zeros follow them, so that a vector can be loaded at
// any channel.
class ChannelValues {
 public:
  ChannelValues() = default;

  template <typename ValueOfChannel>
  ChannelValues(size_t count, ValueOfChannel value_of) : size_(count) {
    const auto values = std::make_shared_for_overwrite<float[]>(count + kMostLanes);
    for (size_t c = 0; c < count; ++c) values[c] = static_cast<float>(value_of(c));
    std::fill_n(&values[count], kMostLanes, 0.F);
    values_ = values;
  }

  template <typename T>
  ChannelValues(const std::vector<T>& values)  // NOLINT: it stands for such a vector.
      : ChannelValues(values.size(), [&values](size_t c) { return values[c]; }) {}

  bool empty() const { return size_ == 0; }
  size_t size() const { return size_; }
  const float* data() const { return values_.get(); }
  float operator[](size_t channel) const { return data()[channel]; }
  float at_or(size_t channel, float if_empty) const { return empty() ? if_empty : data()[channel]; }
  bool are_finite() const {
    return std::all_of(data(), data() + size_, [](float value) { return std::isfinite(value); });
  }

 private:
  static constexpr size_t kMostLanes = 16;

  std::shared_ptr<const float[]> values_;
  size_t size_ = 0;
};

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_PREPARED_CHANNEL_VALUES_H_
