// Abseil's types pass through the C++ API, and differ between its releases. Internal.
#ifndef SCONCE_DEVICES_ABSEIL_H_
#define SCONCE_DEVICES_ABSEIL_H_

#include <string_view>

#include "absl/base/config.h"

#define SCONCE_QUOTE_INNER(...) #__VA_ARGS__
#define SCONCE_QUOTE(...) SCONCE_QUOTE_INNER(__VA_ARGS__)

// The release, and the name that a distributor changes whenever it changes Abseil's layouts.
#define SCONCE_ABSEIL \
  SCONCE_QUOTE(ABSL_LTS_RELEASE_VERSION) " " SCONCE_QUOTE(ABSL_OPTION_INLINE_NAMESPACE_NAME)

// tools/install.sh writes the value here. Bazel compiles Sconce with the program's own Abseil.
#define SCONCE_INSTALLED_ABSEIL SCONCE_ABSEIL

static_assert(std::string_view(SCONCE_ABSEIL) == SCONCE_INSTALLED_ABSEIL,
              "libsconce.a was built with Abseil " SCONCE_INSTALLED_ABSEIL
              ", and this program includes Abseil " SCONCE_ABSEIL
              ". Build both with the same one, or use the C API or <torch/script.h>, which need "
              "no Abseil");

#endif  // SCONCE_DEVICES_ABSEIL_H_
