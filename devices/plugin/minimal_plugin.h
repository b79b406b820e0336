// For tests.
#ifndef SCONCE_DEVICES_PLUGIN_MINIMAL_PLUGIN_H_
#define SCONCE_DEVICES_PLUGIN_MINIMAL_PLUGIN_H_

#include <cstdlib>
#include <cstring>
#include <vector>

#include "sconce/devices/plugin/sconce_plugin.h"

namespace sconce {

// The least that a plug-in can be. It is never freed, as register_plugin asks.
inline SconcePlugin& minimal_plugin(const char* name) {
  static auto* const plugins = new std::vector<SconcePlugin*>;
  return *plugins->emplace_back(new SconcePlugin{
      .struct_size = sizeof(SconcePlugin),
      .major_version = SCONCE_PLUGIN_MAJOR_VERSION,
      .name = name,
      .allocate = [](int32_t, size_t bytes, void** block, SconceError*) -> SconceCode {
        *block = std::malloc(bytes);
        return SCONCE_OK;
      },
      .release = [](int32_t, void* block, size_t) { std::free(block); },
      .copy_from_host = [](int32_t, void* block, size_t at, const void* from, size_t bytes,
                           SconceError*) -> SconceCode {
        std::memcpy(static_cast<char*>(block) + at, from, bytes);
        return SCONCE_OK;
      },
      .copy_to_host = [](int32_t, void* block, size_t at, void* to, size_t bytes,
                         SconceError*) -> SconceCode {
        std::memcpy(to, static_cast<char*>(block) + at, bytes);
        return SCONCE_OK;
      }});
}

}  // namespace sconce

#endif  // SCONCE_DEVICES_PLUGIN_MINIMAL_PLUGIN_H_
