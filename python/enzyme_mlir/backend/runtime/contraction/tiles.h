/* A contraction in tiles of registers, for the type `Real`. `plan.h` makes it a matrix product.

       for each block of columns, and of depth:
           pack that block of the right factor into lines              it stays in the second-level cache
           for each six rows:                                          they stay in the first
               for each line:  multiply a tile, and add it to the result

   The left factor is read where it lies, unless its depth is strided. Tiles are added one after another, so cells of the
   result may coincide, as they do in the adjoint of a convolution. The result must not overlap a factor. */

#include "plan.h"

/* The compiler supplies these for its target. */
extern const int64_t register_bytes SYMBOL(register_bytes);
extern const bool has_threads SYMBOL(has_threads);

/* LLVM splits a line into as many registers as it needs. */
typedef Real Line [[gnu::vector_size(64), gnu::aligned(sizeof(Real))]];
typedef Real Quad [[gnu::vector_size(4 * sizeof(Real)), gnu::aligned(sizeof(Real))]];

enum {
  LANES = sizeof(Line) / sizeof(Real),
  TILE_ROWS = 6,
  MOST_TILE_LINES = 4,       // Six rows of four lines take 24 of the 32 registers that hold a line each.
  SLAB_ROWS = 2 * TILE_ROWS, // A whole number of quads.
  BLOCK_DEPTH = 288,
  BLOCK_LINES = 4096, // 256 KiB
  BLOCK_COLUMNS = 1024,
};
static constexpr int64_t LEAST_MULTIPLICATIONS = 1 << 20; // For a share to repay waking a thread.

/* The offsets of some values of an index, and for each four of them whether they are adjacent. */
typedef struct {
  int64_t at[BLOCK_COLUMNS];
  bool is_run[BLOCK_COLUMNS / 4];
} Offsets;

typedef struct {
  Line right[BLOCK_LINES];
  Real left[BLOCK_DEPTH * SLAB_ROWS];
  int64_t packed_depth[BLOCK_DEPTH];
  Offsets left_rows, left_depth, right_columns, right_depth, result_rows, result_columns;
  bool is_line_a_run[BLOCK_COLUMNS / LANES]; // In the result.
} Workspace;

static int64_t divide_up(int64_t number, int64_t divisor) { return (number + divisor - 1) / divisor; }

/* The last offset is repeated up to a multiple of `unit`, so that a short tile reads only cells that exist. */
[[gnu::noinline]] static void list(Offsets *offsets, const Index *index, int operand, int64_t first, int64_t count,
                                   int64_t unit) {
  int64_t *at = offsets->at, padded = divide_up(count, unit) * unit;
  list_offsets(at, index, operand, first, count);
  for (int64_t n = count; n < padded; n++) at[n] = at[count - 1];
  for (int64_t n = 0; n < padded; n += 4)
    offsets->is_run[n / 4] = at[n + 1] == at[n] + 1 && at[n + 2] == at[n] + 2 && at[n + 3] == at[n] + 3;
}

/* Whether `count` offsets from the `first` are adjacent. Both are multiples of four. */
static bool are_adjacent(const Offsets *offsets, int64_t first, int64_t count) {
  for (int64_t n = 0; n < count; n += 4)
    if (!offsets->is_run[(first + n) / 4] || offsets->at[first + n] != offsets->at[first] + n) return false;
  return true;
}

/* Packing */

[[gnu::always_inline]] static inline void transpose(Real *target, int64_t pitch, const Real *source,
                                                    const int64_t *across) {
  Quad in[4];
  for (int n = 0; n < 4; n++) in[n] = *(const Quad *)(source + across[n]);
  Quad even[2], odd[2];
  for (int n = 0; n < 2; n++) {
    even[n] = __builtin_shufflevector(in[2 * n], in[2 * n + 1], 0, 4, 2, 6);
    odd[n] = __builtin_shufflevector(in[2 * n], in[2 * n + 1], 1, 5, 3, 7);
  }
  *(Quad *)target = __builtin_shufflevector(even[0], even[1], 0, 1, 4, 5);
  *(Quad *)(target + pitch) = __builtin_shufflevector(odd[0], odd[1], 0, 1, 4, 5);
  *(Quad *)(target + 2 * pitch) = __builtin_shufflevector(even[0], even[1], 2, 3, 6, 7);
  *(Quad *)(target + 3 * pitch) = __builtin_shufflevector(odd[0], odd[1], 2, 3, 6, 7);
}

