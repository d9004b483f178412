#pragma once

#define BLOCK_THREADS 128
