/* Functions of the C and C++ libraries that are differentiated through these plain definitions. */

#ifndef REAL

typedef __SIZE_TYPE__ size_t;

void *malloc(size_t), *aligned_alloc(size_t, size_t), *realloc(void *, size_t), free(void *);
int *__errno_location(void);

enum { NO_MEMORY = 12, INVALID = 22 };

/* Memory. */

int posix_memalign(void **result, size_t alignment, size_t size) {
  if (alignment < sizeof(void *) || alignment & (alignment - 1)) return INVALID;
  void *block = aligned_alloc(alignment, size);
  if (!block) return NO_MEMORY;
  *result = block;
  return 0;
}

void *reallocarray(void *block, size_t count, size_t size) {
  if (!size || count <= __SIZE_MAX__ / size) return realloc(block, count * size);
  *__errno_location() = NO_MEMORY;
  return 0;
}

/* These are inlined, so that the sizes of their copies are known. */
#define INLINED __attribute__((always_inline))

INLINED void bzero(void *to, size_t size) { __builtin_memset(to, 0, size); }
INLINED void explicit_bzero(void *to, size_t size) { __builtin_memset(to, 0, size); }
INLINED void bcopy(const void *from, void *to, size_t size) { __builtin_memmove(to, from, size); }
INLINED void *mempcpy(void *to, const void *from, size_t size) {
  return (char *)__builtin_memcpy(to, from, size) + size;
}

/* Sorting and searching. */

/* `(char *)array + index * size`, which keeps sight of what the elements hold. */
void *element(const void *array, size_t index, size_t size) __asm__("enzyme.element");

typedef int Compare(const void *, const void *);
typedef int CompareWith(const void *, const void *, void *);

/* Merge ever longer runs of indices, and only then move the elements. Equal ones keep their order, as in glibc.
   One of the comparisons is null. */
INLINED static void sort(void *array, size_t count, size_t size, Compare *plain, CompareWith *with, void *context) {
  if (count < 2 || !size) return;
  size_t *order = malloc(count * sizeof *order), *merged = malloc(count * sizeof *merged);
  void *old = malloc(count * size);
  if (!order || !merged || !old) __builtin_abort();
  for (size_t k = 0; k < count; k++) order[k] = k;
  for (size_t run = 1; run < count; run *= 2) {
    for (size_t start = 0; start < count; start += 2 * run) {
      size_t middle = start + run < count ? start + run : count, end = middle + run < count ? middle + run : count;
      for (size_t k = start, left = start, right = middle; k < end; k++) {
        int takes_left = right == end;
        if (left < middle && right < end) {
          const void *a = element(array, order[left], size), *b = element(array, order[right], size);
          takes_left = (plain ? plain(a, b) : with(a, b, context)) <= 0;
        }
        merged[k] = order[takes_left ? left++ : right++];
      }
    }
    for (size_t k = 0; k < count; k++) order[k] = merged[k];
  }
  for (size_t k = 0; k < count; k++) __builtin_memcpy(element(old, k, size), element(array, k, size), size);
  for (size_t k = 0; k < count; k++) __builtin_memcpy(element(array, k, size), element(old, order[k], size), size);
  free(old), free(merged), free(order);
}

INLINED void qsort(void *array, size_t count, size_t size, Compare *compare) {
  sort(array, count, size, compare, 0, 0);
}

INLINED void qsort_r(void *array, size_t count, size_t size, CompareWith *compare, void *context) {
  sort(array, count, size, 0, compare, context);
}

INLINED void *bsearch(const void *key, const void *array, size_t count, size_t size, Compare *compare) {
  for (size_t first = 0, end = count; first < end;) {
    size_t middle = (first + end) / 2;
    int order = compare(key, element(array, middle, size));
    if (order == 0) return element(array, middle, size);
    if (order < 0) end = middle;
    else first = middle + 1;
  }
  return 0;
}

/* `dynamic_cast` gives an address in the object that it is given. The library says how far away that is. */

char *__dynamic_cast(const char *, const void *, const void *, long);
const char *cast(const char *, const void *, const void *, long) __asm__("enzyme.own.__dynamic_cast");

const char *cast(const char *object, const void *from, const void *to, long hint) {
  const char *found = __dynamic_cast(object, from, to, hint);
  return found ? object + (found - object) : 0;
}

#define PASTED(name, suffix) name##suffix
#define WITH_SUFFIX(name, suffix) PASTED(name, suffix)
#define GENERIC "definitions.c"
#include "precisions.h"

#else

/* What is left of `<math.h>`. */

REAL F(drem)(REAL x, REAL y) { return MATH(remainder)(x, y); }

REAL F(significand)(REAL x) {
  int exponent;
  return 2 * MATH(frexp)(x, &exponent);
}

REAL F(scalbln)(REAL x, long exponent) {
  enum { ENOUGH = 1 << 20 };
  return MATH(scalbn)(x, exponent < -ENOUGH ? -ENOUGH : exponent > ENOUGH ? ENOUGH : exponent);
}

OWN(REAL, nexttoward, REAL x, long double target) {
  REAL value = F(nexttoward)(x, target);
  return isfinite(x) ? VARYING_AS(value, x) : value;
}

OWN(REAL, remquo, REAL x, REAL y, int *quotient) {
  F(remquo)(x, y, quotient);
  return MATH(remainder)(x, y);
}

/* The sign of gamma changes at each pole. */
REAL WITH_SUFFIX(F(lgamma), _r)(REAL x, int *sign) {
  *sign = (x == 0 ? __builtin_signbit(x) : x < 0 && MATH(floor)(x) != x && MATH(fmod)(MATH(floor)(x), 2) != 0) ? -1 : 1;
  return MATH(lgamma)(x);
}

#endif
