// More live values than the registers that the kernel is allowed.
#ifdef __HIPCC__
#include <hip/hip_runtime.h>
#define FEW_REGISTERS __attribute__((amdgpu_num_vgpr(24)))
#else
#define FEW_REGISTERS __maxnreg__(24)
#endif

__global__ void FEW_REGISTERS crowded(volatile float *x) {
  float values[40];
#pragma unroll
  for (int i = 0; i < 40; i++) values[i] = x[i + threadIdx.x];
#pragma unroll
  for (int i = 0; i < 40; i++) x[i + threadIdx.x] = values[39 - i];
}

__global__ void roomy(float *x) { *x = 1; }
