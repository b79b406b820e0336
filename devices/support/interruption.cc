#include "sconce/devices/support/interruption.h"

#include <utility>

namespace sconce {
namespace {

thread_local Interruption* current_interruption = nullptr;

}  // namespace

Interruption::Scope::Scope(Interruption* interruption)
    : outer_(std::exchange(current_interruption, interruption)) {}

Interruption::Scope::~Scope() { current_interruption = outer_; }

Interruption* Interruption::current() { return current_interruption; }

absl::Status Interruption::poll() {
  if (absl::Status found = has_struck_ ? absl::OkStatus() : look(); !found.ok()) {
    std::call_once(first_strike_, [&] { status_ = std::move(found); });
    has_struck_ = true;
  }
  return status();
}

absl::Status Interruption::status() const { return has_struck_ ? status_ : absl::OkStatus(); }

bool is_interrupted() {
  return current_interruption != nullptr && !current_interruption->poll().ok();
}

}  // namespace sconce
