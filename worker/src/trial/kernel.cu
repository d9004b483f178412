// Adds one to each of 64 numbers on the only GPU in sight, and checks them. It builds as CUDA and as HIP.
#include <stdio.h>
#ifdef __HIP__
#include <hip/hip_runtime.h>
#define API(name) hip##name
#else
#define API(name) cuda##name
#endif
#define CHECK(call) \
  if (API(Error_t) error = API(call)) return printf("error %d: %s\n", (int)error, API(GetErrorString)(error)), 1

__global__ void add_one(int *numbers) { numbers[threadIdx.x] += 1; }

int main() {
  int count = 0, here[64], *there;
  CHECK(GetDeviceCount(&count));
  if (count != 1) return printf("error: the job sees %d GPUs, and was given 1\n", count), 1;
  for (int at = 0; at < 64; at++) here[at] = at;
  CHECK(Malloc((void **)&there, sizeof here));
  CHECK(Memcpy(there, here, sizeof here, API(MemcpyHostToDevice)));
  add_one<<<1, 64>>>(there);
  CHECK(GetLastError());
  CHECK(Memcpy(here, there, sizeof here, API(MemcpyDeviceToHost)));
  for (int at = 0; at < 64; at++)
    if (here[at] != at + 1) return printf("error: the kernel gave a wrong result\n"), 1;
  printf("the kernel gave the right result\n");
}
