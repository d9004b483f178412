#pragma once

/* Adds to `sum` the dot product of two vectors of four signed bytes. */
static __device__ int dot4(int a, int b, int sum) {
    for (int shift = 0; shift < 32; shift += 8)
        sum += (signed char)(a >> shift) * (signed char)(b >> shift);
    return sum;
}
