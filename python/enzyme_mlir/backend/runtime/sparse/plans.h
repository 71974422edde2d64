/* A plan: all that the evaluation of a sparse matrix needs, in one array. `sparse/plans.py` describes it. */

enum { FORWARD, REVERSE, EITHER, SYMMETRIC };
enum { MOST_LANES = 8, REVERSE_COST = 2 };

typedef struct {
  int32_t colours, width, passes;
  int32_t colours_at; // The colour of each column in forward mode, and of each row in reverse mode.
} Direction;

typedef struct {
  int32_t size, rows, columns, entries, follows_data;
  Direction directions[2];
  int32_t extents_at, starts_at, indices_at, pass_starts_at, sources_at, targets_at, key_at;
} Plan;

static int32_t *at(const Plan *plan, int32_t place) { return (int32_t *)plan + place; }

static int32_t passes_of(const Plan *plan) {
  return plan->directions[FORWARD].passes + plan->directions[REVERSE].passes;
}

static Pattern pattern_in(const Plan *plan) {
  return (Pattern){plan->rows, plan->columns, at(plan, plan->starts_at), at(plan, plan->indices_at)};
}

static bool has_key(const Plan *plan, const int64_t *key, int64_t size) {
  if (!plan->size || plan->size - plan->key_at != 2 * size) return false;
  return !__builtin_memcmp(at(plan, plan->key_at), key, 8 * size);
}

/* Whether the plan is known to be right without a new trace. */
int64_t is_current(ARRAY(Plan, plan), ARRAY(int64_t, key)) SYMBOL(sparse.is_current);
int64_t is_current(ARRAY(Plan, plan), ARRAY(int64_t, key)) {
  return !plan->follows_data && has_key(plan, key, key_size);
}

/* How the entries are read from the products. Each array of colours starts as `NO_COLOUR`. */
typedef struct {
  int32_t *colours[2], counts[2];
  int32_t *ways; // For each entry: FORWARD, REVERSE, or SYMMETRIC if it is read at its mirror.
} Colouring;

/* The longest row that forward mode is to take. It needs a colour for each entry of that row.

   Reverse mode takes the longer rows. It takes some and not all only if that saves half, as in an arrowhead matrix. */
static int32_t longest_forward_row(Pattern pattern, Pattern by_column, int64_t mode) {
  int32_t longest = longest_row(pattern);
  if (mode != EITHER) return mode == FORWARD ? longest : 0;
  int64_t all_reverse = REVERSE_COST * longest_row(by_column), least = min((int64_t)longest, all_reverse) / 2;
  int32_t best = longest <= max(all_reverse, (int64_t)MOST_LANES) ? longest : 0, *order = longest_first(pattern);
  for (int64_t longer = 0; longest > 2 * MOST_LANES && longer < pattern.rows; longer++) {
    int32_t length = length_of(pattern, order[longer]);
    if (length + REVERSE_COST * longer < least) least = length + REVERSE_COST * longer, best = length;
  }
  release(order);
  return best;
}

static void colour_jacobian(Pattern pattern, int64_t mode, Colouring *colouring) {
  Pattern by_column = transposed(pattern);
  int32_t longest = longest_forward_row(pattern, by_column, mode), *ways = filled(pattern.rows, FORWARD);
  for (int32_t row = 0; row < pattern.rows; row++) {
    ways[row] = length_of(pattern, row) > longest ? REVERSE : FORWARD;
    FOR_ENTRIES(entry, pattern, row) colouring->ways[entry] = ways[row];
  }
  if (longest < longest_row(pattern)) {
    Pattern light = selected(pattern, ways, FORWARD), heavy = selected(pattern, ways, REVERSE);
    colouring->counts[REVERSE] = colour_rows(heavy, colouring->colours[REVERSE]);
    drop(heavy);
    drop(by_column);
    by_column = transposed(light);
    drop(light);
  }
  colouring->counts[FORWARD] = colour_rows(by_column, colouring->colours[FORWARD]);
  drop(by_column);
  release(ways);
}

