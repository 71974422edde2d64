/* Which array a pointer belongs to, for the bounds checks of pointers that have been through memory.
   `api/bounds/lookups.py` makes the calls.

   A table has the arrays whose addresses have escaped. None of them overlap, so a new one evicts any whose memory it
   reuses, and nothing need be done when a function returns. A pointer that escapes while it is outside its array, as
   one past the end does, is a *stray*, and is listed by its own address.

   Each running call has a table. One more, for the process, has the arrays that may outlast their call. */

#include "runtime.h"

typedef struct { uintptr_t start, stop; } Range;

/* For an array, `key` and `array` are the same. */
typedef struct { Range key, array; bool is_argument; } Entry;

typedef struct { void *arrays, *strays; } Table;

typedef struct { uintptr_t pointer; uint64_t version; Range array; } Answer;

enum { RECENT = 64 };

typedef struct {
  Table table;
  bool is_closed; // The program can have no pointer that we were not told of.
  uint64_t version;
  Answer recent[RECENT];
} Call;

static constexpr uintptr_t FAR = 1ul << 60;

static Table lasting;
static pthread_mutex_t lasting_lock;
static pthread_key_t call_key;
static pthread_once_t key_once;

static void lock(void) { pthread_mutex_lock(&lasting_lock); }
static void unlock(void) { pthread_mutex_unlock(&lasting_lock); }

static void create_key(void) { pthread_key_create(&call_key, nullptr); }

/* Null in a reverse sweep, which only repeats what has been checked. */
static Call *current_call(void) {
  pthread_once(&key_once, create_key);
  return pthread_getspecific(call_key);
}

/* Trees of ranges */

static Range byte_at(uintptr_t address) { return (Range){address, address + 1}; }
static Range endless_around(uintptr_t address) { return (Range){address - FAR, address + FAR}; }
static Range hull(Range one, Range other) { return (Range){min(one.start, other.start), max(one.stop, other.stop)}; }

/* Ranges that overlap are equal. */
static int order(const void *left, const void *right) {
  const Range *one = left, *other = right;
  return one->stop <= other->start ? -1 : other->stop <= one->start;
}

static Entry *entry_in(void **tree, Range key) {
  Entry **found = tfind(&key, tree, order);
  return found ? *found : nullptr;
}

static void evict(void **tree, Range key) {
  for (Entry *old; key.start < key.stop && (old = entry_in(tree, key)); free(old)) tdelete(old, tree, order);
}

static bool insert(void **tree, Range key, Range array) {
  Entry *entry = entry_in(tree, key);
  if (entry && entry->key.start == key.start && entry->key.stop == key.stop) {
    entry->array = array;
    return true;
  }
  evict(tree, key);
  if (!(entry = calloc(1, sizeof *entry))) return false;
  *entry = (Entry){key, array, false};
  if (tsearch(entry, tree, order)) return true;
  free(entry);
  return false;
}

/* Tables */

/* A stray at the very start stays. It may be the end of the array below. */
static bool add_array(Table *table, Range array) {
  if (array.start == array.stop) return insert(&table->strays, byte_at(array.start), array);
  evict(&table->strays, (Range){array.start + 1, array.stop});
  return insert(&table->arrays, array, array);
}

static bool look_up(Table *table, uintptr_t pointer, Range *array) {
  Entry *around = entry_in(&table->arrays, byte_at(pointer)), *stray = entry_in(&table->strays, byte_at(pointer));
  if (!around && !stray) return false;
  *array = (stray ? stray : around)->array;
  // Where one array ends and the next begins, a valid pointer may mean either.
  if (around && stray && stray->array.stop == pointer)
    *array = around->array.stop == around->key.stop ? hull(stray->array, around->array) : around->array;
  return true;
}

/* What compiled code calls */

void end_arrays(void) {
  Call *call = current_call();
  if (!call) return;
  tdestroy(call->table.arrays, free);
  tdestroy(call->table.strays, free);
  free(call);
  pthread_setspecific(call_key, nullptr);
}

void begin_arrays(bool is_closed) {
  end_arrays(); // A call that failed has left its table.
  Call *call = calloc(1, sizeof *call);
  if (!call) fail(out_of_memory);
  call->is_closed = is_closed;
  call->version = 1;
  pthread_setspecific(call_key, call);
}

[[gnu::noinline]] void note_array(const void *start, size_t size, bool may_last) {
  Call *call = current_call();
  if (!call || !start) return;
  call->version++;
  Range array = {(uintptr_t)start, (uintptr_t)start + size};
  if (may_last) evict(&call->table.arrays, array), lock();
  bool is_added = add_array(may_last ? &lasting : &call->table, array);
  if (may_last) unlock();
  if (!is_added) fail(out_of_memory);
}

