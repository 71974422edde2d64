/* Split-mode calls that go through a global may be interleaved, and their tapes may change threads. */

#include <enzyme.h>
#include <pthread.h>

#include "check.h"

typedef struct { void *tape; double value; } Swept;
typedef struct { double x, slope; void *tape; } Job;
Swept __enzyme_augmentfwd(void *, ...);

static double powers[2];

__attribute__((noinline)) static double product(const double *cells) { return cells[0] * cells[1]; }

static double fourth_power(double x) {
  powers[0] = x, powers[1] = x * x;
  return product(powers) * powers[0];
}

static void *finish(void *given) {
  Job *job = given;
  job->slope = __enzyme_reverse(fourth_power, job->x, 1.0, job->tape);
  return NULL;
}

int main(void) {
  Job jobs[4];
  pthread_t threads[4];
  for (int i = 0; i < 4; i++) jobs[i] = (Job){i + 1, 0, __enzyme_augmentfwd(fourth_power, i + 1.0).tape};
  EQUAL(__enzyme_autodiff(fourth_power, 5.0), 500);
  for (int i = 1; i < 4; i++) pthread_create(threads + i, NULL, finish, jobs + i);
  finish(jobs);
  for (int i = 1; i < 4; i++) pthread_join(threads[i], NULL);
  for (int i = 0; i < 4; i++) EQUAL(jobs[i].slope, 4 * pow(i + 1, 3));
  return report();
}
