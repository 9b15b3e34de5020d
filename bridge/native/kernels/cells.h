/* Moves a part of a picture to and from cells. A plane is one channel of one sample, and a cell is
 * a vector that has the same element of LANES planes. */
#ifndef NDBRIDGE_CELLS_H
#define NDBRIDGE_CELLS_H

#include "sliding.h"

enum { MAX_CELLS = 3072, SPARE_CELLS = 9 };

/* Which elements of a plane go with which cells. */
struct transfer {
  int64_t count;
  struct run {
    int64_t offset;
    int32_t first, count; /* Its elements are adjacent in the picture, and in the list of cells. */
  } runs[MAX_CELLS];
  int16_t cells[MAX_CELLS];
};

/* Takes in the elements from `begins` up to `ends`. The cells are a grid of `extents`, whose first
 * is for the element at `origin`. */
void plan_transfer(struct transfer *transfer, const struct picture *picture, const int64_t *begins,
                   const int64_t *ends, const int64_t *origin, const int64_t *extents);

/* Both work on the planes from `plane` on. Lanes past the last plane repeat it, or are dropped. */
void read_cells(floats *cells, const struct transfer *transfer, const struct picture *picture,
                int64_t plane);
void write_cells(const floats *cells, const struct transfer *transfer,
                 const struct picture *picture, int64_t plane);

/* Lists where some cells of a grid are, in floats, and returns their number. SPARE_CELLS more
 * repeat the first, for loops that go past the end. */
int64_t list_cells(int32_t *offsets, const int64_t *counts, const int64_t *steps,
                   const int64_t *extents);

#endif