/* Arguments may overlap, and then count as one array. */
[[gnu::noinline]] void note_argument(const void *start, size_t size) {
  Call *call = current_call();
  if (!call) return;
  Range array = {(uintptr_t)start, (uintptr_t)start + size};
  for (Entry *old; size && (old = entry_in(&call->table.arrays, array)); evict(&call->table.arrays, old->key))
    array = hull(array, old->key);
  note_array((void *)array.start, array.stop - array.start, false);
  Entry *entry = entry_in(&call->table.arrays, byte_at(array.start));
  if (entry) entry->is_argument = true;
}

/* The pointer is `offset` bytes from the start of its array, and not inside it. */
[[gnu::noinline]] void note_stray(const void *pointer, int64_t offset, size_t size) {
  Call *call = current_call();
  if (!call || !pointer) return;
  call->version++;
  uintptr_t start = (uintptr_t)pointer - offset;
  bool may_last = size && !entry_in(&call->table.arrays, byte_at(start));
  if (may_last) lock();
  Table *table = may_last ? &lasting : &call->table;
  bool is_added = insert(&table->strays, byte_at((uintptr_t)pointer), (Range){start, start + size});
  if (may_last) unlock();
  if (!is_added) fail(out_of_memory);
}

static bool lift_bounds(Table *table, uintptr_t start) {
  Entry *entry = entry_in(&table->arrays, byte_at(start));
  if (!entry) return false;
  entry->array = endless_around(start);
  evict(&table->strays, (Range){entry->key.stop, entry->key.stop + 1});
  return true;
}

/* The block is being freed. A library may get its memory next, or a derivative may put off the free and use it. */
[[gnu::noinline]] void forget_array(const void *start) {
  Call *call = current_call();
  if (!call || !start) return;
  call->version++;
  if (!lift_bounds(&call->table, (uintptr_t)start)) lock(), lift_bounds(&lasting, (uintptr_t)start), unlock();
}

static bool search(Call *call, uintptr_t pointer, Range *array) {
  if (look_up(&call->table, pointer, array)) return true;
  lock();
  bool is_found = look_up(&lasting, pointer, array);
  unlock();
  return is_found;
}

static Range array_around(Call *call, uintptr_t pointer) {
  Range array;
  if (pointer < 4096) return (Range){pointer, pointer};
  // The end of an array is no stray if a global starts with that value, or if it was computed as an integer.
  if (search(call, pointer, &array) || search(call, pointer - 1, &array)) return array;
  return call->is_closed ? (Range){pointer, pointer} : endless_around(pointer);
}

static Answer *answer_for(Call *call, uintptr_t pointer) {
  Answer *recent = &call->recent[(pointer * 0x9e3779b97f4a7c15 >> 32) % RECENT];
  if (recent->pointer != pointer || recent->version != call->version)
    *recent = (Answer){pointer, call->version, array_around(call, pointer)};
  return recent;
}

/* Comes before each `find_array` in a program that makes requests of its own. Their derivatives call it again with the
   pointer's shadow. If that is in an argument, whose size Python has chosen, the pointer may go only where both may. */
[[gnu::noinline]] const void *pair_with_shadow(const void *primal, const void *shadow) {
  Call *call = current_call();
  if (!call) return primal;
  Answer *answer = answer_for(call, (uintptr_t)primal);
  Range other;
  if (shadow == primal) {
    answer->array = array_around(call, answer->pointer);
  } else if (look_up(&call->table, (uintptr_t)shadow, &other)) {
    Entry *entry = entry_in(&call->table.arrays, byte_at(other.start));
    if (other.start != other.stop && !(entry && entry->is_argument)) return primal;
    intptr_t shift = (uintptr_t)primal - (uintptr_t)shadow;
    intptr_t start = max((intptr_t)answer->array.start, (intptr_t)other.start + shift);
    intptr_t stop = min((intptr_t)answer->array.stop, (intptr_t)other.stop + shift);
    answer->array = (Range){start, max(start, stop)};
  }
  return primal;
}

/* The pointer's offset in its array, with the size of that array in the upper half. */
[[gnu::noinline]] unsigned __int128 find_array(const void *address) {
  uintptr_t pointer = (uintptr_t)address;
  Call *call = current_call();
  Range array = call ? answer_for(call, pointer)->array : endless_around(pointer);
  return (unsigned __int128)(array.stop - array.start) << 64 | (pointer - array.start);
}
