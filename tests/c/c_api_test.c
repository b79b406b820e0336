// Uses libsconce.so as a C program does.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sconce/runtime/c/sconce.h"

static const char kModel[] = "tests/libtorch/fixtures/model.pt";
static const char kFixtures[] = "tests/runtime/fixtures/";

static void require(bool holds, int line, const char* what) {
  if (holds) return;
  fprintf(stderr, "c_api_test.c:%d: %s\n", line, what);
  exit(1);
}

static void require_status(SconceStatus* status, SconceStatusCode code, const char* text,
                           int line) {
  const char* message = sconce_status_message(status);
  require(sconce_status_code(status) == code && strstr(message, text) != NULL, line,
          status == NULL ? "no error" : message);
  sconce_status_free(status);
}

#define EXPECT(condition) require(condition, __LINE__, #condition)
#define OK(call) require_status(call, SCONCE_STATUS_OK, "", __LINE__)
#define FAILS(call, code, text) require_status(call, SCONCE_STATUS_##code, text, __LINE__)
#define VALUES(...) ((const SconceValue*[]){__VA_ARGS__})
#define INTS(...) ((int64_t[]){__VA_ARGS__})
#define FLOATS(...) ((float[]){__VA_ARGS__})

// Values that last until free_values().
static SconceValue* kept[256];
static size_t kept_count;

static SconceValue** slot(void) {
  EXPECT(kept_count < sizeof kept / sizeof *kept);
  return &kept[kept_count++];
}
static SconceValue* last(void) { return kept[kept_count - 1]; }
static SconceValue* keep(SconceValue* value) { return *slot() = value; }
static void free_values(void) {
  while (kept_count > 0) sconce_value_free(kept[--kept_count]);
}

static SconceValue* text(const char* bytes) { return keep(sconce_string(bytes, strlen(bytes))); }

static SconceValue* matrix(int64_t rows, int64_t columns, const float* elements) {
  OK(sconce_tensor_copy_of(elements, SCONCE_DTYPE_FLOAT32, 2, INTS(rows, columns), slot()));
  return last();
}

static bool shows(const SconceValue* value, const char* wanted) {
  const char* shown = sconce_value_as_string(keep(sconce_value_to_string(value)));
  if (strcmp(shown, wanted) != 0) fprintf(stderr, "found %s\n", shown);
  return strcmp(shown, wanted) == 0;
}

static bool holds(const SconceValue* tensor, size_t count, const float* wanted) {
  float found[16];
  OK(sconce_tensor_copy_to(tensor, SCONCE_DTYPE_FLOAT32, found, count));
  for (size_t i = 0; i < count; ++i) {
    if (!(fabsf(found[i] - wanted[i]) < 1e-5F)) return false;
  }
  return true;
}

static const char* fixture(const char* name) {
  static char path[256];
  snprintf(path, sizeof path, "%s%s", kFixtures, name);
  return path;
}

static SconceModule* load(const char* path, const SconceOptions* options) {
  SconceModule* module;
  OK(sconce_module_load(path, options, &module));
  return module;
}

static bool solves_xor(const SconceModule* module) {
  const char* device =
      sconce_value_as_string(keep(sconce_value_to_string(keep(sconce_module_device(module)))));
  const SconceValue* rows = matrix(4, 2, FLOATS(0, 0, 0, 1, 1, 0, 1, 1));
  OK(sconce_value_to(rows, device, slot()));
  const SconceValue* input = last();
  OK(sconce_module_forward(module, &input, 1, slot()));
  const SconceValue* chances = last();
  OK(sconce_operator_run("aten::round", &chances, 1, NULL, slot()));
  return holds(last(), 4, FLOATS(0, 1, 1, 0));
}

static void count_release(void* counter) { ++*(int*)counter; }
static void append_line(void* lines, const char* line) { strncat(lines, line, 20); }