/* For each step of the depth, put side by side the `width` cells of a factor that start at `first` of `across`. */
[[gnu::always_inline]] static inline void pack(Real *restrict target, int width, const Real *source,
                                               const Offsets *across, int64_t first, const Offsets *depth,
                                               int64_t steps) {
  if (are_adjacent(across, first, width)) {
    source += across->at[first];
    for (int64_t step = 0; step < steps; step++) {
      __builtin_prefetch(source + depth->at[step] + 2 * width - 1, 0, 2);
      __builtin_memcpy(target + step * width, source + depth->at[step], width * sizeof(Real));
    }
    return;
  }
  for (int64_t lane = first; lane < first + width; lane += 4, target += 4) {
    const int64_t *at = &across->at[lane];
    if (across->is_run[lane / 4]) {
      for (int64_t step = 0; step < steps; step++)
        *(Quad *)(target + step * width) = *(const Quad *)(source + *at + depth->at[step]);
      continue;
    }
    for (int64_t step = 0; step < steps;) {
      const Real *cells = source + depth->at[step];
      if (step % 4 == 0 && depth->is_run[step / 4]) {
        transpose(target + step * width, width, cells, at);
        step += 4;
      } else {
        *(Quad *)(target + step++ * width) = (Quad){cells[at[0]], cells[at[1]], cells[at[2]], cells[at[3]]};
      }
    }
  }
}

/* Tiles */

/* Some rows, a block's columns and a block's depth. */
typedef struct {
  const Real *left[TILE_ROWS];
  const int64_t *depth; // The offsets in `left`.
  Real *result[TILE_ROWS];
  int64_t rows, columns, steps;
  bool overwrites;
} Strip;

/* Add a tile to cells of the result that are not whole lines. */
[[gnu::noinline]] static void scatter(const Line (*tile)[MOST_TILE_LINES], const Strip *strip, const Offsets *columns,
                                      int64_t first, int64_t count) {
  for (int64_t lane = 0; lane < count; lane += 4) {
    const int64_t *at = &columns->at[first + lane];
    if (columns->is_run[(first + lane) / 4]) {
      for (int64_t row = 0; row < strip->rows; row++) {
        Quad *cells = (Quad *)(strip->result[row] + *at), term = ((const Quad *)tile[row])[lane / 4];
        *cells = strip->overwrites ? term : *cells + term;
      }
      continue;
    }
    for (int64_t n = 0; n < min(count - lane, 4l); n++) {
      for (int64_t row = 0; row < strip->rows; row++) {
        Real *cell = strip->result[row] + at[n], term = ((const Real *)tile[row])[lane + n];
        *cell = strip->overwrites ? term : *cell + term;
      }
    }
  }
}

