#pragma once

/* Adds to `sum` the dot product of two vectors of four signed bytes. */
static __device__ int dot4(int a, int b, int sum) {
    return __dp4a(a, b, sum);
}
