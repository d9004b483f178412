#pragma once

/* Adds to `sum` the dot product of two vectors of four signed bytes. */
static __device__ int dot4(int a, int b, int sum) {
#ifdef __CUDA_ARCH__
    return __dp4a(a, b, sum);
#else
    for (int shift = 0; shift < 32; shift += 8)
        sum += (signed char)(a >> shift) * (signed char)(b >> shift);
    return sum;
#endif
}
