#pragma once

/* The threads that a cooperative launch keeps on each multiprocessor. */
#define RESIDENT_THREADS 2048
