/* Prints the times of the kernels on the simulated GPU, as Google Benchmark would. They are modelled, not measured. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tiles.h"

static void print(const char *name, double microseconds, const char *end) {
    double jitter = 1 + (rand() % 100 - 50) / 10000.0;
    printf("{\"name\": \"%s\", \"run_type\": \"iteration\", \"real_time\": %f, \"time_unit\": \"us\"}%s\n", name,
           microseconds * jitter, end);
}

int main(void) {
    const char *arch = getenv("WEFT_ARCH");
    int is_turing = !strcmp(arch, "sm_75"), is_hopper = !strcmp(arch, "sm_90");
    int shared_kib = is_turing ? 64 : is_hopper ? 228 : 164;
    double pass = is_turing ? 420 : is_hopper ? 45 : 85;

    /* A multiprocessor needs four blocks to hide the latency of its loads, and each block needs its tile. */
    int blocks = shared_kib / TILE_KIB < 4 ? shared_kib / TILE_KIB : 4;
    srand(getpid());
    puts("{\"benchmarks\": [");
    print("axpy/16M", 1.5 * pass, ",");
    print("transpose/4096", pass * (0.8 + 0.8 / blocks), "]}");
}
