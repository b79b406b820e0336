// An example device, foo, with two indices. This file is its memory, which is all that a plug-in
// must provide. foo_kernels.c adds a few operations.
//
// SCONCE_FOO_MEMORY sets the bytes that each index has, so that running out can be tried.
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "foo.h"

enum { kDeviceCount = 2 };

typedef struct Block {
  int32_t index;
  size_t size;
  _Alignas(max_align_t) char bytes[];
} Block;

static size_t capacity = (size_t)16 << 30;
static atomic_size_t bytes_in_use[kDeviceCount];

// A handle is an address with every bit flipped, so that code which takes it for a pointer crashes.
static void* flip(void* pointer) { return (void*)~(uintptr_t)pointer; }

char* foo_bytes(void* handle) { return ((Block*)flip(handle))->bytes; }

static SconceCode start(int32_t* device_count, SconceError* error) {
  *device_count = kDeviceCount;
  const char* text = getenv("SCONCE_FOO_MEMORY");
  if (text == NULL) return SCONCE_OK;
  errno = 0;
  const long long bytes = strtoll(text, NULL, 10);
  if (errno != 0 || *text == '\0' || text[strspn(text, "0123456789")] != '\0') {
    snprintf(error->message, sizeof(error->message),
             "SCONCE_FOO_MEMORY must be a number of bytes, not '%s'", text);
    return SCONCE_INVALID_ARGUMENT;
  }
  capacity = (size_t)bytes;
  return SCONCE_OK;
}

static const char* describe(int32_t index) {
  return index == 0 ? "the example plug-in's first device" : "the example plug-in's second device";
}

static bool reserve(int32_t index, size_t bytes) {
  size_t used = atomic_load(&bytes_in_use[index]);
  while (bytes <= capacity - used) {
    if (atomic_compare_exchange_weak(&bytes_in_use[index], &used, used + bytes)) return true;
  }
  return false;
}

static SconceCode allocate(int32_t index, size_t bytes, void** handle, SconceError* error) {
  if (reserve(index, bytes)) {
    Block* block = malloc(sizeof(Block) + bytes);
    if (block != NULL) {
      block->index = index;
      block->size = bytes;
      *handle = flip(block);
      return SCONCE_OK;
    }
    atomic_fetch_sub(&bytes_in_use[index], bytes);
  }
  snprintf(error->message, sizeof(error->message), "out of memory, with %zu of %zu bytes in use",
           atomic_load(&bytes_in_use[index]), capacity);
  return SCONCE_OUT_OF_MEMORY;
}

static void release(int32_t index, void* handle, size_t bytes) {
  atomic_fetch_sub(&bytes_in_use[index], bytes);
  free(flip(handle));
}

// Sconce promises all of this. A device may rely on that; foo is also here to test it.
static bool check_range(int32_t index, void* handle, size_t offset, size_t bytes,
                        SconceError* error) {
  const Block* block = flip(handle);
  if (block->index == index && offset <= block->size && bytes <= block->size - offset) return true;
  snprintf(error->message, sizeof(error->message),
           "%zu bytes at %zu on foo:%d are not in a block of %zu bytes on foo:%d", bytes, offset,
           index, block->size, block->index);
  return false;
}

static SconceCode copy_from_host(int32_t index, void* handle, size_t offset, const void* from,
                                 size_t bytes, SconceError* error) {
  if (!check_range(index, handle, offset, bytes, error)) return SCONCE_INVALID_ARGUMENT;
  memcpy(foo_bytes(handle) + offset, from, bytes);
  return SCONCE_OK;
}

static SconceCode copy_to_host(int32_t index, void* handle, size_t offset, void* to, size_t bytes,
                               SconceError* error) {
  if (!check_range(index, handle, offset, bytes, error)) return SCONCE_INVALID_ARGUMENT;
  memcpy(to, foo_bytes(handle) + offset, bytes);
  return SCONCE_OK;
}

const SconcePlugin* sconce_get_plugin(void) {
  static const SconcePlugin plugin = {
      .struct_size = sizeof(SconcePlugin),
      .major_version = SCONCE_PLUGIN_MAJOR_VERSION,
      .minor_version = SCONCE_PLUGIN_MINOR_VERSION,
      .name = "foo",
      .allocate = allocate,
      .release = release,
      .copy_from_host = copy_from_host,
      .copy_to_host = copy_to_host,
      .start = start,
      .describe = describe,
      .supports = foo_supports,
      .run = foo_run,
  };
  return &plugin;
}
