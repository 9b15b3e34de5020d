/* Copies tiles and arrays, between any layouts and dtypes. */
#ifndef __clang__ /* The compiler vectorises these loops. At -O2, GCC leaves those with a tail. */
#pragma GCC optimize("vect-cost-model=dynamic")
#endif

#include "tiles.h"

enum { SHORT_ROW_BYTES = 32, SHORT_LINE = 16 };

#define EACH_OF(count, statement) \
  for (int64_t i = 0; i < (count); i++) statement

/* Knowing a step lets the compiler shuffle whole vectors. */
#define KNOWN_STEP(step) \
  case step: EACH_OF(count, to[i] = from[i * step]); return;

#define LINE_MOVER(name, type)                                                                    \
  static void name(void *restrict target, int64_t to_step, const void *restrict source,           \
                   int64_t from_step, int64_t count) {                                            \
    type *to = target;                                                                            \
    const type *from = source;                                                                    \
    if (to_step == 1) {                                                                           \
      switch (from_step) {                                                                        \
        case 1: memcpy(to, from, count * sizeof *to); return;                                     \
        KNOWN_STEP(-1) KNOWN_STEP(0) KNOWN_STEP(2) KNOWN_STEP(3) KNOWN_STEP(4)                    \
      }                                                                                           \
    }                                                                                             \
    _Pragma("GCC unroll 4") EACH_OF(count, to[i * to_step] = from[i * from_step]);                \
  }

LINE_MOVER(move_line_1, uint8_t)
LINE_MOVER(move_line_2, uint16_t)
LINE_MOVER(move_line_4, uint32_t)
LINE_MOVER(move_line_8, uint64_t)

/* Copies rows of `part` to twice `part` bytes, each as two parts that may overlap. */
INLINE void move_short_rows(struct tile to, struct tile from, int bytes, int part) {
  int64_t rest = to.columns * bytes - part;
  for (int64_t row = 0; row < to.rows; row++) {
    char *target = to.data + row * to.row_step * bytes;
    const char *source = from.data + row * from.row_step * bytes;
    memcpy(target, source, part);
    memcpy(target + rest, source + rest, part);
  }
}

/* The last square along each side overlaps the one before it. */
static void move_transposed(struct tile to, struct tile from) {
  for (int64_t left = 0; left < to.columns; left += LANES) {
    for (int64_t top = 0; top < to.rows; top += LANES) {
      int64_t row = least(top, to.rows - LANES), column = least(left, to.columns - LANES);
      const float *source = (float *)from.data + row + column * from.column_step;
      float *target = (float *)to.data + row * to.row_step + column;
      floats square[LANES];
      UNROLLED EACH_OF(LANES, square[i] = load(source + i * from.column_step));
      transpose(square);
      UNROLLED EACH_OF(LANES, store(target + i * to.row_step, square[i]));
    }
  }
}

static bool is_one_line(const struct tile *tile) {
  return tile->row_step == tile->columns * tile->column_step;
}

static void move_same_type(struct tile to, struct tile from) {
  int bytes = bytes_of(to.type);
  if (is_one_line(&to) && is_one_line(&from)) to.columns *= to.rows, to.rows = 1;
  int64_t row_bytes = to.columns * bytes;
  if (to.column_step == 1 && from.column_step == 1 && row_bytes <= SHORT_ROW_BYTES) {
    row_bytes >= 16  ? move_short_rows(to, from, bytes, 16)
    : row_bytes >= 8 ? move_short_rows(to, from, bytes, 8)
    : row_bytes >= 4 ? move_short_rows(to, from, bytes, 4)
    : row_bytes >= 2 ? move_short_rows(to, from, bytes, 2)
                     : move_short_rows(to, from, bytes, 1);
    return;
  }
  if (bytes == 4 && to.column_step == 1 && from.row_step == 1 && from.column_step != 0 &&
      least(to.rows, to.columns) >= LANES) {
    move_transposed(to, from);
    return;
  }
  if (to.columns < least(to.rows, SHORT_LINE)) to = turned(to), from = turned(from);
  for (int64_t row = 0; row < to.rows; row++) {
    (bytes == 1 ? move_line_1 : bytes == 2 ? move_line_2 : bytes == 4 ? move_line_4 : move_line_8)(
        to.data + row * to.row_step * bytes, to.column_step,
        from.data + row * from.row_step * bytes, from.column_step, to.columns);
  }
}

union single {
  float value;
  uint32_t bits;
};

INLINE uint32_t either(bool is_first, uint32_t first, uint32_t second) {
  return second ^ ((first ^ second) & -(uint32_t)is_first);
}

/* A float16's exponent is 112 less than a float's. Its subnormals count steps of 2^-24. */
INLINE float from_half(uint32_t half) {
  int32_t size = half & 0x7fff;
  union single small = {size * 0x1p-24f};
  uint32_t large = (size << 13) + either(size >= 0x7c00, 224u << 23, 112 << 23);
  return (union single){.bits = either(size < 0x400, small.bits, large) | half >> 15 << 31}.value;
}

