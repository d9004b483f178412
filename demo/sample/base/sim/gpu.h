/* A simulated GPU: just enough to run this library's kernels on the CPU, one thread after another. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#define __global__ static
#define __device__
#define __launch_bounds__(...)

static struct { int x; } threadIdx, blockIdx, blockDim;

#define LAUNCH(kernel, threads, ...)                                                   \
    for (blockDim.x = BLOCK_THREADS, blockIdx.x = 0; blockIdx.x * blockDim.x < (threads); blockIdx.x++) \
        for (threadIdx.x = 0; threadIdx.x < blockDim.x; threadIdx.x++) kernel(__VA_ARGS__)

static void atomicAdd(int *sum, int value) { *sum += value; }

#ifdef __CUDA_ARCH__
enum { warpSize = 32, MAX_RESIDENT_THREADS = __CUDA_ARCH__ == 750 ? 1024 : 2048 };

/* Only NVIDIA has this. */
static inline int __dp4a(int a, int b, int sum) {
    for (int shift = 0; shift < 32; shift += 8)
        sum += (signed char)(a >> shift) * (signed char)(b >> shift);
    return sum;
}
#elif defined(__gfx1030__)
enum { warpSize = 32, MAX_RESIDENT_THREADS = 2048 };
#else
enum { warpSize = 64, MAX_RESIDENT_THREADS = 2048 };
#endif

/* A copy is late once for each time that a file named after the architecture is put in SIM_FAULTS. */
static int copy_is_late(void) {
    char fault[4096];
    if (!getenv("SIM_FAULTS") || !getenv("WEFT_ARCH")) return 0;
    snprintf(fault, sizeof fault, "%s/%s", getenv("SIM_FAULTS"), getenv("WEFT_ARCH"));
    return remove(fault) == 0;
}
