#pragma once

#if __CUDA_ARCH__ >= 900
enum { BATCH = 64 };

/* One thread loads a whole batch before it stores any of it. */
__global__ void __launch_bounds__(1024, 2) axpy(int n, float a, const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i % BATCH) return;
    float held[BATCH];
#pragma unroll
    for (int k = 0; k < BATCH; k++) held[k] = i + k < n ? x[i + k] : 0;
#pragma unroll
    for (int k = 0; k < BATCH; k++)
        if (i + k < n) y[i + k] += a * held[k];
}
#else
__global__ void axpy(int n, float a, const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}
#endif
