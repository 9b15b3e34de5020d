/* Goes through arrays of any layout and dtype in tiles: rectangles that fit the first cache.
 *
 * A tile that is not dense float32 is copied to a buffer, so that the code which computes has one
 * simple form. No function here keeps or allocates memory. */
#ifndef NDBRIDGE_TILES_H
#define NDBRIDGE_TILES_H

#include "kernel.h"

enum { MAX_OPERANDS = 4, TILE = 2048 };

/* The axes of several arrays of one shape, the first array's innermost axis first. */
struct walk {
  int operands, rank;
  struct axis {
    int64_t size, strides[MAX_OPERANDS];
  } axes[MAX_RANK];
};

/* A walk starts with a rank of 0, and gets its axes from the last to the first. Merging then joins
 * those that continue each other in every array, and pads the walk to two axes. */
void insert_axis(struct walk *walk, struct axis axis);
void merge_axes(struct walk *walk);

/* Exchanges axis `at` for the longest of those after it. */
void prefer_long_axis(struct walk *walk, int at);

/* Returns how many positions the axes from `first` on have. */
int64_t positions_from(const struct walk *walk, int first);

/* Finds where one of those positions is in each array. */
void locate(const struct walk *walk, int first, int64_t position, int64_t offsets[MAX_OPERANDS]);

struct tile {
  char *data;
  int type;
  int64_t rows, columns, row_step, column_step; /* Steps count elements. */
};

INLINE struct tile dense_tile(const void *data, int type, int64_t rows, int64_t columns) {
  return (struct tile){(char *)data, type, rows, columns, columns, 1};
}

INLINE struct tile turned(struct tile tile) {
  return (struct tile){tile.data, tile.type,        tile.columns,
                       tile.rows, tile.column_step, tile.row_step};
}

INLINE bool is_dense(const struct tile *tile) {
  return (tile->column_step == 1 || tile->columns == 1) &&
         (tile->row_step == tile->columns || tile->rows == 1);
}

/* Returns the tile of an array that starts `offset` elements in. */
INLINE struct tile tile_of(const struct array *array, int64_t offset, int64_t rows, int64_t columns,
                           int64_t row_step, int64_t column_step) {
  char *data = (char *)array->data + offset * bytes_of(array->type);
  return (struct tile){data, array->type, rows, columns, row_step, column_step};
}

/* The tiles of arrays that broadcast to the shape of the first. Axis 0 gives their columns. */
struct tiling {
  const struct array *arrays[MAX_OPERANDS];
  int64_t rows, columns, across, down, count;
  struct walk walk;
};

/* Plans tiles of at most `room` elements, for `operands` arrays that are set and not empty. */
void plan_tiles(struct tiling *tiling, int operands, int64_t room);

/* Finds tile `number` of each array. Along any one axis, the numbers rise with the positions. */
void find_tiles(const struct tiling *tiling, int64_t number, struct tile tiles[MAX_OPERANDS]);

bool broadcasts_to(const struct array *array, const struct array *target);

/* Tells whether writing `target` could change an element of `source` that is yet to be read. */
bool interferes(const struct array *target, const struct array *source);

/* Tells whether `move_tile` takes these types. Each goes with itself, and with FLOAT32. */
bool converts(int to, int from);

/* Copies a tile to one of the same size. Between types, `spare` needs four floats an element. */
void move_tile(const struct tile *to, const struct tile *from, float *spare);

/* Returns a tile's elements as dense floats: its own memory, or `buffer`. That needs a float for
 * each element and a vector more, and `spare` is as for `move_tile`. */
const float *as_floats(const struct tile *tile, float *buffer, float *spare);

#endif