/* An entry and its mirror are read from the same place, so the matrix is symmetric to the last bit. */
static void colour_hessian(Pattern pattern, Colouring *colouring) {
  int32_t entries = entries_of(pattern);
  Pattern mirrors = grouped(pattern.rows, entries, pattern.indices, nullptr, entries);
  Stars stars = {pattern, colouring->colours[FORWARD], mirrors.indices, filled(entries, false)};
  colouring->counts[FORWARD] = colour_stars(stars);
  for (int32_t entry = 0; entry < entries; entry++) {
    int32_t mirror = stars.mirrors[entry], upper = min(entry, mirror), lower = max(entry, mirror);
    colouring->ways[entry] = entry == (stars.is_shared[upper] ? lower : upper) ? FORWARD : SYMMETRIC;
  }
  drop(mirrors);
  release(stars.is_shared);
}

/* A new width has to be compiled, so the one before stays unless it would take over twice the passes. */
static Direction spread_over_lanes(int32_t colours, int32_t fixed_width, int32_t old_width) {
  if (!colours) return (Direction){};
  int32_t passes = (colours + MOST_LANES - 1) / MOST_LANES, width = (colours + passes - 1) / passes;
  if (fixed_width || 2 * passes * old_width >= colours) width = fixed_width ?: old_width;
  return (Direction){colours, width, (colours + width - 1) / width, 0};
}

/* Sort the entries by the pass that computes them, and say where in its lanes each is. */
static void place_entries(Plan *plan, Pattern pattern, const Colouring *colouring) {
  int32_t *passes = filled(plan->entries, 0), *sources = filled(plan->entries, 0);
  for (int32_t row = 0; row < pattern.rows; row++) FOR_ENTRIES(entry, pattern, row) {
    int32_t way = colouring->ways[entry], column = pattern.indices[entry];
    int32_t width = plan->directions[way == REVERSE].width;
    int32_t colour = colouring->colours[way == REVERSE][way == FORWARD ? column : row];
    passes[entry] = colour / width + (way == REVERSE ? plan->directions[FORWARD].passes : 0);
    sources[entry] = (way == FORWARD ? row : column) * MOST_LANES + colour % width;
  }
  Pattern order = grouped(passes_of(plan), plan->entries, passes, nullptr, plan->entries);
  memcpy(at(plan, plan->pass_starts_at), order.starts, (order.rows + 1) * sizeof(int32_t));
  memcpy(at(plan, plan->targets_at), order.indices, plan->entries * sizeof(int32_t));
  for (int32_t i = 0; i < plan->entries; i++) at(plan, plan->sources_at)[i] = sources[order.indices[i]];
  drop(order);
  release(passes);
  release(sources);
}

/* Add a section, with these contents if there are any. Returns its place. */
[[gnu::noinline]] static int32_t add_section(List *plan, const void *words, int64_t count) {
  int32_t *room = extend(plan, count);
  if (words) memcpy(room, words, count * sizeof(int32_t));
  return room - plan->words;
}

static Plan *new_plan(Pattern pattern, const Plan *old, List extents, List key, int64_t mode, int32_t fixed_width) {
  Plan header = {.rows = pattern.rows, .columns = pattern.columns, .entries = entries_of(pattern)};
  Colouring colouring = {.colours = {filled(header.columns, NO_COLOUR), filled(header.rows, NO_COLOUR)},
                         .ways = filled(header.entries, FORWARD)};
  mode == SYMMETRIC ? colour_hessian(pattern, &colouring) : colour_jacobian(pattern, mode, &colouring);
  List words = {};
  reserve(&words, sizeof(Plan) + extents.size + 3l * (header.rows + header.columns + header.entries) + key.size);
  add_section(&words, nullptr, sizeof(Plan) / sizeof(int32_t));
  header.extents_at = add_section(&words, extents.words, extents.size);
  header.starts_at = add_section(&words, pattern.starts, header.rows + 1);
  header.indices_at = add_section(&words, pattern.indices, header.entries);
  for (int way = FORWARD; way <= REVERSE; way++) {
    header.directions[way] = spread_over_lanes(colouring.counts[way], fixed_width, old->directions[way].width);
    header.directions[way].colours_at = add_section(&words, colouring.colours[way], way ? header.rows : header.columns);
  }
  header.pass_starts_at = add_section(&words, nullptr, passes_of(&header) + 1);
  header.sources_at = add_section(&words, nullptr, header.entries);
  header.targets_at = add_section(&words, nullptr, header.entries);
  header.key_at = add_section(&words, key.words, key.size);
  header.size = words.size;
  Plan *plan = memcpy(words.words, &header, sizeof header);
  place_entries(plan, pattern, &colouring);
  release(colouring.colours[FORWARD]);
  release(colouring.colours[REVERSE]);
  release(colouring.ways);
  return plan;
}

