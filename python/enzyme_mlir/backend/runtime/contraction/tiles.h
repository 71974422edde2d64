/* A contraction in tiles of registers, for the type `Real`. `plan.h` makes it a matrix product.

       for each block of columns, and of depth:
           pack that block of the right factor into lines              it stays in the second-level cache
           for each strip of six rows:                                 it stays in the first
               for each line:  multiply a tile, and add it to the result

   The left factor is read where it lies, unless its depth is strided. If the result's cells are not whole lines, a
   strip is computed aside and then added piece by piece. So cells may coincide, as they do in the adjoint of a
   convolution. The result must not overlap a factor. */

#include "plan.h"

/* The compiler supplies these for its target. */
extern const int64_t register_bytes SYMBOL(register_bytes);
extern const bool has_threads SYMBOL(has_threads);

/* LLVM splits a line into as many registers as it needs. */
typedef Real Line [[gnu::vector_size(64), gnu::aligned(sizeof(Real))]];
typedef Real HalfLine [[gnu::vector_size(32), gnu::aligned(sizeof(Real))]];
typedef Real Quad [[gnu::vector_size(4 * sizeof(Real)), gnu::aligned(sizeof(Real))]];

enum {
  LANES = sizeof(Line) / sizeof(Real),
  TILE_ROWS = 6,
  MOST_TILE_LINES = 4,       // Six rows of four lines take 24 of the 32 registers that hold a line each.
  SLAB_ROWS = 2 * TILE_ROWS, // The left factor is packed this wide, which is a whole number of quads.
  BLOCK_ROWS = 6 * LANES,
  BLOCK_DEPTH = 288,
  BLOCK_COLUMNS = 32 * LANES,
  BLOCK_LINES = 4096, // 256 KiB
  MOST_OFFSETS = 512,
};
static constexpr int64_t LEAST_MULTIPLICATIONS = 1 << 20; // For a share to repay waking a thread.

/* The offsets of some values of an index, and for each four of them whether they are adjacent. */
typedef struct {
  int64_t at[MOST_OFFSETS];
  bool is_run[MOST_OFFSETS / 4];
} Offsets;

/* The first columns of some runs in the result, which all have one length. */
typedef struct {
  int64_t count;
  int16_t columns[BLOCK_COLUMNS];
} Pieces;

