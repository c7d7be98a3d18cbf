// A hollow cuDNN. For any graph of ops it offers one engine, which needs no workspace.

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { HEURISTIC_RESULTS = 202, CONFIG_ENGINE = 300, CONFIG_WORKSPACE = 303, CONFIG_SHARED_MEMORY = 304 };
enum { PLAN_CONFIG = 401, PLAN_WORKSPACE = 402, ENGINE_COUNT = 802, ENGINE_INDEX = 1301 };

size_t cudnnGetVersion(void) { return 90000 + 100 * CUDNN_MINOR; }
size_t cudnnGetCudartVersion(void) { return 12050; }
const char *cudnnGetErrorString(void) { return "stand-in"; }
int cudnnGetProperty(int part, int *value) { *value = (int[]){9, CUDNN_MINOR, 0}[part]; return 0; }

// A handle holds its stream.
int cudnnCreate(void **handle) { *handle = calloc(1, sizeof(void *)); return 0; }
int cudnnSetStream(void **handle, void *stream) { *handle = stream; return 0; }
int cudnnGetStream(void **handle, void **stream) { *stream = *handle; return 0; }

int cudnnBackendCreateDescriptor(int type, void **descriptor) { *descriptor = malloc(1); return 0; }
int cudnnBackendDestroyDescriptor(void *descriptor) { free(descriptor); return 0; }

int cudnnBackendGetAttribute(void *descriptor, int name, int type, int64_t wanted, int64_t *count, int64_t *values) {
  int is_number = name == CONFIG_WORKSPACE || name == PLAN_WORKSPACE || name == ENGINE_COUNT || name == ENGINE_INDEX;
  if (count) *count = is_number || name == HEURISTIC_RESULTS || name == CONFIG_ENGINE || name == PLAN_CONFIG;
  if (is_number && wanted > 0) *values = name == ENGINE_COUNT;
  if (name == CONFIG_SHARED_MEMORY) *(int32_t *)values = 0;
  return 0;
}
