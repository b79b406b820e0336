// Runs the digit reader from C: first on text, and then its network alone on a tensor.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sconce/runtime/c/sconce.h"

static const char kDrawing[] =
    ".######. ......#. .....#.. .....#.. ....#... ...#.... ...#.... ...#....";

static void check(SconceStatus* status) {
  if (status == NULL) return;
  fprintf(stderr, "%s\n", sconce_status_message(status));
  sconce_status_free(status);
  exit(1);
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fprintf(stderr, "Usage: digit examples/digits/digits.pt\n");
    return 2;
  }
  SconceModule* reader;
  check(sconce_module_load(argv[1], NULL, &reader));

  SconceValue* text = sconce_string(kDrawing, strlen(kDrawing));
  SconceValue* answer;
  check(sconce_module_forward(reader, (const SconceValue*[]){text}, 1, &answer));
  printf("%s\n", sconce_value_as_string(answer));

  float ink[64];
  for (int i = 0; i < 64; ++i) ink[i] = kDrawing[i + i / 8] == '#';
  SconceValue* image;
  check(sconce_tensor_wrap(ink, SCONCE_DTYPE_FLOAT32, 4, (const int64_t[]){1, 1, 8, 8}, NULL, NULL,
                           NULL, &image));
  SconceModule* network;
  check(sconce_module_submodule(reader, "net", &network));
  SconceValue* logits;
  check(sconce_module_forward(network, (const SconceValue*[]){image}, 1, &logits));

  float scores[10];
  check(sconce_tensor_copy_to(logits, SCONCE_DTYPE_FLOAT32, scores, 10));
  int best = 0;
  for (int digit = 1; digit < 10; ++digit) best = scores[digit] > scores[best] ? digit : best;
  printf("The highest score is for %d.\n", best);

  sconce_value_free(logits);
  sconce_value_free(image);
  sconce_value_free(answer);
  sconce_value_free(text);
  sconce_module_free(network);
  sconce_module_free(reader);
  return 0;
}
