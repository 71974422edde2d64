/* Lists of integers, and the patterns of sparse matrices. All memory is the call's, so a failure leaks nothing. */

/* A `memref<?xT>` as MLIR passes it. Ours are contiguous. */
#define ARRAY(T, name) \
  [[maybe_unused]] T *name##_base, T *name, [[maybe_unused]] int64_t name##_offset, \
      [[maybe_unused]] int64_t name##_size, [[maybe_unused]] int64_t name##_stride

/* Of rows, of columns and of entries. It leaves room to count a plan's words in 32 bits. */
static constexpr int64_t MOST = 1 << 28;

[[gnu::noinline]] static int32_t *filled(int64_t count, int32_t value) {
  int32_t *words = allocate(count * sizeof(int32_t));
  for (int64_t i = 0; i < count; i++) words[i] = value;
  return words;
}

typedef struct {
  int32_t *words;
  int64_t size, capacity;
} List;

[[gnu::noinline]] static void reserve(List *list, int64_t capacity) {
  int32_t *words = allocate(capacity * sizeof(int32_t));
  if (list->size) memcpy(words, list->words, list->size * sizeof(int32_t));
  release(list->words);
  list->words = words;
  list->capacity = capacity;
}

/* Make room for so many more words. Returns where they go. */
static int32_t *extend(List *list, int64_t count) {
  if (list->size + count > list->capacity) reserve(list, 2 * (list->size + count));
  list->size += count;
  return list->words + list->size - count;
}

static void append(List *list, int32_t word) { *extend(list, 1) = word; }

/* Row `i` has the entries from `starts[i]` to `starts[i + 1]`, and `indices` holds their columns. */
typedef struct {
  int32_t rows, columns;
  int32_t *starts, *indices;
} Pattern;

#define FOR_ENTRIES(entry, pattern, row) \
  for (int32_t entry = (pattern).starts[row], entry##_end = (pattern).starts[(row) + 1]; entry < entry##_end; entry++)

static int32_t length_of(Pattern pattern, int32_t row) { return pattern.starts[row + 1] - pattern.starts[row]; }
static int32_t entries_of(Pattern pattern) { return pattern.starts[pattern.rows]; }

[[gnu::noinline]] static int32_t longest_row(Pattern pattern) {
  int32_t longest = 0;
  for (int32_t row = 0; row < pattern.rows; row++) longest = max(longest, length_of(pattern, row));
  return longest;
}

[[gnu::noinline]] static void drop(Pattern pattern) {
  release(pattern.starts);
  release(pattern.indices);
}

/* A stable counting sort: row `k` gets each `values[i]` whose `keys[i]` is `k`. With no values, it gets `i`. */
[[gnu::noinline]] static Pattern grouped(int32_t rows, int32_t columns, const int32_t *keys, const int32_t *values,
                                         int32_t count) {
  int32_t *starts = filled(rows + 2, 0), *indices = allocate(count * sizeof(int32_t));
  for (int32_t i = 0; i < count; i++) starts[keys[i] + 2]++;
  for (int32_t row = 0; row < rows; row++) starts[row + 2] += starts[row + 1];
  for (int32_t i = 0; i < count; i++) indices[starts[keys[i] + 1]++] = values ? values[i] : i;
  return (Pattern){rows, columns, starts, indices};
}

/* The row of each entry. */
[[gnu::noinline]] static int32_t *rows_of(Pattern pattern) {
  int32_t *rows = allocate(entries_of(pattern) * sizeof(int32_t));
  for (int32_t row = 0; row < pattern.rows; row++) FOR_ENTRIES(entry, pattern, row) rows[entry] = row;
  return rows;
}

/* Its rows are sorted. */
[[gnu::noinline]] static Pattern transposed(Pattern pattern) {
  int32_t *rows = rows_of(pattern);
  Pattern result = grouped(pattern.columns, pattern.rows, pattern.indices, rows, entries_of(pattern));
  release(rows);
  return result;
}

/* Keep only the entries of the rows whose flag is `wanted`, and only the first of equal neighbours. */
[[gnu::noinline]] static Pattern selected(Pattern pattern, const int32_t *flags, int32_t wanted) {
  int32_t *starts = filled(pattern.rows + 1, 0), *indices = allocate(entries_of(pattern) * sizeof(int32_t)), count = 0;
  for (int32_t row = 0; row < pattern.rows; row++) {
    if (!flags || flags[row] == wanted)
      FOR_ENTRIES(entry, pattern, row) {
        int32_t column = pattern.indices[entry];
        if (count == starts[row] || indices[count - 1] != column) indices[count++] = column;
      }
    starts[row + 1] = count;
  }
  return (Pattern){pattern.rows, pattern.columns, starts, indices};
}

/* The pattern, with sorted rows, that has these entries. They may come in any order, and more than once. */
static Pattern pattern_of(int32_t rows, int32_t columns, List entry_rows, List entry_columns) {
  Pattern by_column = grouped(columns, rows, entry_columns.words, entry_rows.words, entry_rows.size);
  Pattern by_row = transposed(by_column);
  drop(by_column);
  Pattern result = selected(by_row, nullptr, 0);
  drop(by_row);
  return result;
}

/* Where an entry is in a pattern with sorted rows, or -1. */
static int32_t position_of(Pattern pattern, int32_t row, int32_t column) {
  int32_t low = pattern.starts[row], count = length_of(pattern, row);
  if (count == 0) return -1;
  for (; count > 1; count -= count / 2) low += pattern.indices[low + count / 2] <= column ? count / 2 : 0;
  return pattern.indices[low] == column ? low : -1;
}
