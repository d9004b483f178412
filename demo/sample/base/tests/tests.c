/* Runs the tests, and writes a JUnit report to the file named by the first argument. */
#include <time.h>

#include "gpu.h"
#include "kernels.cu"
#include "occupancy.h"
#include "tuning.h"

enum { N = 1024 };

/* Each test returns what went wrong, or nothing. */
static const char *test_axpy(void) {
    float x[N], y[N];
    for (int i = 0; i < N; i++) x[i] = i, y[i] = 1;
    LAUNCH(axpy, N - 1, N - 1, 2, x, y);
    return y[10] == 21 && y[N - 1] == 1 ? NULL : "y is not 2x + 1";
}

static const char *test_int8_dot(void) {
    int a[N], b[N], sum = 0;
    for (int i = 0; i < N; i++) a[i] = 0x010203ff, b[i] = 0x02020202;
    LAUNCH(int8_dot, N, N, a, b, &sum);
    return sum == 10 * N ? NULL : "the dot product is wrong";
}

static const char *test_row_sums(void) {
    int rows[N], sums[N / 32] = {0};
    for (int i = 0; i < N; i++) rows[i] = 1;
    LAUNCH(row_sums, N, rows, sums);
    return sums[0] == 32 ? NULL : "the first row does not add up to 32";
}

static const char *test_cooperative(void) {
    return RESIDENT_THREADS <= MAX_RESIDENT_THREADS ? NULL : "too many blocks in cooperative launch";
}

static const char *test_overlap(void) {
    return copy_is_late() ? "the kernel started before its input had arrived" : NULL;
}

static const struct {
    const char *suite, *name, *(*run)(void);
} TESTS[] = {
    {"blas", "axpy", test_axpy},
    {"blas", "int8_dot", test_int8_dot},
    {"reduce", "row_sums", test_row_sums},
    {"launch", "cooperative", test_cooperative},
    {"stream", "overlap", test_overlap},
};

int main(int argc, char **argv) {
    FILE *report = argc == 2 ? fopen(argv[1], "w") : NULL;
    if (!report) return fputs("usage: tests REPORT\n", stderr), 2;
    printf("Running on a simulated GPU, with warps of %d\n", warpSize);
    fputs("<testsuite name=\"kernels\">\n", report);
    int failed = 0;
    for (size_t i = 0; i < sizeof TESTS / sizeof *TESTS; i++) {
        clock_t start = clock();
        const char *failure = TESTS[i].run();
        double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
        printf("%s\033[0m %s.%s %s\n", failure ? "\033[31mFAIL" : "\033[32m  ok", TESTS[i].suite, TESTS[i].name,
               failure ? failure : "");
        fprintf(report, "<testcase classname=\"%s\" name=\"%s\" time=\"%f\">", TESTS[i].suite, TESTS[i].name, seconds);
        if (failure) fprintf(report, "<failure message=\"%s\"/>", failure), failed = 1;
        fputs("</testcase>\n", report);
    }
    fputs("</testsuite>\n", report);
    return fclose(report) ? 2 : failed;
}
