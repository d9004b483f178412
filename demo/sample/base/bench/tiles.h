#pragma once

/* The shared memory that a block of the transpose uses, in KiB. */
#define TILE_KIB 16
