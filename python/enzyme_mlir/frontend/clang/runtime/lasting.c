/* The blocks that a first sweep has allocated and not freed, each with its shadow: see `lasting.py`.
   All threads share the table, since a tape may go from one to another. */

#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>

void note(void *block, void *shadow) __asm__("enzyme.lasting_note");
void forget(void *block) __asm__("enzyme.lasting_forget");
long take(void *block, void *shadow) __asm__("enzyme.lasting_take");
_Noreturn void fail(const char *) __asm__("enzyme.fail");

typedef struct Entry { void *block, *shadow; struct Entry *next; } Entry;
typedef struct { Entry *newest; atomic_flag is_locked; } Bucket;

enum { BITS = 10 };
static Bucket buckets[1 << BITS];

static Bucket *locked(void *block) {
  Bucket *bucket = &buckets[(uintptr_t)block * 0x9e3779b97f4a7c15u >> (64 - BITS)];
  while (atomic_flag_test_and_set_explicit(&bucket->is_locked, memory_order_acquire)) {}
  return bucket;
}

static void unlock(Bucket *bucket) { atomic_flag_clear_explicit(&bucket->is_locked, memory_order_release); }

void note(void *block, void *shadow) {
  if (!block) return;
  Entry *entry = malloc(sizeof *entry);
  if (!entry) fail("error: cannot allocate the memory for a derivative");
  Bucket *bucket = locked(block);
  *entry = (Entry){block, shadow, bucket->newest}, bucket->newest = entry;
  unlock(bucket);
}

/* Remove the entry, and tell whether it was there. Blocks may have had one address in turn, but their shadows differ.
   A null shadow matches any. */
static int remove_entry(void *block, void *shadow) {
  Bucket *bucket = locked(block);
  Entry **link = &bucket->newest;
  while (*link && ((*link)->block != block || (shadow && (*link)->shadow != shadow))) link = &(*link)->next;
  Entry *found = *link;
  if (found) *link = found->next;
  unlock(bucket);
  int was_there = found != 0;
  return free(found), was_there;
}

/* Under a nested request a block has several shadows, and a shadow has shadows of its own. */
void forget(void *block) {
  while (remove_entry(block, 0)) {}
}

long take(void *block, void *shadow) {
  if (remove_entry(block, shadow)) return 1;
  return forget(shadow), 0;
}
