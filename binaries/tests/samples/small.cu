#ifdef __HIPCC__
#include <hip/hip_runtime.h>
#endif
__global__ void scale(float *x) { x[threadIdx.x] *= 2; }