static bool covers(Pattern pattern, const Trace *trace) {
  for (int64_t i = 0; i < trace->entry_rows.size; i++)
    if (position_of(pattern, trace->entry_rows.words[i], trace->entry_columns.words[i]) < 0) return false;
  return true;
}

[[gnu::noinline]] static void add_entries(Trace *trace, const int32_t *rows, const int32_t *columns, int64_t count) {
  memcpy(extend(&trace->entry_rows, count), rows, count * sizeof(int32_t));
  memcpy(extend(&trace->entry_columns, count), columns, count * sizeof(int32_t));
}

/* End the trace. Returns a new plan for `deliver`, null if the old one still serves, or -1 if the matrix is too large.

   Where only floats have changed, the old entries stay while they are not too many. So a program that goes back and
   forth between branches soon has a pattern that covers them all. */
Plan *finish(ARRAY(Plan, old), ARRAY(int32_t, extents), ARRAY(int64_t, key), int64_t mode, int64_t width)
    SYMBOL(sparse.finish);
Plan *finish(ARRAY(Plan, old), ARRAY(int32_t, extents), ARRAY(int64_t, key), int64_t mode, int64_t width) {
  Trace *trace = current_trace();
  int64_t count = trace->entry_rows.size;
  bool is_alike = has_key(old, key, key_size) && !__builtin_memcmp(at(old, old->extents_at), extents, 4 * extents_size);
  bool keeps_old = is_alike && old->entries <= 4 * count + old->rows;
  Plan *plan = nullptr;
  if (trace->is_too_large || key_size >= MOST / 2) {
    plan = (Plan *)-1;
  } else if (!keeps_old || !covers(pattern_in(old), trace)) {
    if (mode == SYMMETRIC) {
      reserve(&trace->entry_rows, 2 * count);
      reserve(&trace->entry_columns, 2 * count);
      add_entries(trace, trace->entry_columns.words, trace->entry_rows.words, count);
    }
    if (keeps_old && 2 * count + old->entries < MOST) {
      int32_t *rows = rows_of(pattern_in(old));
      add_entries(trace, rows, at(old, old->indices_at), old->entries);
      release(rows);
    }
    Pattern pattern = pattern_of(trace->outputs.size, trace->columns, trace->entry_rows, trace->entry_columns);
    if (entries_of(pattern) < MOST) {
      List shapes = {extents, extents_size, 0}, key_words = {(int32_t *)key, 2 * key_size, 0};
      plan = new_plan(pattern, old, shapes, key_words, mode, width);
      plan->follows_data = trace->follows_data;
    } else {
      plan = (Plan *)-1;
    }
    drop(pattern);
  }
  end(trace);
  return plan;
}

int64_t words_in(const Plan *plan) SYMBOL(sparse.words_in);
int64_t words_in(const Plan *plan) { return plan ? plan->size : 0; }

/* Move what `finish` gave into an array of `words_in` words. */
void deliver(Plan *plan, ARRAY(int32_t, words)) SYMBOL(sparse.deliver);
void deliver(Plan *plan, ARRAY(int32_t, words)) {
  if (plan) memcpy(words, plan, words_size * sizeof(int32_t));
  release(plan);
}

/* An exported function keeps its latest plan here. A call takes it out, so a second thread just makes its own. */
static Plan *_Atomic kept;

static Plan *lasting(size_t size) {
  Plan *plan = calloc(1, size);
  if (!plan) fail("error: cannot allocate the memory for the pattern of a sparse matrix");
  return plan;
}

Plan *take(void) SYMBOL(sparse.take);
Plan *take(void) { return atomic_exchange(&kept, nullptr) ?: lasting(sizeof(Plan)); }

/* Returns the plan to use: the taken one, unless there is a new one. */
Plan *renew(Plan *taken, ARRAY(int32_t, words)) SYMBOL(sparse.renew);
Plan *renew(Plan *taken, ARRAY(int32_t, words)) {
  if (!words_size) return taken;
  free(taken);
  return memcpy(lasting(words_size * sizeof(int32_t)), words, words_size * sizeof(int32_t));
}

void put_back(Plan *plan) SYMBOL(sparse.put_back);
void put_back(Plan *plan) { free(atomic_exchange(&kept, plan)); }