static void test_values(void) {
  EXPECT(strcmp(sconce_version(), SCONCE_VERSION) == 0);
  SconceValue* seven = keep(sconce_int(7));
  SconceValue* bytes = keep(sconce_string("a\0b", 3));
  SconceValue* z = keep(sconce_complex(1, -2));
  SconceValue* list = keep(sconce_list(VALUES(seven, NULL, keep(sconce_bool(true))), 3));
  EXPECT(sconce_value_as_int(seven) == 7 && sconce_value_as_string(seven) == NULL);
  EXPECT(sconce_value_size(bytes) == 3 && memcmp(sconce_value_as_string(bytes), "a\0b", 4) == 0);
  EXPECT(sconce_value_as_float(z) == 1 && sconce_value_imag(z) == -2);
  EXPECT(sconce_value_kind(NULL) == SCONCE_KIND_NONE && sconce_value_item(list, 3) == NULL);
  EXPECT(sconce_list(NULL, 2) == NULL && sconce_tensor_dtype(seven) == -1);

  SconceValue* same = keep(sconce_value_share(list));
  OK(sconce_list_append(list, sconce_value_item(list, 0)));
  OK(sconce_list_set(list, 0, keep(sconce_float(0.5))));
  EXPECT(sconce_list_erase(list, 1) && !sconce_list_erase(list, 3));
  EXPECT(sconce_value_is_same(same, list) && shows(same, "[0.5, True, 7]"));
  FAILS(sconce_list_set(list, 3, seven), OUT_OF_RANGE, "3 items");
  FAILS(sconce_list_append(seven, seven), INVALID_ARGUMENT, "expected a list");

  SconceValue* dict = keep(sconce_dict());
  OK(sconce_dict_set(dict, text("a"), seven));
  OK(sconce_dict_set(dict, text("b"), keep(sconce_int(8))));
  EXPECT(shows(keep(sconce_value_type(dict)), "Dict[str, int]"));
  EXPECT(sconce_dict_erase(dict, sconce_value_key(dict, 0)) && shows(dict, "{b: 8}"));
  EXPECT(sconce_value_as_int(sconce_value_find(dict, text("b"))) == 8);
  EXPECT(sconce_value_find(dict, text("a")) == NULL);
  FAILS(sconce_device("cuda:01", slot()), INVALID_ARGUMENT, "cuda:01");
  EXPECT(last() == NULL);
}

static void test_tensors(void) {
  float data[] = {1, 2, 3, 4, 5, 6};
  int releases = 0;
  SconceValue* turned;
  OK(sconce_tensor_wrap(data, SCONCE_DTYPE_FLOAT32, 2, INTS(3, 2), INTS(1, 3), count_release,
                        &releases, &turned));
  EXPECT(sconce_tensor_data(turned) == data && !sconce_tensor_is_contiguous(turned));
  EXPECT(sconce_tensor_rank(turned) == 2 && sconce_tensor_numel(turned) == 6);
  EXPECT(sconce_tensor_sizes(turned)[0] == 3 && sconce_tensor_strides(turned)[1] == 3);
  EXPECT(holds(turned, 6, FLOATS(1, 4, 2, 5, 3, 6)));

  SconceValue* keywords = keep(sconce_dict());
  OK(sconce_dict_set(keywords, text("dim"), keep(sconce_int(0))));
  OK(sconce_operator_run("aten::max", VALUES(turned), 1, keywords, slot()));
  EXPECT(holds(sconce_value_item(last(), 0), 2, FLOATS(3, 6)));
  FAILS(sconce_operator_run("aten::absent", NULL, 0, NULL, slot()), NOT_FOUND, "aten::absent");
  FAILS(sconce_tensor_copy_to(turned, SCONCE_DTYPE_FLOAT32, data, 5), INVALID_ARGUMENT, "not 5");
  FAILS(sconce_tensor_copy_to(turned, SCONCE_DTYPE_INT32, data, 6), INVALID_ARGUMENT, "float32");

  OK(sconce_operator_run("aten::t", VALUES(turned), 1, NULL, slot()));
  sconce_value_free(turned);
  EXPECT(releases == 0);
  free_values();
  EXPECT(releases == 1);

#define WRAP(...) sconce_tensor_wrap(__VA_ARGS__, count_release, &releases, slot())
  FAILS(WRAP(data, 99, 0, NULL, NULL), INVALID_ARGUMENT, "SCONCE_DTYPE");
  FAILS(WRAP(NULL, SCONCE_DTYPE_INT8, 1, INTS(2), NULL), INVALID_ARGUMENT, "NULL");
  FAILS(WRAP(data, SCONCE_DTYPE_INT8, 1, NULL, NULL), INVALID_ARGUMENT, "NULL");
  FAILS(WRAP(data, SCONCE_DTYPE_INT8, 1, INTS(-2), NULL), INVALID_ARGUMENT, "-2");
  FAILS(WRAP(data, SCONCE_DTYPE_INT8, 1, INTS(2), INTS(-1)), INVALID_ARGUMENT, "negative");
  FAILS(WRAP(data, SCONCE_DTYPE_INT8, 1, INTS(3), INTS(INT64_MAX)), INVALID_ARGUMENT, "too large");
#undef WRAP
  EXPECT(releases == 1);
}

