// Adds one to each of 64 numbers on the only GPU that Level Zero shows, and checks them.
#include <cstdio>
#include <vector>
#include <sycl/sycl.hpp>

int main() try {
  std::vector<sycl::device> gpus;
  for (const auto &gpu : sycl::device::get_devices(sycl::info::device_type::gpu))
    if (gpu.get_backend() == sycl::backend::ext_oneapi_level_zero) gpus.push_back(gpu);
  if (gpus.size() != 1) return std::printf("error: the job sees %zu GPUs, and was given 1\n", gpus.size()), 1;
  sycl::queue queue(gpus[0], sycl::property::queue::in_order());
  int here[64], *there = sycl::malloc_device<int>(64, queue);
  for (int at = 0; at < 64; at++) here[at] = at;
  queue.memcpy(there, here, sizeof here);
  queue.parallel_for(sycl::range<1>(64), [=](sycl::id<1> at) { there[at[0]] += 1; });
  queue.memcpy(here, there, sizeof here).wait_and_throw();
  for (int at = 0; at < 64; at++)
    if (here[at] != at + 1) return std::printf("error: the kernel gave a wrong result\n"), 1;
  std::printf("the kernel gave the right result\n");
} catch (const sycl::exception &error) {
  std::printf("error: %s\n", error.what());
  return 1;
}
