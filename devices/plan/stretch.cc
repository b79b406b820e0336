#include "sconce/devices/plan/stretch.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "absl/hash/hash.h"
#include "sconce/devices/plan/executor.h"
#include "sconce/devices/plan/weight.h"
#include "sconce/devices/prim/flops.h"
#include "sconce/devices/registry.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/interruption.h"

namespace sconce::plan {
namespace {

// Traces pass numbers as tensors, and passes fuse more when they know them.
bool is_one_number(const Storage& storage) {
  return storage.device().is_cpu() && storage.size() > 0 && storage.size() <= sizeof(int64_t);
}

int64_t bits_of_number(const Storage& storage) {
  int64_t bits = 0;
  std::memcpy(&bits, storage.handle(), storage.size());
  return bits;
}

}  // namespace

Stretch::Stretch(bool allows_winograd) {
  recording_.allows_winograd = allows_winograd;
  recording_.has_checked_indices = true;
  recording_.has_fixed_numbers = false;
}

bool Stretch::writes(const Storage& storage) const {
  const auto found = buffers_.find(&storage.source());
  return found != buffers_.end() && held_[found->second].is_written;
}

Recording::View Stretch::view_of(const Tensor& tensor, bool is_written) {
  if (!tensor.defined()) return {};
  Storage* storage = &tensor.storage()->source();
  const auto [place, is_first] = buffers_.try_emplace(storage, held_.size());
  if (is_first) {
    const bool is_new = is_written && storage->is_blank();
    if (is_new) storage->give_up_memory();
    if (!is_new && Weight::find(*storage) == nullptr) held_bytes_ += storage->size();
    held_.push_back({Ref(storage), false, is_new});
    recording_.device = storage->device();
  }
  Held& held = held_[place->second];
  held.is_written |= is_written;
  has_effects_ |= is_written && !held.is_new;
  return Recording::View::of(tensor, place->second);
}

void Stretch::add(const Launch& launch, int origin) {
  // One that has come this far is likely a whole network, and growing by halves would be slow.
  constexpr size_t kLaunchesOfAShortOne = 8;
  constexpr size_t kUsualLaunches = 200;
  if (launches() == kLaunchesOfAShortOne) {
    recording_.steps.reserve(kUsualLaunches);
    held_.reserve(2 * kUsualLaunches);
    buffers_.reserve(2 * kUsualLaunches);
  }
  Recording::Step& step = recording_.steps.emplace_back(Recording::Step::of(launch));
  for (const Tensor& input : launch.inputs) step.inputs.push_back(view_of(input, false));
  for (const Tensor& output : launch.outputs) step.outputs.push_back(view_of(output, true));
  step.origin = origin;
}

absl::Status Stretch::classify_buffers() {
  int externals = 0;
  recording_.buffers.reserve(held_.size());
  for (const auto& [storage, is_written, is_new] : held_) {
    Recording::Buffer& buffer = recording_.buffers.emplace_back(Recording::Buffer{storage->size()});
    const Weight* weight = is_written ? nullptr : Weight::find(*storage);
    if (weight != nullptr && weight->is_worth_packing()) {
      buffer.constant = storage;
    } else if (!is_written && is_one_number(*storage)) {
      SCONCE_ASSIGN_OR_RETURN(buffer.constant,
                              Storage::allocate(host_memory(), Device(), buffer.bytes));
      std::memcpy(buffer.constant->handle(), storage->handle(), buffer.bytes);
    } else if (!is_new || !storage->is_unique()) {
      buffer.external = externals++;
      if (!is_new) buffer.visible_from = 0;
    }
  }
  return absl::OkStatus();
}

uint64_t Stretch::hash_of_sizes() const {
  uint64_t hash = 0;
  for (const Recording::Buffer& buffer : recording_.buffers)
    hash = absl::HashOf(hash, buffer.bytes);
  return hash;
}

Key Stretch::key() const {
  constexpr size_t kUsualWordsPerLaunch = 64;
  Key key;
  key.reserve(kUsualWordsPerLaunch * launches());
  key.insert(key.end(), {std::bit_cast<uint16_t>(device()), std::ssize(held_)});
  for (size_t i = 0; i < held_.size(); ++i) {
    const Recording::Buffer& buffer = recording_.buffers[i];
    const bool is_number = buffer.constant && buffer.constant != held_[i].storage;
    key.insert(key.end(), {static_cast<int64_t>(buffer.bytes), buffer.external, buffer.visible_from,
                           is_number         ? 2
                           : buffer.constant ? 1
                                             : 0});
    if (is_number) {
      key.push_back(bits_of_number(*buffer.constant));
    } else if (buffer.constant) {
      add_to_key(key, *buffer.constant);
    }
  }
  for (const Recording::Step& step : recording_.steps) {
    add_to_key(key, step.launch({}, {}));
    key.insert(key.end(), {static_cast<int64_t>(step.exactness), step.origin,
                           std::ssize(step.inputs), std::ssize(step.outputs)});
    for (const Recording::View& view : step.inputs) add_to_key(key, view);
    for (const Recording::View& view : step.outputs) add_to_key(key, view);
  }
  return key;
}

absl::Status Stretch::run_compiled(Context& context, StretchCache& cache,
                                   Executable::Listener* listener, bool& has_begun) {
  SCONCE_RETURN_IF_ERROR(classify_buffers());
  Backend& backend = *find_backend(device());
  const bool is_costly = !device().is_cpu();
  // At new sizes no key is spelled out, since none could match.
  const bool may_recur = is_costly || cache.note_sizes(hash_of_sizes());
  Key key = may_recur ? this->key() : Key();
  const uint64_t hash = hash_of(key);
  std::shared_ptr<Executable> executable = may_recur ? cache.take(key, hash) : nullptr;
  if (executable == nullptr) {
    SCONCE_ASSIGN_OR_RETURN(executable, compile_for(backend, context, recording_));
    if (executable == nullptr) return unimplemented("the backend declines a fused launch");
  }
  absl::InlinedVector<void*, 16> externals;
  for (size_t i = 0; i < held_.size(); ++i) {
    if (recording_.buffers[i].external < 0) continue;
    if (held_[i].is_new) SCONCE_RETURN_IF_ERROR(held_[i].storage->regain_memory());
    externals.push_back(held_[i].storage->handle());
  }
  DeviceMemory& memory = device().is_cpu() ? host_memory() : backend;
  SCONCE_ASSIGN_OR_RETURN(const Ref<Storage> arena,
                          Storage::allocate(memory, device(), executable->arena_bytes()));
  has_begun = true;
  int failed_origin = 0;
  SCONCE_RETURN_IF_ERROR(
      executable->run(context, externals, arena->handle(), listener, failed_origin));
  if (may_recur)
    cache.give_back(std::move(key), hash, launches(), is_costly, std::move(executable));
  return absl::OkStatus();
}

// As the interpreter would have, so that it needs no more memory than that.
absl::Status Stretch::run_as_launched(Context& context, Executable::Listener* listener) {
  std::vector<const Recording::Step*> last_users(held_.size());
  const auto for_each_view = [](const Recording::Step& step, const auto& visit) {
    for (const std::vector<Recording::View>* views : {&step.inputs, &step.outputs})
      std::ranges::for_each(*views, visit);
  };
  for (const Recording::Step& step : recording_.steps) {
    for_each_view(step, [&](const Recording::View& view) {
      if (view.defined()) last_users[view.buffer] = &step;
    });
  }
  for (const Held& held : held_) {
    if (held.is_new) held.storage->give_up_memory();
  }
  for (const Recording::Step& step : recording_.steps) {
    if (is_interrupted()) return Interruption::current()->status();
    absl::Status status;
    std::vector<Tensor> tensors;
    for_each_view(step, [&](const Recording::View& view) {
      if (!view.defined()) return void(tensors.emplace_back());
      const Held& held = held_[view.buffer];
      if (held.is_new) status.Update(held.storage->regain_memory());
      tensors.push_back(view.in(held.storage).value_or(Tensor()));  // It was such a tensor before.
    });
    SCONCE_RETURN_IF_ERROR(status);
    const Launch launch = step.launch(Tensors(tensors).first(step.inputs.size()),
                                      Tensors(tensors).last(step.outputs.size()));
    if (listener != nullptr)
      listener->begin_step({step.origin, to_string(step.primitive), prim::count_flops(launch)});
    status = find_backend(device())->run(context, std::max(device().index(), 0), launch);
    if (listener != nullptr) listener->end_step();
    SCONCE_RETURN_IF_ERROR(status);
    for_each_view(step, [&](const Recording::View& view) {
      if (view.defined() && last_users[view.buffer] == &step) held_[view.buffer] = {};
    });
  }
  return absl::OkStatus();
}

absl::Status Stretch::run(Context& context, const Lineage& lineage, StretchCache& cache,
                          Executable::Listener* listener) {
  for (Recording::Step& step : recording_.steps) step.exactness = lineage.exactness_of(step);
  bool has_begun = false;
  absl::Status status = run_compiled(context, cache, listener, has_begun);
  recording_.buffers.clear();
  // Being compiled must not make it fail, so it gets another try unless that would repeat a change.
  if (!status.ok() && !(has_begun && has_effects_)) status = run_as_launched(context, listener);
  for (const Held& held : held_) {
    if (held.is_new && !status.ok()) held.storage->abandon();
  }
  recording_.steps.clear();
  held_.clear();
  buffers_.erase(buffers_.begin(), buffers_.end());  // Unlike clear(), it keeps its room.
  held_bytes_ = 0;
  has_effects_ = false;
  return status;
}

}  // namespace sconce::plan