/* `rows` and `lines` are constants, so the totals live in registers. */
[[gnu::always_inline]] static inline void multiply_tile(const Strip *strip, const Workspace *work, int64_t first_line,
                                                        int rows, int lines) {
  const int64_t steps = strip->steps, first = first_line * LANES, *columns = &work->result_columns.at[first];
  const Line *right = &work->right[first_line * steps];
  Line totals[TILE_ROWS][MOST_TILE_LINES] = {};
  for (int row = 0; row < rows; row++)
    for (int line = 0; line < lines; line++) __builtin_prefetch(strip->result[row] + columns[(line + 1) * LANES - 1], 1);
  for (int64_t step = 0; step < steps; step++)
    for (int row = 0; row < rows; row++)
      for (int line = 0; line < lines; line++)
        totals[row][line] += strip->left[row][strip->depth[step]] * right[line * steps + step];

  bool is_whole = strip->rows == rows;
  for (int line = 0; line < lines; line++) is_whole &= work->is_line_a_run[first_line + line];
  if (is_whole) {
    for (int row = 0; row < rows; row++)
      for (int line = 0; line < lines; line++) {
        Line *cells = (Line *)(strip->result[row] + columns[line * LANES]);
        *cells = strip->overwrites ? totals[row][line] : *cells + totals[row][line];
      }
    return;
  }
  Line tile[TILE_ROWS][MOST_TILE_LINES];
  for (int row = 0; row < rows; row++)
    for (int line = 0; line < lines; line++) tile[row][line] = totals[row][line];
  scatter(tile, strip, &work->result_columns, first, min(strip->columns - first, (int64_t)lines * LANES));
}

[[gnu::always_inline]] static inline void multiply_tiles(const Strip *strip, const Workspace *work, int rows) {
  int64_t line = 0, lines = divide_up(strip->columns, LANES);
  if (register_bytes == sizeof(Line)) {
    for (; line + MOST_TILE_LINES <= lines; line += MOST_TILE_LINES)
      multiply_tile(strip, work, line, rows, MOST_TILE_LINES);
    for (; line + 2 <= lines; line += 2) multiply_tile(strip, work, line, rows, 2);
  }
  for (; line < lines; line++) multiply_tile(strip, work, line, rows, 1);
}

[[gnu::noinline]] static void multiply_strip(const Strip *restrict strip, const Workspace *restrict work) {
  if (strip->rows > 4) multiply_tiles(strip, work, TILE_ROWS);
  else multiply_tiles(strip, work, 4);
}

/* Blocks */

/* Multiply every row by the block that is packed. `strip` has the block's size. */
static void multiply_rows(const Plan *plan, Workspace *work, Strip strip, const Real *left, Real *result) {
  bool is_packed = run_length(&plan->depth, plan->left) == 1;
  strip.depth = is_packed ? work->packed_depth : work->left_depth.at;
  for (int64_t top = 0; top < plan->rows.size; top += SLAB_ROWS) {
    int64_t rows = min(plan->rows.size - top, (int64_t)SLAB_ROWS);
    list(&work->left_rows, &plan->rows, plan->left, top, rows, SLAB_ROWS);
    list(&work->result_rows, &plan->rows, C, top, rows, SLAB_ROWS);
    if (is_packed) pack(work->left, SLAB_ROWS, left, &work->left_rows, 0, &work->left_depth, strip.steps);
    for (int64_t first = 0; first < rows; first += strip.rows) {
      strip.rows = min(rows - first, rows <= 8 ? 4l : TILE_ROWS);
      for (int row = 0; row < TILE_ROWS; row++) {
        strip.left[row] = is_packed ? work->left + first + row : left + work->left_rows.at[first + row];
        strip.result[row] = result + work->result_rows.at[first + row];
      }
      multiply_strip(&strip, work);
    }
  }
}

/* The size of the fewest equal parts of `size` that are at most `most`. Both `most` and the answer are whole `unit`s. */
static int64_t part_of(int64_t size, int64_t most, int64_t unit) {
  return divide_up(size, divide_up(size, most) * unit) * unit;
}

