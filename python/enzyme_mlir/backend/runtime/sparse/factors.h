/* Sparse LU factors with row pivoting: Gilbert and Peierls's method, with Eisenstat and Liu's pruning.

   Each step takes one column of the matrix, and solves with the columns of L so far. A depth-first search through those
   finds which rows that will touch, so the work is proportional to the arithmetic. The pivot stays on the diagonal,
   where the order of the columns expects it, unless that entry is much smaller than another. */

enum { UNUSED = -1 };
static constexpr double SMALLEST_PIVOT = 0.01;

/* Column `k` has the entries from `starts[k]` to `starts[k + 1]`. Each value takes two words. */
typedef struct {
  int32_t *starts;
  List rows, values;
} Triangle;

typedef struct {
  int32_t size;
  int32_t *columns, *pivots; // The column and the row of each step.
  double *scales;            // Of each row, to make its largest entry 1.
  double *diagonal;          // That of U. An infinity stands for a zero, and gives its unknown a value of zero.
  Triangle lower, upper;     // Their rows are numbered as the matrix's are.
} Factors;

typedef struct {
  int32_t *steps;          // For each row, the step whose pivot it is.
  int32_t *pruned_ends;    // For each column of L, how far a search must read it, or `UNUSED` for all the way.
  int32_t *visits;         // For each row, the latest step that has reached it.
  int32_t *reached, first; // From `first` on, the rows of this step, each before those that it changes.
  int32_t *path, *places;  // The stack of the search.
  int32_t spare;           // Every row before this one is a pivot.
  double *column;
} Work;

static double *values_of(const Triangle *triangle) { return (double *)triangle->values.words; }
static double size_of(double value) { return __builtin_fabs(value); }

static void add_entry(Triangle *triangle, int32_t row, double value) {
  append(&triangle->rows, row);
  *(double *)extend(&triangle->values, 2) = value;
}

static void subtract_column(double *from, const Triangle *triangle, int32_t k, double factor) {
  const int32_t *rows = triangle->rows.words;
  const double *values = values_of(triangle);
  FOR_ENTRIES(entry, *triangle, k) from[rows[entry]] -= factor * values[entry];
}

static void reach(const Triangle *lower, Work *work, int32_t k, int32_t start) {
  work->path[0] = start;
  for (int32_t depth = 0; depth >= 0;) {
    int32_t row = work->path[depth], step = work->steps[row], *place = &work->places[depth], end = 0;
    if (work->visits[row] != k) work->visits[row] = k, *place = step == UNUSED ? 0 : lower->starts[step];
    if (step != UNUSED) end = work->pruned_ends[step] == UNUSED ? lower->starts[step + 1] : work->pruned_ends[step];
    while (*place < end && work->visits[lower->rows.words[*place]] == k) ++*place;
    if (*place < end)
      work->path[++depth] = lower->rows.words[*place];
    else
      work->reached[--work->first] = work->path[depth--];
  }
}

/* If an earlier column has the new pivot's row, a search gets to its unused rows through the new column as well. */
static void prune(Triangle *lower, Work *work, int32_t earlier, int32_t pivot) {
  if (work->pruned_ends[earlier] != UNUSED) return;
  int32_t *rows = lower->rows.words, end = lower->starts[earlier];
  double *values = values_of(lower);
  bool has_pivot = false;
  FOR_ENTRIES(entry, *lower, earlier) has_pivot |= rows[entry] == pivot;
  if (!has_pivot) return;
  FOR_ENTRIES(entry, *lower, earlier) {
    int32_t row = rows[entry];
    double value = values[entry];
    if (work->steps[row] == UNUSED) continue;
    rows[entry] = rows[end], values[entry] = values[end];
    rows[end] = row, values[end++] = value;
  }
  work->pruned_ends[earlier] = end;
}

