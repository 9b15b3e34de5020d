#include "cells.h"

void plan_transfer(struct transfer *transfer, const struct picture *picture, const int64_t *begins,
                   const int64_t *ends, const int64_t *origin, const int64_t *extents) {
  struct run *run = NULL;
  int32_t listed = 0;
  transfer->count = 0;
  for (int64_t z = begins[0]; z < ends[0]; z++) {
    for (int64_t y = begins[1]; y < ends[1]; y++) {
      int64_t row = ((z - origin[0]) * extents[1] + y - origin[1]) * extents[2] - origin[2];
      int64_t offset =
          z * picture->steps[0] + y * picture->steps[1] + begins[2] * picture->steps[2];
      for (int64_t x = begins[2]; x < ends[2]; x++, offset += picture->steps[2]) {
        if (run == NULL || run->count == LANES || offset != run->offset + run->count) {
          *(run = &transfer->runs[transfer->count++]) = (struct run){offset, listed, 0};
        }
        run->count++;
        transfer->cells[listed++] = (int16_t)(row + x);
      }
    }
  }
}

/* Finds the planes of the lanes. Lanes past the last plane repeat it. */
INLINE void find_planes(const struct picture *picture, int64_t first, float *planes[LANES]) {
  int64_t sample = first / picture->channels, channel = first % picture->channels;
  int64_t others = picture->samples * picture->channels - first - 1;
  for (int lane = 0; lane < LANES; lane++) {
    planes[lane] = picture->data + sample * picture->sample_step + channel * picture->channel_step;
    if (lane < others && ++channel == picture->channels) channel = 0, sample++;
  }
}

void read_cells(floats *cells, const struct transfer *transfer, const struct picture *picture,
                int64_t plane) {
  float *planes[LANES];
  find_planes(picture, plane, planes);
  for (const struct run *run = transfer->runs; run < transfer->runs + transfer->count; run++) {
    const int16_t *to = transfer->cells + run->first;
    int64_t offset = run->offset, count = run->count;
    floats square[LANES];
    if (count == LANES) {
      UNROLLED for (int lane = 0; lane < LANES; lane++) square[lane] = load(planes[lane] + offset);
      transpose(square);
      UNROLLED for (int i = 0; i < LANES; i++) cells[to[i]] = square[i];
    } else if (count == 1) {
      UNROLLED for (int lane = 0; lane < LANES; lane++) cells[*to][lane] = planes[lane][offset];
    } else {
      UNROLLED for (int i = 0; i < LANES; i++) square[i] = load_some(planes[i] + offset, count);
      transpose(square);
      UNROLLED for (int i = 0; i < LANES; i++) {
        if (i < count) cells[to[i]] = square[i];
      }
    }
  }
}

/* A lane that repeats a plane may hold anything, so the lanes are written last first. */
void write_cells(const floats *cells, const struct transfer *transfer,
                 const struct picture *picture, int64_t plane) {
  float *planes[LANES];
  find_planes(picture, plane, planes);
  for (const struct run *run = transfer->runs; run < transfer->runs + transfer->count; run++) {
    const int16_t *from = transfer->cells + run->first;
    int64_t offset = run->offset, count = run->count;
    floats square[LANES];
    if (count == LANES) {
      UNROLLED for (int i = 0; i < LANES; i++) square[i] = cells[from[i]];
      transpose(square);
      UNROLLED for (int lane = LANES - 1; lane >= 0; lane--) {
        store(planes[lane] + offset, square[lane]);
      }
    } else if (count == 1) {
      for (int lane = LANES - 1; lane >= 0; lane--) planes[lane][offset] = cells[*from][lane];
    } else {
      floats lines[LANES]; /* Indexing `square` by a variable would keep it out of registers. */
      UNROLLED for (int i = 0; i < LANES; i++) square[i] = cells[from[i < count ? i : 0]];
      transpose(square);
      UNROLLED for (int lane = 0; lane < LANES; lane++) lines[lane] = square[lane];
      for (int lane = LANES - 1; lane >= 0; lane--) {
        store_some(planes[lane] + offset, lines[lane], count);
      }
    }
  }
}

int64_t list_cells(int32_t *offsets, const int64_t *counts, const int64_t *steps,
                   const int64_t *extents) {
  int32_t *next = offsets;
  for (int64_t z = 0; z < counts[0]; z++) {
    for (int64_t y = 0; y < counts[1]; y++) {
      int64_t row = (z * steps[0] * extents[1] + y * steps[1]) * extents[2];
      for (int64_t x = 0; x < counts[2]; x++) *next++ = (int32_t)(row + x * steps[2]) * LANES;
    }
  }
  memset(next, 0, SPARE_CELLS * sizeof *next);
  return next - offsets;
}
