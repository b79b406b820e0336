// absl::Status refers to absl::Cord for its payloads, which Sconce never sets, and that brings in
// 280 kB of Debian's Abseil. These are all that it refers to. They can run only once a Cord exists,
// and a program that makes one fails to link, since it would define them twice.
#include "absl/base/config.h"
#include "absl/strings/cord.h"

#if defined(ABSL_LTS_RELEASE_VERSION) && ABSL_LTS_RELEASE_VERSION == 20220623

void absl::Cord::DestroyCordSlow() { __builtin_trap(); }
void absl::Cord::InlineRep::UnrefTree() { __builtin_trap(); }
bool absl::Cord::EqualsImpl(const Cord&, size_t) const { __builtin_trap(); }
absl::Cord::operator std::string() const { __builtin_trap(); }

void absl::cord_internal::CordzInfo::MaybeTrackCordImpl(InlineData&, const InlineData&,
                                                        MethodIdentifier) {
  __builtin_trap();
}

#endif
