// A plug-in over the C API. It reads an archive that needs protobuf, and makes a call that
// needs the workers.
#include <stdio.h>

#include "sconce/runtime/c/sconce.h"

static float pixels[512][8][6][6];

static SconceModule* load(const char* path) {
  SconceOptions* options = sconce_options_new();
  sconce_options_set_threads(options, 2);
  SconceModule* module = NULL;
  SconceStatus* status = sconce_module_load(path, options, &module);
  if (status != NULL) fprintf(stderr, "%s\n", sconce_status_message(status));
  sconce_options_free(options);
  return module;
}

int plugin_run(const char* model) {
  SconceModule* old = load("old.pt");
  SconceModule* module = load(model);
  SconceValue* image = NULL;
  SconceValue* result = NULL;
  const int64_t sizes[] = {512, 8, 6, 6};
  const int has_failed =
      old == NULL ||
      sconce_tensor_wrap(pixels, SCONCE_DTYPE_FLOAT32, 4, sizes, NULL, NULL, NULL, &image) !=
          NULL ||
      sconce_module_forward(module, (const SconceValue*[]){image}, 1, &result) != NULL;
  sconce_value_free(result);
  sconce_value_free(image);
  sconce_module_free(module);
  sconce_module_free(old);
  return has_failed;
}