static void multiply_matrices(const Plan *plan, Workspace *work, const Real *left, const Real *right, Real *result,
                              bool overwrites) {
  int64_t depth = part_of(plan->depth.size, BLOCK_DEPTH, 4), unit = register_bytes == sizeof(Line) ? 4 * LANES : LANES;
  int64_t widest = min(divide_up(BLOCK_LINES / depth * LANES + 1, unit) * unit - unit, (int64_t)BLOCK_COLUMNS);
  int64_t width = part_of(plan->columns.size, widest, unit);
  for (int64_t column = 0; column < plan->columns.size; column += width) {
    int64_t columns = min(width, plan->columns.size - column), lines = divide_up(columns, LANES);
    list(&work->right_columns, &plan->columns, plan->right, column, columns, LANES);
    list(&work->result_columns, &plan->columns, C, column, columns, LANES);
    for (int64_t line = 0; line < lines; line++)
      work->is_line_a_run[line] = are_adjacent(&work->result_columns, line * LANES, LANES);

    for (int64_t step = 0; step < plan->depth.size; step += depth) {
      int64_t steps = min(depth, plan->depth.size - step);
      list(&work->left_depth, &plan->depth, plan->left, step, steps, 4);
      list(&work->right_depth, &plan->depth, plan->right, step, steps, 4);
      for (int64_t line = 0; line < lines; line++)
        pack((Real *)&work->right[line * steps], LANES, right, &work->right_columns, line * LANES, &work->right_depth,
             steps);
      Strip strip = {.columns = columns, .steps = steps, .overwrites = overwrites && step == 0};
      multiply_rows(plan, work, strip, left, result);
    }
  }
}

/* Threads */

typedef struct {
  Real *operands[OPERANDS];
  const Loop *loops;
  int count;
  bool overwrites;
  int divided; // The loop of which each share runs a part.
  int64_t shares;
  char *workspaces;
} Contraction;

static constexpr size_t WORKSPACE_BYTES = __builtin_align_up(sizeof(Workspace), sizeof(Line));

static void contract_share(void *context, int64_t number) {
  const Contraction *whole = context;
  Loop loops[MOST_LOOPS];
  memcpy(loops, whole->loops, whole->count * sizeof(Loop));
  Loop *divided = &loops[whole->divided];
  int64_t first = divided->extent * number / whole->shares;
  divided->extent = divided->extent * (number + 1) / whole->shares - first;

  Plan plan;
  classify(&plan, loops, whole->count);
  Workspace *work = (Workspace *)(whole->workspaces + number * WORKSPACE_BYTES);
  for (int64_t step = 0; step < BLOCK_DEPTH; step++) work->packed_depth[step] = step * SLAB_ROWS;
  for (int64_t matrix = 0; matrix < plan.batch.size; matrix++) {
    Real *starts[OPERANDS];
    for (int operand = 0; operand < OPERANDS; operand++) {
      int64_t offset;
      list_offsets(&offset, &plan.batch, operand, matrix, 1);
      starts[operand] = whole->operands[operand] + first * divided->stride[operand] + offset;
    }
    multiply_matrices(&plan, work, starts[plan.left], starts[plan.right], starts[C], whole->overwrites);
  }
}

/* Run `c += a * b` in these loops. If it `overwrites`, `c` is taken to be zero, and no two of its cells may coincide.
   Each array comes as MLIR passes a memref of rank 0: its allocation, its data, and an offset. */
void contract(void *, Real *, int64_t, void *, Real *, int64_t, void *, Real *, int64_t, void *, const Loop *, int64_t,
              int64_t, bool, bool) CONTRACT;
void contract(void *, Real *a, int64_t a_offset, void *, Real *b, int64_t b_offset, void *, Real *c, int64_t c_offset,
              void *, const Loop *loops, int64_t, int64_t count, bool overwrites, bool may_divide) {
  Contraction whole = {{a + a_offset, b + b_offset, c + c_offset}, loops, count, overwrites, .shares = 1};
  if (has_threads && may_divide) {
    double work = 1;
    for (int n = 0; n < count; n++) work *= loops[n].extent;
    int64_t shares = work < 2 * LEAST_MULTIPLICATIONS ? 1 : min(work / LEAST_MULTIPLICATIONS, (double)thread_count());
    int divided = loop_to_divide(loops, count, shares);
    if (divided >= 0) {
      whole.divided = divided;
      whole.shares = min(shares, loops[divided].extent);
    }
  }
  whole.workspaces = allocate(whole.shares * WORKSPACE_BYTES);
  if (has_threads) run_shares(contract_share, &whole, whole.shares);
  else contract_share(&whole, 0);
  release(whole.workspaces);
}
