// With CHANGED, ten kernels differ, each in its own way. With ADDED, there are more kernels and variables.
#ifdef __HIPCC__
#include <hip/hip_runtime.h>
#endif

#ifdef CHANGED
#define EITHER(before, after) after
#else
#define EITHER(before, after) before
#endif

#ifdef ADDED
__device__ int added_variable[3] = {7, 8, 9};
__device__ __noinline__ float added_helper(float x) { return x * x + 11; }
extern "C" __global__ void added_first(float *x) { *x = added_helper(*x) + added_variable[threadIdx.x]; }
#endif

__constant__ float constants[2] = {1, EITHER(2, 3)};
__device__ float variables[2] = {4, EITHER(5, 6)};
__device__ float steady[2] = {7, 8};

__device__ __noinline__ float helper(float x) { return x * EITHER(3, 5); }
__device__ __noinline__ float steady_helper(float x) { return x * 9; }
__device__ __noinline__ float pointed_at(float x) { return x + EITHER(3, 5); }
__device__ float (*pointer)(float) = pointed_at;

extern "C" {
__global__ void instruction(int *x) { x[0] = x[1] EITHER(+, ^) x[2]; }
__global__ void double_literal(double *x) { *x *= EITHER(1.234567891, 1.234567892); }
__global__ void constant_data(float *x) { *x = constants[threadIdx.x]; }
__global__ void device_data(float *x) { *x = variables[threadIdx.x]; }
__global__ void callee(float *x) { *x = helper(*x); }
__global__ void function_pointer(float *x) { *x = pointer(*x); }
__global__ void __launch_bounds__(EITHER(128, 256)) launch_bounds(float *x) { *x = 1; }
__global__ void parameter_type(int *x, EITHER(int, long long) unused) { *x = 2; }

__global__ void shared_size(float *x) {
  __shared__ float tile[EITHER(64, 128)];
  tile[threadIdx.x] = *x;
  __syncthreads();
  *x = tile[1];
}

__global__ void stack_size(int *x) {
  volatile int local[EITHER(64, 128)];
  local[x[0]] = 1;
  *x = local[x[1]];
}

__global__ void same_variable(float *x) { *x = steady[threadIdx.x]; }
__global__ void same_callee(float *x) { *x = steady_helper(*x); }
}

namespace {
template <typename T> __global__ void hidden(T *x) { *x = 3; }
}
void *keep() { return (void *)hidden<float>; }

#ifdef ADDED
extern "C" __global__ void added_last(float *x) { *x = steady[1] + added_variable[1]; }
#endif