static int32_t choose_pivot(Work *work, int32_t size, int32_t on_diagonal) {
  while (work->steps[work->spare] != UNUSED) work->spare++;
  int32_t best = work->spare;
  for (int32_t i = work->first; i < size; i++) {
    int32_t row = work->reached[i];
    if (work->steps[row] == UNUSED && size_of(work->column[row]) > size_of(work->column[best])) best = row;
  }
  bool will_do = size_of(work->column[on_diagonal]) >= SMALLEST_PIVOT * size_of(work->column[best]);
  return will_do && work->steps[on_diagonal] == UNUSED ? on_diagonal : best;
}

static void eliminate(Factors *factors, Work *work, Pattern by_column, const double *values, int32_t k) {
  int32_t size = work->first = factors->size;
  FOR_ENTRIES(entry, by_column, factors->columns[k]) {
    int32_t row = by_column.indices[entry];
    work->column[row] = factors->scales[row] * values[entry];
    if (work->visits[row] != k) reach(&factors->lower, work, k, row);
  }
  for (int32_t i = work->first; i < size; i++) {
    int32_t row = work->reached[i];
    if (work->steps[row] == UNUSED) continue;
    add_entry(&factors->upper, row, work->column[row]);
    subtract_column(work->column, &factors->lower, work->steps[row], work->column[row]);
  }
  int32_t pivot = factors->pivots[k] = choose_pivot(work, size, factors->columns[k]);
  factors->diagonal[k] = work->column[pivot] != 0 ? work->column[pivot] : __builtin_inf();
  work->steps[pivot] = k;
  for (int32_t i = work->first; i < size; i++) {
    int32_t row = work->reached[i];
    if (work->steps[row] == UNUSED) add_entry(&factors->lower, row, work->column[row] / factors->diagonal[k]);
    work->column[row] = 0;
  }
  factors->lower.starts[k + 1] = factors->lower.rows.size;
  factors->upper.starts[k + 1] = factors->upper.rows.size;
  FOR_ENTRIES(entry, factors->upper, k)
    prune(&factors->lower, work, work->steps[factors->upper.rows.words[entry]], pivot);
}

static double *zeros(int32_t count) { return (double *)filled(2 * count, 0); }

/* Returns false if there would be too many entries. */
static bool find_factors(Factors *factors, Pattern by_column, const double *values) {
  int32_t size = by_column.rows, k = 0;
  *factors = (Factors){size, dissected(by_column), filled(size, 0), zeros(size), zeros(size),
                       {.starts = filled(size + 1, 0)}, {.starts = filled(size + 1, 0)}};
  double *scales = factors->scales;
  for (int32_t entry = 0; entry < entries_of(by_column); entry++)
    scales[by_column.indices[entry]] = max(scales[by_column.indices[entry]], size_of(values[entry]));
  for (int32_t row = 0; row < size; row++) scales[row] = scales[row] >= __DBL_MIN__ ? 1 / scales[row] : 1;
  Work work = {.steps = filled(size, UNUSED), .pruned_ends = filled(size, UNUSED), .visits = filled(size, UNUSED),
               .reached = filled(size, 0), .path = filled(size, 0), .places = filled(size, 0), .column = zeros(size)};
  while (k < size && factors->lower.rows.size + factors->upper.rows.size < MOST)
    eliminate(factors, &work, by_column, values, k++);
  release(work.steps), release(work.pruned_ends), release(work.visits), release(work.reached);
  release(work.path), release(work.places), release(work.column);
  return k == size;
}

static void substitute(const Factors *factors, double *b, double *x) {
  for (int32_t row = 0; row < factors->size; row++) b[row] *= factors->scales[row];
  for (int32_t k = 0; k < factors->size; k++) subtract_column(b, &factors->lower, k, b[factors->pivots[k]]);
  for (int32_t k = factors->size - 1; k >= 0; k--) {
    double unknown = b[factors->pivots[k]] / factors->diagonal[k];
    subtract_column(b, &factors->upper, k, unknown);
    x[factors->columns[k]] += unknown;
  }
}

static void drop_triangle(Triangle triangle) {
  release(triangle.starts), release(triangle.rows.words), release(triangle.values.words);
}

static void drop_factors(Factors *factors) {
  release(factors->columns), release(factors->pivots), release(factors->scales), release(factors->diagonal);
  drop_triangle(factors->lower), drop_triangle(factors->upper);
}
