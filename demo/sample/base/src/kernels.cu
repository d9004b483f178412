#include "axpy.h"
#include "dot.h"

__global__ void int8_dot(int n, const int *a, const int *b, int *sum) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicAdd(sum, dot4(a[i], b[i], 0));
}

/* One warp adds up each row of 32. */
__global__ void row_sums(const int *rows, int *sums) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    atomicAdd(&sums[i / warpSize], rows[i]);
}
