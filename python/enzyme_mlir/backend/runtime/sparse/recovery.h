/* Recovering a square sparse matrix from its products. Unlike a trace this needs no copy of the program, and finds only
   the entries that are not zero at one point, which is all that a solve needs.

   The columns start as one block. Each level cuts every block into four parts, and multiplies by random weights on a
   part to see which rows have entries there. Blocks that share no row get one colour, and share their four products.
   At the last level a part is one column, and the products are its entries. */

enum { PART_BITS = 2, PARTS = 1 << PART_BITS };

typedef struct {
  int32_t size, shift; // A block has `1 << shift` columns.
  Pattern blocks;      // For each block, the rows of the matrix that have an entry in it.
  double *values;      // In the end, those entries.
  bool is_too_large;
  int32_t *colours, done, products; // Of this level.
  double *found;                    // For each entry of `blocks`, the product with each part.
} Recovery;

static Recovery new_recovery(int64_t size) {
  if (size >= MOST) return (Recovery){.is_too_large = true};
  int32_t shift = PART_BITS, *zeros = filled(size, 0);
  while (1 << shift < size) shift += PART_BITS;
  Recovery matrix = {.size = size, .shift = shift, .blocks = grouped(1, size, zeros, nullptr, size)};
  release(zeros);
  return matrix;
}

static void start_level(Recovery *matrix) {
  matrix->colours = filled(matrix->blocks.rows, NO_COLOUR);
  matrix->products = PARTS * colour_rows(matrix->blocks, matrix->colours);
  matrix->done = 0;
  matrix->found = allocate(sizeof(double) * PARTS * entries_of(matrix->blocks));
}

/* The parts become the blocks. */
static void end_level(Recovery *matrix) {
  Pattern old = matrix->blocks;
  int64_t count = 0;
  for (int64_t i = 0; i < (int64_t)PARTS * entries_of(old); i++) count += matrix->found[i] != 0;
  if ((matrix->is_too_large = count >= MOST)) return;
  matrix->shift -= PART_BITS;
  int32_t parts = (matrix->size + (1 << matrix->shift) - 1) >> matrix->shift, next = 0;
  Pattern new = {parts, matrix->size, filled(parts + 1, 0), filled(count, 0)};
  release(matrix->values);
  matrix->values = allocate(count * sizeof(double));
  for (int32_t part = 0; part < parts; part++) {
    FOR_ENTRIES(entry, old, part / PARTS) {
      double value = matrix->found[(int64_t)PARTS * entry + part % PARTS];
      if (value != 0) new.indices[next] = old.indices[entry], matrix->values[next++] = value;
    }
    new.starts[part + 1] = next;
  }
  matrix->blocks = new;
  drop(old);
  release(matrix->found);
  release(matrix->colours);
  matrix->colours = nullptr;
}

/* Between 1 and 2, and so irregular that entries do not cancel. */
static double weight_of(uint64_t column) {
  uint64_t bits = column + 1;
  for (int round = 0; round < 2; round++) bits *= 0x2545f4914f6cdd1d, bits ^= bits >> 31;
  return 1 + (bits >> 11) * 0x1p-53;
}

static bool next_seed(Recovery *matrix, double *seed) {
  while (!matrix->colours || matrix->done == matrix->products) {
    if (!matrix->shift || matrix->is_too_large) return false;
    matrix->colours ? end_level(matrix) : start_level(matrix);
  }
  int32_t width = 1 << (matrix->shift - PART_BITS);
  __builtin_memset(seed, 0, matrix->size * sizeof(double));
  for (int32_t block = 0; block < matrix->blocks.rows; block++) {
    if (matrix->colours[block] != matrix->done / PARTS) continue;
    int32_t first = (PARTS * block + matrix->done % PARTS) * width, end = min(first + width, matrix->size);
    for (int32_t column = first; column < end; column++) seed[column] = width > 1 ? weight_of(column) : 1;
  }
  return true;
}

static void read_product(Recovery *matrix, const double *product) {
  int32_t colour = matrix->done / PARTS, part = matrix->done++ % PARTS;
  for (int32_t block = 0; block < matrix->blocks.rows; block++)
    if (matrix->colours[block] == colour)
      FOR_ENTRIES(entry, matrix->blocks, block)
        matrix->found[(int64_t)PARTS * entry + part] = product[matrix->blocks.indices[entry]];
}
