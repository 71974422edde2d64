/* A trace is a run of forward mode in which each tangent is a *tag*: a NaN whose payload names a set of columns.

   The payload's first 22 bits, which an `f32` has too, are the low bits of the set's number. If the numbers run out,
   the columns are traced in several batches:

       begin(columns)
       while next_batch():  seed(column) for each input;  join(a, b) in each float op;  collect(tag) for each output */

typedef struct Trace {
  struct Trace *outer;
  int32_t columns, first; // The batch is the `sets.columns` columns from `first` on.
  bool has_run, follows_data, is_too_large;
  Sets sets;
  List outputs; // The set of each row, in this batch.
  List entry_rows, entry_columns;
} Trace;

static constexpr uint64_t QUIET_NAN = 0x7ff8ul << 48;
enum { NARROW_BITS = 22, NARROW_SHIFT = 29, NARROW_MASK = (1 << NARROW_BITS) - 1, WIDE_LIMIT = 1 << 27 };

static pthread_key_t trace_key;
static pthread_once_t trace_key_once;

static void create_trace_key(void) { pthread_key_create(&trace_key, nullptr); }
static Trace *current_trace(void) { return pthread_getspecific(trace_key); }

typedef union {
  double real;
  uint64_t bits;
} Tag;

static double tag_of(Set set) {
  return set ? (Tag){.bits = QUIET_NAN | (uint64_t)(set & NARROW_MASK) << NARROW_SHIFT | set >> NARROW_BITS}.real : 0;
}

/* The program's own NaNs may have any payload. One that happens to name a set only adds entries that are zero. */
static Set set_of(Sets *sets, double real) {
  if (real == real) return 0;
  uint64_t bits = (Tag){real}.bits;
  uint64_t set = (bits >> NARROW_SHIFT & NARROW_MASK) | (bits & ((1 << NARROW_SHIFT) - 1)) << NARROW_BITS;
  return exists(sets, set) ? set : 0;
}

void begin(int64_t columns) SYMBOL(sparse.begin);
void begin(int64_t columns) {
  pthread_once(&trace_key_once, create_trace_key);
  Trace *trace = __builtin_memset(allocate(sizeof(Trace)), 0, sizeof(Trace));
  trace->outer = current_trace();
  trace->is_too_large = columns >= MOST;
  trace->columns = trace->is_too_large ? 0 : columns;
  int32_t batch = min(trace->columns, WIDE_LIMIT / 4);
  trace->sets.limit = WIDE_LIMIT;
  trace->sets.members = filled(batch + 1, 0);
  trace->sets.stamps = filled(batch, 0);
  restart(&trace->sets, batch);
  pthread_setspecific(trace_key, trace);
}

static void end(Trace *trace) {
  pthread_setspecific(trace_key, trace->outer);
  release(trace->sets.pool.words);
  release(trace->sets.members);
  release(trace->sets.stamps);
  release(trace->outputs.words);
  release(trace->entry_rows.words);
  release(trace->entry_columns.words);
  release(trace);
}

/* Called before the seeds. If some floats have only 32 bits, there are fewer numbers for sets. */
void start_batch(int64_t bits) SYMBOL(sparse.start_batch);
void start_batch(int64_t bits) {
  if (bits > 32) return;
  Sets *sets = &current_trace()->sets;
  sets->limit = NARROW_MASK;
  sets->columns = min(sets->columns, NARROW_MASK / 4);
}

/* The program has chosen its way by something that is not in a plan's key. */
void follow_data(void) SYMBOL(sparse.follow_data);
void follow_data(void) { current_trace()->follows_data = true; }

double seed(int64_t column) SYMBOL(sparse.seed);
double seed(int64_t column) {
  Trace *trace = current_trace();
  column -= trace->first;
  return tag_of(0 <= column && column < trace->sets.columns ? column + 1 : 0);
}

/* The tag of the union. It is 0 if neither number is a tag. */
double join(double left, double right) SYMBOL(sparse.join);
double join(double left, double right) {
  if (!__builtin_isunordered(left, right)) return 0;
  Sets *sets = &current_trace()->sets;
  return tag_of(united(sets, set_of(sets, left), set_of(sets, right)));
}

void collect(double output) SYMBOL(sparse.collect);
void collect(double output) {
  Trace *trace = current_trace();
  append(&trace->outputs, set_of(&trace->sets, output));
}

static void add_entries_of_batch(Trace *trace) {
  Sets *sets = &trace->sets;
  int64_t least = trace->entry_rows.size; // The heads alone show quickly that a matrix is dense.
  for (int64_t row = 0; row < trace->outputs.size; row++)
    least += size_of(sets, head_of(sets, trace->outputs.words[row]));
  if ((trace->is_too_large |= max(least, trace->outputs.size) >= MOST)) return;
  reserve(&trace->entry_rows, least);
  reserve(&trace->entry_columns, least);
  for (int32_t row = 0; row < trace->outputs.size; row++) {
    int32_t count = gather(sets, trace->outputs.words[row], 0);
    int32_t *rows = extend(&trace->entry_rows, count), *columns = extend(&trace->entry_columns, count);
    for (int32_t i = 0; i < count; i++) rows[i] = row, columns[i] = trace->first + sets->members[i];
  }
  trace->is_too_large |= trace->entry_rows.size >= MOST;
}

/* Whether the program must run once more. A batch of one column needs no unions, and so always fits. */
int64_t next_batch(void) SYMBOL(sparse.next_batch);
int64_t next_batch(void) {
  Trace *trace = current_trace();
  if (!trace->has_run) return trace->has_run = true;
  int32_t batch = trace->sets.columns;
  if (trace->sets.is_full) {
    batch = (batch + 3) / 4;
  } else {
    add_entries_of_batch(trace);
    trace->first += batch;
    if (trace->first >= trace->columns || trace->is_too_large) return false;
  }
  restart(&trace->sets, min(batch, trace->columns - trace->first));
  trace->outputs.size = 0;
  return true;
}
