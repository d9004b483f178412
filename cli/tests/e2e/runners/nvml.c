/* A stand-in for NVIDIA's management library: one A100, whose state is in files in $OUT that each hold a number.
 *
 * xid is reported once. used is its memory in use in MiB, numa its NUMA node, slices how many MIG slices it has, action
 * its recovery action, and fabric the state of its NVLink fabric. */
#include <stdio.h>
#include <stdlib.h>

enum { SUCCESS = 0, NOT_SUPPORTED = 3, TIMEOUT = 10, XID_EVENT = 8 };
typedef unsigned long long u64;
struct memory { unsigned version; u64 total, reserved, free, used; };
struct event { void *device; u64 type, data; unsigned gpu_instance, compute_instance; };
struct field { unsigned id, scope; long long time, latency; int type, result; u64 value; };
struct fabric { unsigned char cluster[16]; int status; unsigned clique; unsigned char state; };
static int card, slices[7];

static const char *path(const char *name) {
    static __thread char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("OUT") ? getenv("OUT") : "", name);
    return path;
}

/* 0 if there is no such file. */
static u64 number(const char *name) {
    u64 value = 0;
    FILE *file = fopen(path(name), "r");
    if (file && fscanf(file, "%llu", &value) != 1) value = 0;
    if (file) fclose(file);
    return value;
}

static int text(char *to, unsigned size, const char *value) { snprintf(to, size, "%s", value); return SUCCESS; }

int nvmlInit_v2(void) { return SUCCESS; }
int nvmlInitWithFlags(unsigned flags) { return SUCCESS; }
int nvmlShutdown(void) { return SUCCESS; }
int nvmlSystemGetDriverVersion(char *to, unsigned size) { return text(to, size, "580.65.06"); }
int nvmlDeviceGetCount_v2(unsigned *count) { *count = 1; return SUCCESS; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **device) { *device = &card; return SUCCESS; }
int nvmlDeviceGetHandleByUUID(const char *uuid, void **device) { *device = &card; return SUCCESS; }
int nvmlDeviceGetUUID(void *device, char *to, unsigned size) {
    if (device == &card) return text(to, size, "GPU-0a100000-0000-4000-8000-000000000000");
    snprintf(to, size, "MIG-0a10000%d-0000-4000-8000-000000000000", (int)((int *)device - slices) + 1);
    return SUCCESS;
}
int nvmlDeviceGetName(void *device, char *to, unsigned size) { return text(to, size, "NVIDIA A100-SXM4-40GB"); }
int nvmlDeviceGetCudaComputeCapability(void *device, int *major, int *minor) { *major = 8; *minor = 0; return SUCCESS; }
int nvmlDeviceGetMemoryInfo_v2(void *device, struct memory *memory) { memory->total = 40ULL << 30; memory->used = number("used") << 20; return SUCCESS; }
int nvmlDeviceGetSupportedEventTypes(void *device, u64 *types) { *types = XID_EVENT; return SUCCESS; }
int nvmlDeviceRegisterEvents(void *device, u64 types, void *set) { return SUCCESS; }
int nvmlEventSetCreate(void **set) { *set = &card; return SUCCESS; }
int nvmlEventSetFree(void *set) { return SUCCESS; }

int nvmlDeviceGetNumaNodeId(void *device, unsigned *node) { return (*node = number("numa")) ? SUCCESS : NOT_SUPPORTED; }
int nvmlDeviceGetMigMode(void *device, unsigned *current, unsigned *pending) { *current = *pending = !!number("slices"); return SUCCESS; }
int nvmlDeviceGetMaxMigDeviceCount(void *device, unsigned *count) { *count = number("slices"); return SUCCESS; }
int nvmlDeviceGetMigDeviceHandleByIndex(void *device, unsigned index, void **slice) { *slice = &slices[index]; return SUCCESS; }
int nvmlDeviceGetGpuFabricInfo(void *device, struct fabric *fabric) { fabric->state = number("fabric"); return SUCCESS; }

int nvmlDeviceGetFieldValues(void *device, int count, struct field *field) {
    field->type = 1; /* an unsigned int */
    field->result = field->id == 230 ? SUCCESS : NOT_SUPPORTED;
    field->value = number("action");
    return SUCCESS;
}

int nvmlEventSetWait_v2(void *set, struct event *event, unsigned milliseconds) {
    if (!(event->data = number("xid"))) return TIMEOUT;
    remove(path("xid"));
    event->device = &card;
    event->type = XID_EVENT;
    return SUCCESS;
}
