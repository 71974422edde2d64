/* Floats that are cleared as integers, integers that lie beside floats, and allocations that fail. */

#include <enzyme.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

#define APART static __attribute__((noinline))
#define BOTH(f, x, slope) EQUAL(__enzyme_autodiff(f, x), slope), EQUAL(__enzyme_fwddiff(f, x, 1.0), slope)

static volatile size_t three = 3, too_much = (size_t)1 << 60;

APART void clear_bytes(void *start, size_t size) {
  for (size_t i = 0; i < size; i++) ((char *)start)[i] = 0;
}

APART void clear_by_cursor(void *start, size_t size) {
  for (unsigned char *p = (unsigned char *)start + size; p != start;) *--p = 0;
}

APART void clear_words(void *start, size_t size) {
  for (size_t i = 0; i < size / sizeof(unsigned); i++) ((unsigned *)start)[i] = 0;
}

typedef struct { char name[8]; long count; double sum; } Tally;

#define CLEARING(clear) \
  static double with_##clear(double x) { \
    Tally tally; \
    double total = 0; \
    for (size_t round = 1; round <= three; round++) { \
      clear(&tally, 8 * three); \
      tally.sum += round * x, tally.count++; \
      total += tally.sum * tally.count; \
    } \
    return total; \
  }
CLEARING(clear_bytes)
CLEARING(clear_by_cursor)
CLEARING(clear_words)

static uint64_t slots[2];
APART void put(int at, double value) { memcpy(slots + at, &value, sizeof value); }
APART double get(int at) { double value; return memcpy(&value, slots + at, sizeof value), value; }
static double through_words(double x) { return put(0, x), put(1, x * x), get(0) + get(1); }

typedef struct { double weights[3]; int order[3]; char label[6]; } Row;
APART void reorder(int *to, const int *from, size_t count) { for (size_t i = 0; i < count; i++) to[i] = from[count - 1 - i]; }
APART void relabel(char *to, const char *from) { while ((*to++ = *from++)) {} }

static double beside_floats(double x) {
  Row first = {{x, 2 * x, 3 * x}, {0, 1, 2}, "first"}, second = first;
  reorder(second.order, first.order, three);
  relabel(second.label, first.label + 1);
  return second.weights[second.order[0]] * strlen(second.label) + first.weights[0];
}

static double in_an_arena(double x) {
  char *arena = malloc(100);
  double *cells = (double *)(arena + 8 * three);
  int *from = (int *)(arena + 16 * three), *to = (int *)(arena + 20 * three);
  for (size_t i = 0; i < three; i++) cells[i] = x * i, from[i] = i;
  for (size_t i = 0; i < three; i++) to[i] = from[three - 1 - i];
  double chosen = cells[to[0]];
  free(arena);
  return chosen;
}

static double failing_malloc(double x) {
  size_t count = too_much / 8;
  double *cells = malloc(count * sizeof *cells);
  if (!cells) return 5 * x;
  cells[three] = x, cells[0] = 1;
  x = cells[three] * cells[three - 3];
  free(cells);
  return x;
}

static double failing_realloc(double x) {
  double *cells = calloc(three, sizeof *cells);
  cells[1] = x * x;
  double *larger = realloc(cells, too_much);
  x = (larger ? larger : cells)[1];
  return realloc(larger ? larger : cells, three - 3) ? -x : x;
}

int main(void) {
  BOTH(with_clear_bytes, 2.0, 6);
  BOTH(with_clear_by_cursor, 2.0, 6);
  BOTH(with_clear_words, 2.0, 6);
  BOTH(through_words, 2.0, 5);
  BOTH(beside_floats, 2.0, 13);
  BOTH(in_an_arena, 2.0, 2);
  BOTH(failing_malloc, 2.0, 5);
  BOTH(failing_realloc, 2.0, 4);
  return report();
}