// The structs of dlpack.h 1.0.
typedef struct {
  void* data;
  int32_t device_type, device_id, ndim;
  uint8_t code, bits;
  uint16_t lanes;
  int64_t *shape, *strides;
  uint64_t byte_offset;
} DLTensor;

struct DLManagedTensor {
  DLTensor dl_tensor;
  void* manager_ctx;
  void (*deleter)(struct DLManagedTensor*);
};

struct DLManagedTensorVersioned {
  uint32_t major, minor;
  void* manager_ctx;
  void (*deleter)(struct DLManagedTensorVersioned*);
  uint64_t flags;
  DLTensor dl_tensor;
};

static void count_deletion(struct DLManagedTensor* self) { count_release(self->manager_ctx); }

static void test_dlpack(void) {
  float data[] = {0, 1, 2, 3};
  int deletions = 0;
  const DLTensor tail = {data, 1, 0, 1, 2, 32, 1, INTS(3), NULL, sizeof(float)};
  struct DLManagedTensor in = {tail, &deletions, count_deletion};
  OK(sconce_tensor_from_dlpack(&in, slot()));
  EXPECT(holds(last(), 3, FLOATS(1, 2, 3)));

  struct DLManagedTensorVersioned* out;
  OK(sconce_tensor_to_dlpack_versioned(last(), &out));
  free_values();
  EXPECT(out->major == 1 && out->dl_tensor.data == data + 1 && out->dl_tensor.shape[0] == 3);
  EXPECT(out->dl_tensor.code == 2 && out->dl_tensor.bits == 32 && deletions == 0);
  out->deleter(out);
  EXPECT(deletions == 1);

  struct DLManagedTensorVersioned read_only = {1, 0, NULL, NULL, 1, tail};
  OK(sconce_tensor_from_dlpack_versioned(&read_only, slot()));
  const SconceValue* view = last();
  EXPECT(sconce_tensor_const_data(view) == data + 1);
  OK(sconce_operator_run("aten::neg_", &view, 1, NULL, slot()));
  EXPECT(holds(view, 3, FLOATS(-1, -2, -3)) && data[1] == 1);

  struct DLManagedTensor* plain;
  OK(sconce_tensor_to_dlpack(view, &plain));
  OK(sconce_tensor_from_dlpack(plain, slot()));
  EXPECT(sconce_tensor_const_data(last()) == sconce_tensor_const_data(view));

  in.dl_tensor.lanes = 4;
  FAILS(sconce_tensor_from_dlpack(&in, slot()), UNIMPLEMENTED, "4 lanes");
  in.dl_tensor.device_type = 2;
  FAILS(sconce_tensor_from_dlpack(&in, slot()), UNIMPLEMENTED, "host memory");
  read_only.major = 2;
  FAILS(sconce_tensor_from_dlpack_versioned(&read_only, slot()), UNIMPLEMENTED, "DLPack 2");
  EXPECT(deletions == 1);
  free_values();
}

