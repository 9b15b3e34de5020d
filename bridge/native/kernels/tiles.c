/* Orders the axes of arrays, and cuts them into tiles. */
#include "tiles.h"

enum {
  LONG_ROW = 256,       /* Such a row is worth a tile of its own, which needs no copy. */
  SMALL_TILE = 64,      /* Finding a smaller one takes longer than its work. */
  TRANSPOSED_ROWS = 32, /* They make use of whole lines of the cache. */
};

static int64_t distance(int64_t stride) { return stride < 0 ? -stride : stride; }

void insert_axis(struct walk *walk, struct axis axis) {
  if (axis.size == 1) return;
  int at = walk->rank++;
  for (; at > 0 && distance(walk->axes[at - 1].strides[0]) > distance(axis.strides[0]); at--) {
    walk->axes[at] = walk->axes[at - 1];
  }
  walk->axes[at] = axis;
}

static bool continues(const struct axis *outer, const struct axis *inner, int operands) {
  for (int i = 0; i < operands; i++) {
    if (outer->strides[i] != inner->strides[i] * inner->size) return false;
  }
  return true;
}

void merge_axes(struct walk *walk) {
  int rank = least(walk->rank, 1);
  for (int at = 1; at < walk->rank; at++) {
    if (continues(&walk->axes[at], &walk->axes[rank - 1], walk->operands)) {
      walk->axes[rank - 1].size *= walk->axes[at].size;
    } else {
      walk->axes[rank++] = walk->axes[at];
    }
  }
  while (rank < 2) walk->axes[rank++] = (struct axis){1};
  walk->rank = rank;
}

static void exchange_axes(struct walk *walk, int one, int other) {
  struct axis first = walk->axes[one];
  walk->axes[one] = walk->axes[other];
  walk->axes[other] = first;
}

void prefer_long_axis(struct walk *walk, int at) {
  int longest = at;
  for (int other = at + 1; other < walk->rank; other++) {
    if (walk->axes[other].size > walk->axes[longest].size) longest = other;
  }
  exchange_axes(walk, at, longest);
}

int64_t positions_from(const struct walk *walk, int first) {
  int64_t count = 1;
  for (int at = first; at < walk->rank; at++) count *= walk->axes[at].size;
  return count;
}

/* Takes the last digit, in base `size`, off a number. Division is slow, and seldom needed. */
static int64_t take_digit(int64_t *number, int64_t size) {
  int64_t whole = *number;
  *number = whole < size ? 0 : size == 1 ? whole : whole / size;
  return whole - *number * size;
}

void locate(const struct walk *walk, int first, int64_t position, int64_t offsets[MAX_OPERANDS]) {
  for (int i = 0; i < MAX_OPERANDS; i++) offsets[i] = 0;
  for (const struct axis *axis = &walk->axes[first]; position > 0; axis++) {
    int64_t index = take_digit(&position, axis->size);
    for (int i = 0; i < walk->operands; i++) offsets[i] += index * axis->strides[i];
  }
}

/* Returns an axis along which some array lies closer together than along the columns, or 0. */
static int transposed_axis(const struct walk *walk) {
  for (int i = 1; i < walk->operands; i++) {
    int closest = 0;
    for (int at = 1; at < walk->rank; at++) {
      int64_t step = distance(walk->axes[at].strides[i]);
      if (step > 0 && step < distance(walk->axes[closest].strides[i])) closest = at;
    }
    if (closest > 0) return closest;
  }
  return 0;
}

void plan_tiles(struct tiling *tiling, int operands, int64_t room) {
  struct walk *walk = &tiling->walk;
  const struct array *first = tiling->arrays[0];
  walk->operands = operands, walk->rank = 0;
  for (int back = 1; back <= first->rank; back++) {
    struct axis axis = {first->shape[first->rank - back]};
    for (int i = 0; i < operands; i++) {
      const struct array *array = tiling->arrays[i];
      int at = array->rank - back;
      if (at >= 0 && array->shape[at] > 1) axis.strides[i] = array->strides[at];
    }
    insert_axis(walk, axis);
  }
  merge_axes(walk);
  int transposed = transposed_axis(walk);
  if (transposed > 0) exchange_axes(walk, 1, transposed);
  if (walk->axes[0].size * walk->axes[1].size < SMALL_TILE) prefer_long_axis(walk, 1);
  int64_t width = walk->axes[0].size, height = walk->axes[1].size;
  tiling->rows = height, tiling->columns = width, tiling->across = tiling->down = 1;
  if (width * height > room) {
    tiling->columns = least(width, transposed ? room / least(height, TRANSPOSED_ROWS) : room);
    tiling->rows = !transposed && width >= LONG_ROW ? 1 : least(height, room / tiling->columns);
    tiling->across = divided_up(width, tiling->columns);
    tiling->down = divided_up(height, tiling->rows);
  }
  tiling->count = tiling->across * tiling->down * positions_from(walk, 2);
}

void find_tiles(const struct tiling *tiling, int64_t number, struct tile tiles[MAX_OPERANDS]) {
  const struct axis *across = &tiling->walk.axes[0], *down = across + 1;
  int64_t column = take_digit(&number, tiling->across) * tiling->columns;
  int64_t row = take_digit(&number, tiling->down) * tiling->rows, offsets[MAX_OPERANDS];
  locate(&tiling->walk, 2, number, offsets);
  for (int i = 0; i < tiling->walk.operands; i++) {
    int64_t row_step = down->strides[i], column_step = across->strides[i];
    tiles[i] = tile_of(tiling->arrays[i], offsets[i] + row * row_step + column * column_step,
                       least(tiling->rows, down->size - row),
                       least(tiling->columns, across->size - column), row_step, column_step);
  }
}

bool broadcasts_to(const struct array *array, const struct array *target) {
  if (array->rank > target->rank) return false;
  for (int back = 1; back <= array->rank; back++) {
    int64_t size = array->shape[array->rank - back];
    if (size != 1 && size != target->shape[target->rank - back]) return false;
  }
  return true;
}

/* Returns the address of an array's lowest byte, or that after its highest. */
static intptr_t end_of(const struct array *array, bool is_high) {
  int64_t offset = is_high;
  for (int axis = 0; axis < array->rank; axis++) {
    int64_t reach = (array->shape[axis] - 1) * array->strides[axis];
    if ((reach > 0) == is_high) offset += reach;
  }
  return (intptr_t)array->data + offset * bytes_of(array->type);
}

static bool is_same_view(const struct array *a, const struct array *b) {
  return a->data == b->data && a->type == b->type && a->rank == b->rank &&
         memcmp(a->shape, b->shape, a->rank * sizeof *a->shape) == 0 &&
         memcmp(a->strides, b->strides, a->rank * sizeof *a->strides) == 0;
}

/* Tells whether two positions may share an element, as a borrowed array's strides can have it. */
static bool may_overlap_itself(const struct array *array) {
  struct walk walk;
  walk.operands = 1, walk.rank = 0;
  for (int axis = array->rank - 1; axis >= 0; axis--) {
    insert_axis(&walk, (struct axis){array->shape[axis], {array->strides[axis]}});
  }
  int64_t reach = 0;
  for (const struct axis *axis = walk.axes; axis < walk.axes + walk.rank; axis++) {
    if (distance(axis->strides[0]) <= reach) return true;
    reach += (axis->size - 1) * distance(axis->strides[0]);
  }
  return false;
}

bool interferes(const struct array *target, const struct array *source) {
  if (may_overlap_itself(target)) return true;
  if (is_same_view(target, source)) return false;
  return end_of(target, false) < end_of(source, true) &&
         end_of(source, false) < end_of(target, true);
}