typedef struct {
  Line right[BLOCK_LINES];
  Real left[BLOCK_DEPTH * BLOCK_ROWS];
  Real aside[TILE_ROWS][BLOCK_COLUMNS + LANES]; // The extra line keeps the rows in different sets of the cache.
  int64_t packed_depth[BLOCK_DEPTH], aside_lines[BLOCK_COLUMNS / LANES], result_lines[BLOCK_COLUMNS / LANES];
  Offsets left_rows, left_depth, right_columns, right_depth, result_rows, result_columns;
  Pieces half_lines, quads, cells;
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

/* For these steps of the depth, put side by side the `width` cells of a factor that start at `first` of `across`. */
[[gnu::always_inline]] static inline void pack_panel(Real *restrict target, int width, const Real *source,
                                                     const Offsets *across, int64_t first, const Offsets *depth,
                                                     int64_t start, int64_t stop) {
  if (are_adjacent(across, first, width)) {
    source += across->at[first];
    for (int64_t step = start; step < stop; step++)
      __builtin_memcpy(target + step * width, source + depth->at[step], width * sizeof(Real));
    return;
  }
  for (int64_t lane = first; lane < first + width; lane += 4, target += 4) {
    const int64_t *at = &across->at[lane];
    if (across->is_run[lane / 4]) {
      for (int64_t step = start; step < stop; step++)
        *(Quad *)(target + step * width) = *(const Quad *)(source + *at + depth->at[step]);
      continue;
    }
    for (int64_t step = start; step < stop;) {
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

/* Pack `count` rows or columns as panels, reading the factor in the order in which it lies. */
[[gnu::always_inline]] static inline void pack(Real *target, int width, const Real *source, const Offsets *across,
                                               int64_t count, const Offsets *depth, int64_t steps) {
  int64_t at_once = across->is_run[0] ? 16 : steps;
  for (int64_t start = 0; start < steps; start += at_once)
    for (int64_t first = 0; first < count; first += width)
      pack_panel(target + first * steps, width, source, across, first, depth, start, min(start + at_once, steps));
}

/* Tiles */

/* Some rows of the left factor, and where their product with the packed block goes. */
typedef struct {
  const Real *left[TILE_ROWS];
  const int64_t *depth; // The offsets in `left`.
  const Line *right;
  Real *result[TILE_ROWS];
  const int64_t *result_lines; // The offsets in `result`.
  int64_t rows, lines, steps;
  bool overwrites;
} Strip;

/* `rows` and `lines` are constants, so the totals live in registers. */
[[gnu::always_inline]] static inline void multiply_tile(const Strip *strip, int64_t first_line, int rows, int lines) {
  const int64_t steps = strip->steps, *offsets = &strip->result_lines[first_line];
  const Line *right = &strip->right[first_line * steps];
  Line totals[TILE_ROWS][MOST_TILE_LINES] = {};
  for (int row = 0; row < rows; row++)
    for (int line = 0; line < lines; line++) __builtin_prefetch(strip->result[row] + offsets[line] + LANES - 1, 1);
  for (int64_t step = 0; step < steps; step++)
    for (int row = 0; row < rows; row++)
      for (int line = 0; line < lines; line++)
        totals[row][line] += strip->left[row][strip->depth[step]] * right[line * steps + step];
  for (int row = 0; row < rows; row++)
    for (int line = 0; line < lines; line++) {
      Line *cells = (Line *)(strip->result[row] + offsets[line]);
      *cells = strip->overwrites ? totals[row][line] : *cells + totals[row][line];
    }
}

[[gnu::always_inline]] static inline void multiply_tiles(const Strip *strip, int rows) {
  int64_t line = 0;
  if (register_bytes == sizeof(Line)) {
    for (; line + MOST_TILE_LINES <= strip->lines; line += MOST_TILE_LINES)
      multiply_tile(strip, line, rows, MOST_TILE_LINES);
    for (; line + 2 <= strip->lines; line += 2) multiply_tile(strip, line, rows, 2);
  }
  for (; line < strip->lines; line++) multiply_tile(strip, line, rows, 1);
}

/* A strip of fewer rows than four, or of five, is rounded up. */
[[gnu::noinline]] static void multiply_strip(const Strip *restrict strip) {
  if (strip->rows > 4) multiply_tiles(strip, TILE_ROWS);
  else multiply_tiles(strip, 4);
}

/* Results that are not whole lines */

static void find_pieces(Workspace *work, int64_t columns) {
  const int64_t *at = work->result_columns.at;
  work->half_lines.count = work->quads.count = work->cells.count = 0;
  for (int64_t column = 0, end = 0; column < columns;) {
    if (column == end) // Find where this run ends.
      for (end++; end < columns && at[end] == at[end - 1] + 1;) end++;
    int64_t length = end - column >= LANES / 2 ? LANES / 2 : end - column >= 4 ? 4 : 1;
    Pieces *pieces = length == LANES / 2 ? &work->half_lines : length == 4 ? &work->quads : &work->cells;
    pieces->columns[pieces->count++] = column;
    column += length;
  }
}

#define ADD_PIECES(Piece, pieces)                                                                                      \
  for (int64_t n = 0, count = (pieces).count; n < count; n++) {                                                        \
    int64_t column = (pieces).columns[n];                                                                              \
    Piece *cells = (Piece *)(result + work->result_columns.at[column]), term = *(const Piece *)(row + column);         \
    *cells = overwrites ? term : *cells + term;                                                                        \
  }

[[gnu::noinline]] static void add_row(Real *result, const Real *row, const Workspace *work, bool overwrites) {
  ADD_PIECES(HalfLine, work->half_lines)
  ADD_PIECES(Quad, work->quads)
  ADD_PIECES(Real, work->cells)
}

/* Blocks */

/* The part of a product whose right factor is packed. */
typedef struct {
  const Real *left;
  Real *result;
  int64_t lines, steps;
  bool is_direct; // Tiles can go straight to the result.
  bool overwrites;
} PackedBlock;

static void multiply_rows(const PackedBlock *block, Workspace *work, int64_t rows, bool is_packed) {
  Strip strip = {.right = work->right, .lines = block->lines, .steps = block->steps};
  strip.depth = is_packed ? work->packed_depth : work->left_depth.at;
  for (int64_t first = 0; first < rows; first += strip.rows) {
    int64_t slab = first / SLAB_ROWS * SLAB_ROWS;
    strip.rows = min(rows - first, rows - slab <= 8 ? 4l : TILE_ROWS);
    bool is_direct = block->is_direct && (strip.rows == 4 || strip.rows == TILE_ROWS);
    const Real *packed = work->left + slab * block->steps + (first - slab);
    for (int row = 0; row < TILE_ROWS; row++) {
      strip.left[row] = is_packed ? packed + row : block->left + work->left_rows.at[first + row];
      strip.result[row] = is_direct ? block->result + work->result_rows.at[first + row] : work->aside[row];
    }
    strip.result_lines = is_direct ? work->result_lines : work->aside_lines;
    strip.overwrites = block->overwrites || !is_direct;
    multiply_strip(&strip);
    for (int row = 0; row < strip.rows && !is_direct; row++)
      add_row(block->result + work->result_rows.at[first + row], work->aside[row], work, block->overwrites);
  }
}

static void multiply_block(const PackedBlock *block, Workspace *work, const Plan *plan) {
  bool is_packed = run_length(&plan->depth, plan->left) == 1;
  for (int64_t top = 0; top < plan->rows.size; top += BLOCK_ROWS) {
    int64_t rows = min(plan->rows.size - top, (int64_t)BLOCK_ROWS);
    list(&work->left_rows, &plan->rows, plan->left, top, rows, SLAB_ROWS);
    list(&work->result_rows, &plan->rows, C, top, rows, SLAB_ROWS);
    if (is_packed) pack(work->left, SLAB_ROWS, block->left, &work->left_rows, rows, &work->left_depth, block->steps);
    multiply_rows(block, work, rows, is_packed);
  }
}

/* The size of the fewest equal parts of `size` that are at most `most`. `most` and the answer are whole `unit`s. */
static int64_t part_of(int64_t size, int64_t most, int64_t unit) {
  return divide_up(size, divide_up(size, most) * unit) * unit;
}

static void multiply_matrices(const Plan *plan, Workspace *work, const Real *left, const Real *right, Real *result,
                              bool overwrites) {
  int64_t depth = part_of(plan->depth.size, BLOCK_DEPTH, 4);
  int64_t unit = (register_bytes == sizeof(Line) ? MOST_TILE_LINES : 1) * LANES;
  int64_t widest = min(BLOCK_LINES / depth * LANES / unit * unit, (int64_t)BLOCK_COLUMNS);
  int64_t width = part_of(plan->columns.size, widest, unit);
  // A load stalls if it covers only a part of a recent store.
  bool rows_overlap = run_length(&plan->rows, C) > 1;
  for (int64_t column = 0; column < plan->columns.size; column += width) {
    int64_t columns = min(width, plan->columns.size - column);
    PackedBlock block = {left, result, .lines = divide_up(columns, LANES), .is_direct = !rows_overlap};
    list(&work->right_columns, &plan->columns, plan->right, column, columns, LANES);
    list(&work->result_columns, &plan->columns, C, column, columns, LANES);
    find_pieces(work, columns);
    for (int64_t line = 0; line < block.lines; line++) {
      work->result_lines[line] = work->result_columns.at[line * LANES];
      block.is_direct &= are_adjacent(&work->result_columns, line * LANES, LANES);
    }
    for (int64_t step = 0; step < plan->depth.size; step += depth) {
      block.steps = min(depth, plan->depth.size - step);
      block.overwrites = overwrites && step == 0;
      list(&work->left_depth, &plan->depth, plan->left, step, block.steps, 4);
      list(&work->right_depth, &plan->depth, plan->right, step, block.steps, 4);
      pack((Real *)work->right, LANES, right, &work->right_columns, columns, &work->right_depth, block.steps);
      multiply_block(&block, work, plan);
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
  for (int64_t line = 0; line < BLOCK_COLUMNS / LANES; line++) work->aside_lines[line] = line * LANES;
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