static void test_calls(void) {
  char lines[64] = "";
  SconceOptions* options = sconce_options_new();
  sconce_options_on_print(options, append_line, lines);
  sconce_options_on_warning(options, append_line, lines);
  sconce_options_set_threads(options, 1);
  sconce_options_set_max_memory(options, 1 << 20);
  sconce_options_set_max_cache_bytes(options, 0);
  sconce_options_set_winograd(options, false);
  sconce_options_set_timeout(options, 600);
  SconceModule* module = load(fixture("language.pt"), options);
  sconce_options_free(options);

  const SconceValue* x = matrix(1, 2, FLOATS(1, 2));
  SconceValue* keywords = keep(sconce_dict());
  OK(sconce_dict_set(keywords, text("shift"), keep(sconce_float(0.5))));
  OK(sconce_module_set_attribute(module, "gain", keep(sconce_float(3))));
  OK(sconce_module_run(module, "forward", &x, 1, keywords, slot()));
  EXPECT(holds(last(), 2, FLOATS(6.5F, 12.5F)));
  OK(sconce_module_set_threads(module, 2));
  OK(sconce_module_call(module, &x, 1, slot()));
  EXPECT(holds(last(), 2, FLOATS(6, 12)));
  FAILS(sconce_module_set_threads(module, -1), INVALID_ARGUMENT, "-1");

  const SconceValue* minus = keep(sconce_int(-1));
  const SconceValue* many = keep(sconce_int(100000));
  OK(sconce_module_run(module, "talk", &minus, 1, NULL, slot()));
  EXPECT(strstr(lines, "n is -1") == lines && strstr(lines, "careful") != NULL);
  SconceStatus* raised = sconce_module_run(module, "refuse", &minus, 1, NULL, slot());
  SconceStatus* wrong = sconce_module_run(module, "refuse", &x, 1, NULL, slot());
  EXPECT(sconce_status_is_from_model(raised) && !sconce_status_is_from_model(wrong));
  FAILS(raised, ABORTED, "must not be negative");
  FAILS(wrong, INVALID_ARGUMENT, "refuse(n: int)");
  FAILS(sconce_module_run(module, "hoard", VALUES(many, many), 2, NULL, slot()), RESOURCE_EXHAUSTED,
        "");
  FAILS(sconce_module_run(module, "absent", NULL, 0, NULL, slot()), NOT_FOUND, "choose one of");
  FAILS(sconce_module_forward(NULL, NULL, 0, slot()), INVALID_ARGUMENT, "`module` is NULL");
  FAILS(sconce_module_forward(module, NULL, 1, slot()), INVALID_ARGUMENT, "is NULL");
  FAILS(sconce_module_forward(module, &x, 1, NULL), INVALID_ARGUMENT, "`out` is NULL");

  EXPECT(sconce_module_changes_state(module, "count") &&
         !sconce_module_changes_state(module, "forward"));
  SconceModule* clone;
  OK(sconce_module_clone(module, &clone));
  OK(sconce_module_run(clone, "count", &minus, 1, NULL, slot()));
  OK(sconce_module_attribute(module, "history", slot()));
  EXPECT(shows(last(), "[]"));
  OK(sconce_module_attribute(clone, "history", slot()));
  SconceValue* history = last();
  sconce_module_free(clone);
  EXPECT(shows(history, "[-1]"));
  FAILS(sconce_list_append(history, x), INVALID_ARGUMENT, "expected int");

  OK(sconce_module_arguments(module, "forward", slot()));
  EXPECT(shows(last(), "{x: Tensor, times: int, shift: Optional[float]}"));
  EXPECT(shows(keep(sconce_module_type(module)), "__torch__.Language"));
  EXPECT(shows(keep(sconce_module_parameters(module)),
               "{inner.weight: float32[2, 2], inner.bias: float32[2]}"));
  EXPECT(shows(keep(sconce_module_buffers(module)), "{total: float32[1]}"));
  EXPECT(shows(keep(sconce_module_extra_files(module)), "{about.txt: hello}"));
  sconce_module_free(module);
}

static void test_devices_and_files(void) {
  SconceModule* module;
  FAILS(sconce_module_load("absent.pt", NULL, &module), NOT_FOUND, "absent.pt");
  EXPECT(module == NULL);
  FAILS(sconce_module_load_memory("junk", 4, NULL, &module), INVALID_ARGUMENT, "");

  OK(sconce_load_plugin("examples/foo_device/libsconce_foo.so"));
  SconceOptions* options = sconce_options_new();
  OK(sconce_options_add_map(options, "cpu", "foo:0"));
  module = load(fixture("xor.pt"), options);
  EXPECT(shows(keep(sconce_module_device(module)), "foo:0") && solves_xor(module));
  OK(sconce_module_attribute(module, "0.bias", slot()));
  struct DLManagedTensor* loan;
  EXPECT(sconce_tensor_data(last()) == NULL);
  FAILS(sconce_tensor_to_dlpack(last(), &loan), INVALID_ARGUMENT, "sconce_value_to");

  OK(sconce_module_to(module, "cpu"));
  OK(sconce_module_save_memory(module, NULL, slot()));
  sconce_module_free(module);
  OK(sconce_module_load_memory(sconce_value_as_string(last()), sconce_value_size(last()), NULL,
                               &module));
  EXPECT(shows(keep(sconce_module_device(module)), "cpu") && solves_xor(module));
  sconce_module_free(module);
  sconce_options_free(options);

  char path[4096];
  snprintf(path, sizeof path, "%s/weights.pt", getenv("TEST_TMPDIR"));
  OK(sconce_value_load(fixture("xor_weights.pt"), "cpu", slot()));
  OK(sconce_value_save(last(), path));
  module = load(fixture("xor_skeleton.pt"), NULL);
  OK(sconce_module_bind_weights(module, path, NULL));
  EXPECT(solves_xor(module));
  sconce_module_free(module);
}

