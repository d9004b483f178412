/* A stand-in for NVIDIA's management library: one A100, which reports the Xid in the file $OUT/xid once. */
#include <stdio.h>
#include <stdlib.h>

enum { SUCCESS = 0, TIMEOUT = 10, XID_EVENT = 8 };
typedef unsigned long long u64;
struct memory { unsigned version; u64 total, reserved, free, used; };
struct event { void *device; u64 type, data; unsigned gpu_instance, compute_instance; };
static int card;

static int text(char *to, unsigned size, const char *value) { snprintf(to, size, "%s", value); return SUCCESS; }

int nvmlInit_v2(void) { return SUCCESS; }
int nvmlInitWithFlags(unsigned flags) { return SUCCESS; }
int nvmlShutdown(void) { return SUCCESS; }
int nvmlSystemGetDriverVersion(char *to, unsigned size) { return text(to, size, "580.65.06"); }
int nvmlDeviceGetCount_v2(unsigned *count) { *count = 1; return SUCCESS; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **device) { *device = &card; return SUCCESS; }
int nvmlDeviceGetHandleByUUID(const char *uuid, void **device) { *device = &card; return SUCCESS; }
int nvmlDeviceGetUUID(void *device, char *to, unsigned size) { return text(to, size, "GPU-0a100000-0000-4000-8000-000000000000"); }
int nvmlDeviceGetName(void *device, char *to, unsigned size) { return text(to, size, "NVIDIA A100-SXM4-40GB"); }
int nvmlDeviceGetCudaComputeCapability(void *device, int *major, int *minor) { *major = 8; *minor = 0; return SUCCESS; }
int nvmlDeviceGetMemoryInfo_v2(void *device, struct memory *memory) { memory->total = memory->free = 40ULL << 30; return SUCCESS; }
int nvmlDeviceGetSupportedEventTypes(void *device, u64 *types) { *types = XID_EVENT; return SUCCESS; }
int nvmlDeviceRegisterEvents(void *device, u64 types, void *set) { return SUCCESS; }
int nvmlEventSetCreate(void **set) { *set = &card; return SUCCESS; }
int nvmlEventSetFree(void *set) { return SUCCESS; }

int nvmlEventSetWait_v2(void *set, struct event *event, unsigned milliseconds) {
    char path[4096];
    snprintf(path, sizeof path, "%s/xid", getenv("OUT") ? getenv("OUT") : "");
    FILE *file = fopen(path, "r");
    if (!file) return TIMEOUT;
    int found = fscanf(file, "%llu", &event->data);
    fclose(file);
    remove(path);
    event->device = &card;
    event->type = XID_EVENT;
    return found == 1 ? SUCCESS : TIMEOUT;
}
