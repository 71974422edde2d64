/* Small and middling tapes are kept for the next call, by whichever thread releases them, and only until that thread ends. */

#include <enzyme.h>
#include <malloc.h>
#include <pthread.h>

#include "check.h"

typedef struct { void *tape; double value; } Taped;
Taped __enzyme_augmentfwd_taped(void *, ...);
double __enzyme_reverse_slope(void *, ...);

enum { TAPES = 200 };
static void *tapes[TAPES];
static volatile long mallocs;

void *__libc_malloc(size_t);
void *malloc(size_t size) { return mallocs++, __libc_malloc(size); }

static size_t held(void) { return mallinfo2().uordblks; }

/* Each level has an array of its own size. */
static double nested(double x, int depth) {
  for (int i = 0; i < depth; i++) x = sin(x);
  for (int i = 0; i < depth; i++) x += 0.3 * nested(x, i);
  return x;
}

static double of_depth_six(double x) { return nested(x, 6); }

static void *first_halves(void *unused) {
  for (int i = 0; i < TAPES; i++) tapes[i] = __enzyme_augmentfwd_taped(nested, 0.5, 6).tape;
  return 0;
}

static void *second_halves(void *sum) {
  *(double *)sum = __enzyme_autodiff((void *)nested, 0.5, 6);
  for (int i = 1; i <= TAPES; i++) *(double *)sum += __enzyme_reverse_slope(nested, 0.5, 6, 1.0, tapes[i % TAPES]);
  return 0;
}

/* Tapes of many sizes, from 4 KB to 5 MB, that are all in use at once. */
static double stages(double x) {
  for (int n = 500; n < 700000; n += n / 2)
    for (int i = 0; i < n; i++) x -= 1e-7 * x * x;
  return x;
}

static void *twice(void *unused) {
  double slope = __enzyme_autodiff((void *)stages, 0.5);
  long first = mallocs;
  EQUAL(__enzyme_autodiff((void *)stages, 0.5), slope), EQUAL(mallocs < first + 3, 1), NEAR(slope, SLOPE(stages, 0.5));
  return 0;
}

static void on_a_thread(void *(*work)(void *), void *argument) {
  pthread_t thread;
  pthread_create(&thread, 0, work, argument), pthread_join(thread, 0);
}

int main(void) {
  double slope = __enzyme_autodiff((void *)nested, 0.5, 6), sum;
  long first = mallocs;
  double again = __enzyme_autodiff((void *)nested, 0.5, 6);
  EQUAL(mallocs, first), EQUAL(first > 10, 1), EQUAL(again, slope), NEAR(slope, SLOPE(of_depth_six, 0.5));

  size_t before = 0;
  for (int round = 0; round < 4; round++) {
    if (round == 1) before = held();
    on_a_thread(first_halves, 0), on_a_thread(second_halves, &sum);
    EQUAL(sum, (TAPES + 1) * slope);
  }
  EQUAL(held() < before + 2000, 1);

  on_a_thread(twice, 0);
  before = held() + mallinfo2().hblkhd;
  on_a_thread(twice, 0);
  EQUAL(held() + mallinfo2().hblkhd < before + 2000, 1);
  return report();
}