// The model's energy is 2 (d - 1)^2 for two atoms that are d apart.
static void test_gradients(void) {
  SconceModule* module = load(kModel, NULL);
  const SconceValue* atoms = matrix(2, 1, FLOATS(0, 3));
  OK(sconce_tensor_require_gradient(atoms, true));
  OK(sconce_module_run(module, "energy", &atoms, 1, NULL, slot()));
  const SconceValue* energy = last();
  EXPECT(holds(energy, 1, FLOATS(8)) && sconce_tensor_requires_gradient(energy));
  EXPECT(!sconce_tensor_requires_gradient(keep(sconce_tensor_detach(energy))));

  OK(sconce_grad(energy, atoms, NULL, SCONCE_GRADIENT_CREATE_GRAPH, slot()));
  const SconceValue* slope = last();
  EXPECT(holds(slope, 2, FLOATS(-8, 8)));
  const SconceValue* along = matrix(2, 1, FLOATS(0, 1));
  const SconceValue* unused = matrix(1, 1, FLOATS(0));
  OK(sconce_tensor_require_gradient(unused, true));
  const SconceValue* both = keep(sconce_tuple(VALUES(atoms, unused), 2));
  OK(sconce_grad(slope, both, along, SCONCE_GRADIENT_RETAIN_GRAPH | SCONCE_GRADIENT_ALLOW_UNUSED,
                 slot()));
  EXPECT(holds(sconce_value_item(last(), 0), 2, FLOATS(-4, 4)));
  EXPECT(sconce_value_size(last()) == 2 &&
         sconce_value_kind(sconce_value_item(last(), 1)) == SCONCE_KIND_NONE);

  OK(sconce_tensor_retain_gradient(energy));
  OK(sconce_backward(energy, NULL, 0));
  EXPECT(holds(keep(sconce_tensor_gradient(atoms)), 2, FLOATS(-8, 8)));
  EXPECT(holds(keep(sconce_tensor_gradient(energy)), 1, FLOATS(1)));
  FAILS(sconce_backward(energy, NULL, 0), FAILED_PRECONDITION, "retain_graph");
  FAILS(sconce_backward(energy, NULL, 64), INVALID_ARGUMENT, "SCONCE_GRADIENT");
  FAILS(sconce_backward(NULL, NULL, 0), INVALID_ARGUMENT, "`outputs` must be a tensor");
  sconce_tensor_clear_gradient(atoms);
  EXPECT(sconce_value_kind(keep(sconce_tensor_gradient(atoms))) == SCONCE_KIND_NONE);

  const SconceValue* parameters = keep(sconce_module_require_gradients(module, true));
  const SconceValue* scale = sconce_value_find(parameters, text("scale"));
  OK(sconce_module_run(module, "energy", &atoms, 1, NULL, slot()));
  OK(sconce_backward(last(), NULL, 0));
  EXPECT(holds(keep(sconce_tensor_gradient(scale)), 1, FLOATS(4)));

  sconce_set_gradient_mode(false);
  OK(sconce_module_run(module, "energy", &atoms, 1, NULL, slot()));
  EXPECT(!sconce_gradient_mode() && !sconce_tensor_requires_gradient(last()));
  sconce_set_gradient_mode(true);
  sconce_module_free(module);
}

static void test_records(void) {
  SconceModule* module = load(kModel, NULL);
  OK(sconce_module_run(module, "records", NULL, 0, NULL, slot()));
  const SconceValue* records = last();
  EXPECT(shows(keep(sconce_value_names(sconce_value_item(records, 0))), "[box, label]"));
  EXPECT(shows(keep(sconce_value_names(sconce_value_item(records, 1))), "[count, name]"));
  EXPECT(shows(sconce_value_find(sconce_value_item(records, 0), text("label")), "cat"));
  sconce_module_free(module);
}

int main(void) {
  void (*const tests[])(void) = {test_values, test_tensors,           test_dlpack,
                                 test_calls,  test_devices_and_files, test_gradients,
                                 test_records};
  for (size_t i = 0; i < sizeof tests / sizeof *tests; ++i) {
    tests[i]();
    free_values();
  }
  return 0;
}
