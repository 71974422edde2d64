/* The log of `markers/logs.py`: the values that one run of a function has read, in order. */

typedef __SIZE_TYPE__ size_t;
typedef struct Log { char *data; size_t cursor, capacity; struct Log *interrupted; } Log;

void *calloc(size_t, size_t), *realloc(void *, size_t), free(void *);
_Noreturn void fail(const char *) __asm__("enzyme.fail");
Log *begin(Log *) __asm__("enzyme.log_begin");
void *next(size_t) __asm__("enzyme.log_next");
void end(int) __asm__("enzyme.log_end");

void defer(void *, void (*)(void *)) __asm__("enzyme.defer"), undefer(size_t) __asm__("enzyme.undefer");

static _Thread_local Log *current;

static void *checked(void *block) {
  if (!block) fail("error: cannot allocate the memory for a tape");
  return block;
}

static void close_log(Log *log, int frees) {
  current = log->interrupted;
  if (frees) free(log->data), free(log);
}

/* An exception has left the function before anyone got its log. */
static void abandon(void *log) { close_log(log, 1); }

/* It has left a derivative, and the log is still the caller's. */
static void interrupt(void *log) { close_log(log, 0); }

/* Go back to the start of a log, or of a new one. */
Log *begin(Log *log) {
  if (log) defer(log, interrupt);
  else defer(log = checked(calloc(1, sizeof *log)), abandon);
  log->cursor = 0, log->interrupted = current;
  return current = log;
}

/* Where the next value is to go, or has gone. */
void *next(size_t size) {
  Log *log = current;
  if ((log->cursor += size) > log->capacity) log->data = checked(realloc(log->data, log->capacity = 2 * log->cursor));
  return log->data + log->cursor - size;
}

void end(int frees) { undefer(1), close_log(current, frees); }