/* Rounds to the nearest, and a tie to the even one. The floats after 0.5 are 2^-24 apart. */
INLINE uint32_t to_half(float value) {
  int32_t bits = (union single){value}.bits, size = bits & INT32_MAX;
  union single small = {__builtin_fabsf(value) + 0.5f};
  int32_t large = (size - (112 << 23) + 0xfff + (size >> 13 & 1)) >> 13;
  uint32_t half = either(size < 113 << 23, small.bits & 0xffff, large < 0x7c00 ? large : 0x7c00);
  return half | either(size > 0x7f800000, 0x200, 0) | (bits >> 16 & 0x8000);
}

typedef void converter(void *restrict to, const void *restrict from, int64_t count);

#define CONVERTER(name, to_type, from_type, value)                                \
  static void name(void *restrict to, const void *restrict from, int64_t count) { \
    for (int64_t i = 0; i < count; i++) {                                         \
      from_type x = ((const from_type *)from)[i];                                 \
      ((to_type *)to)[i] = value;                                                 \
    }                                                                             \
  }

/* Each type, in C, with its way to and from a float. As in NumPy, bytes wrap around. */
#define CONVERSIONS(X)                               \
  X(FLOAT64, double, x, x)                           \
  X(INT32, int32_t, x, x)                            \
  X(INT64, int64_t, x, x)                            \
  X(UINT8, uint8_t, x, (int32_t)x)                   \
  X(INT8, int8_t, x, (int32_t)x)                     \
  X(BOOL, uint8_t, (int32_t)(x < 1 ? x : 1), x != 0) \
  X(FLOAT16, uint16_t, from_half(x), to_half(x))

#define DEFINE_BOTH(kind, type, to_float, from_float) \
  CONVERTER(read_##kind, float, type, to_float) CONVERTER(write_##kind, type, float, from_float)
#define LIST_BOTH(kind, ...) [FLOAT32][kind] = read_##kind, [kind][FLOAT32] = write_##kind,

CONVERSIONS(DEFINE_BOTH)
CONVERTER(truncate_doubles, int64_t, double, x)
CONVERTER(lengthen_ints, int64_t, int32_t, x)

static converter *const CONVERTERS[ANY][ANY] = {
    CONVERSIONS(LIST_BOTH)[INT64][FLOAT64] = truncate_doubles, [INT64][INT32] = lengthen_ints};

bool converts(int to, int from) { return to == from || CONVERTERS[to][from] != NULL; }

void move_tile(const struct tile *to, const struct tile *from, float *spare) {
  if (to->type == from->type) {
    move_same_type(*to, *from);
    return;
  }
  int64_t count = to->rows * to->columns;
  struct tile source = *from, target = *to;
  if (!is_dense(from)) {
    source = dense_tile(spare, from->type, to->rows, to->columns);
    move_same_type(source, *from);
  }
  if (!is_dense(to)) target = dense_tile(spare + 2 * count, to->type, to->rows, to->columns);
  CONVERTERS[to->type][from->type](target.data, source.data, count);
  if (!is_dense(to)) move_same_type(*to, target);
}

const float *as_floats(const struct tile *tile, float *buffer, float *spare) {
  int64_t rows = tile->rows, columns = tile->columns;
  if (tile->type == FLOAT32 && is_dense(tile)) return (float *)tile->data;
  if (tile->column_step != 0 || columns == 1) {
    struct tile dense = dense_tile(buffer, FLOAT32, rows, columns);
    move_tile(&dense, tile, spare);
    return buffer;
  }
  /* Each row repeats one value, which is converted once. The next row mends what spills over. */
  if (tile->row_step == 0) columns *= rows, rows = 1;
  struct tile firsts = {tile->data, tile->type, 1, rows, 0, rows == 1 ? 1 : tile->row_step};
  const float *values = as_floats(&firsts, spare, spare + rounded_up(rows, 2));
  for (int64_t row = 0; row < rows; row++) {
    floats value = splat(values[row]);
    for (int64_t at = 0; at < columns; at += LANES) store(buffer + row * columns + at, value);
  }
  return buffer;
}

KERNEL(copy, ARRAY(source, ANY | STRIDED), ARRAY(target, ANY | STRIDED | WRITTEN));

static void copy_part(const void *context, int64_t number, int64_t end, float *scratch) {
  for (struct tile tiles[MAX_OPERANDS]; number < end; number++) {
    find_tiles(context, number, tiles);
    move_tile(&tiles[0], &tiles[1], scratch);
  }
}

/* Does `target[...] = source`. */
static const char *copy(const struct copy *call, struct workspace *work) {
  const struct array *source = &call->source, *target = &call->target;
  if (!broadcasts_to(source, target) || !converts(target->type, source->type)) return DECLINED;
  if (target->size == 0) return NULL;
  if (target->data == source->data || interferes(target, source)) return DECLINED;
  struct tiling tiling;
  tiling.arrays[0] = target, tiling.arrays[1] = source;
  plan_tiles(&tiling, 2, 2 * TILE);
  int64_t bytes = tiling.rows * tiling.columns * (bytes_of(target->type) + bytes_of(source->type));
  parallel(work, tiling.count, divided_up(bytes, sizeof(float)), copy_part, &tiling);
  return NULL;
}
