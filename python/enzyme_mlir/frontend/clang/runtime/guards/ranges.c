/* The ranges of bytes that a derivative is going to touch, and whether those of different groups are apart.
   `guards/overlap/inspector.py` makes the calls. */

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { FEW = 12, REMEMBERED = 1024 };

typedef struct { uintptr_t pointer, start, stop; long group; } Range;

/* It starts out on the inspector's stack. `has_failed` means that there was no memory for it to grow. */
typedef struct {
  Range *ranges;
  long count, capacity, has_failed;
  Range first[];
} List;

/* By a hash of a pointer: where its range may be in the list. Rows are noted again and again. */
static _Thread_local unsigned positions[REMEMBERED];

void begin(List *list, long bytes) __asm__("enzyme.ranges_begin");
void note(List *list, long group, const char *pointer, long start, long stop) __asm__("enzyme.ranges_note");
long are_apart(List *list) __asm__("enzyme.ranges_are_apart");

void begin(List *list, long bytes) {
  list->ranges = list->first, list->capacity = (bytes - sizeof *list) / sizeof(Range);
  list->count = list->has_failed = 0;
}

static int grow(List *list) {
  Range *larger = malloc(2 * list->capacity * sizeof *larger);
  if (!larger) return 0;
  memcpy(larger, list->ranges, list->count * sizeof *larger);
  if (list->ranges != list->first) free(list->ranges);
  list->ranges = larger, list->capacity *= 2;
  return 1;
}

__attribute__((noinline)) void note(List *list, long group, const char *pointer, long start, long stop) {
  if (!pointer || start >= stop) return;
  Range range = {(uintptr_t)pointer, (uintptr_t)pointer + start, (uintptr_t)pointer + stop, group};
  if (range.stop < range.start) list->has_failed = 1;
  if (list->count >= FEW) {
    unsigned *position = &positions[(range.pointer * 0x9E3779B97F4A7C15 >> 32) % REMEMBERED];
    Range *old = *position < list->count ? &list->ranges[*position] : 0;
    if (old && old->pointer == range.pointer && old->group == group) {
      if (range.start < old->start) old->start = range.start;
      if (range.stop > old->stop) old->stop = range.stop;
      return;
    }
    *position = list->count;
  }
  if (list->count < list->capacity || grow(list)) list->ranges[list->count++] = range;
  else list->has_failed = 1;
}

static int by_start(const void *left, const void *right) {
  const Range *one = left, *other = right;
  return (one->start > other->start) - (one->start < other->start);
}

static int are_few_apart(const Range *ranges, long count) {
  for (const Range *one = ranges; one < ranges + count; one++)
    for (const Range *other = ranges; other < one; other++)
      if (one->group != other->group && one->start < other->stop && other->start < one->stop) return 0;
  return 1;
}

/* In order of their starts, each range need only be compared with the one that has reached furthest. */
static int are_many_apart(Range *ranges, long count) {
  qsort(ranges, count, sizeof *ranges, by_start);
  for (const Range *furthest = ranges, *next = ranges + 1; next < ranges + count; next++) {
    if (next->group != furthest->group && next->start < furthest->stop) return 0;
    if (next->stop > furthest->stop) furthest = next;
  }
  return 1;
}

/* This ends the list. */
__attribute__((noinline)) long are_apart(List *list) {
  long answer = !list->has_failed && (list->count <= FEW ? are_few_apart(list->ranges, list->count)
                                                         : are_many_apart(list->ranges, list->count));
  if (list->ranges != list->first) free(list->ranges);
  return answer;
}
