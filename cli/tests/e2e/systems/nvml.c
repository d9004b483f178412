/* Stands in for NVIDIA's nvml.dll, with one healthy RTX 4090. */
#include <string.h>

typedef struct {
  unsigned version;
  unsigned long long total, reserved, free, used;
} Memory;

static int card;

int nvmlInit_v2(void) { return 0; }
int nvmlShutdown(void) { return 0; }
int nvmlSystemGetDriverVersion(char *text, unsigned size) { return !strncpy(text, "572.61", size); }
int nvmlDeviceGetCount_v2(unsigned *count) { return *count = 1, 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **device) { return *device = &card, 0; }
int nvmlDeviceGetHandleByUUID(const char *uuid, void **device) { return *device = &card, 0; }
int nvmlDeviceGetUUID(void *device, char *text, unsigned size) { return !strncpy(text, "GPU-made-up", size); }
int nvmlDeviceGetName(void *device, char *text, unsigned size) { return !strncpy(text, "NVIDIA GeForce RTX 4090", size); }
int nvmlDeviceGetCudaComputeCapability(void *device, int *major, int *minor) { return *major = 8, *minor = 9, 0; }
int nvmlDeviceGetMemoryInfo_v2(void *device, Memory *memory) { return memory->total = memory->free = 24ULL << 30, 0; }
