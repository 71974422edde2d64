/* A width of W gives what W requests give. */
#include <stdlib.h>
#include "check.h"

typedef struct { double lane[3]; } Three;
typedef struct Node { double value; struct Node *next; } Node;

extern int enzyme_dup, enzyme_dupv, enzyme_const, enzyme_width;
extern double __enzyme_fwddiff(void *, ...);
extern Three __enzyme_fwddiff3(void *, ...);
extern void __enzyme_autodiff(void *, ...);

static double workspace[4];

static void scale(double *to, const double *from, int n, int depth) {
  for (int i = 0; i < n; i++) to[i] = from[i] * from[(i + 1) % n];
  if (depth) scale(workspace, to, n, depth - 1);
}

static double on_arrays(double *x, int n) {
  double local[4], *heap = malloc(n * sizeof *heap), *chosen = NULL, total = 0;
  scale(local, x, n, 0);
  scale(heap, local, n, 1);
  for (int i = 0; i < n; i++) {
    chosen = x[i] > 1 ? heap : local;
    total += chosen[i] * workspace[i];
    x[i] *= total;
  }
  free(heap);
  return total;
}

static double product(Node *node) { return node ? node->value * product(node->next) : 1; }

static double on_a_list(double *x, int n) {
  Node *head = NULL;
  for (int i = 0; i < n; i++) {
    Node *node = malloc(sizeof *node);
    node->value = x[i] * x[i], node->next = head, head = node;
  }
  double result = product(head);
  while (head) {
    Node *next = head->next;
    free(head), head = next;
  }
  return result;
}

static const double point[4] = {0.5, 1.25, 0.75, 1.5};

static double *reset(double *x) {
  for (int i = 0; i < 4; i++) x[i] = point[i];
  return x;
}

static void seed(double wide[3][4], double narrow[3][4]) {
  for (int i = 0; i < 12; i++) wide[i / 4][i % 4] = narrow[i / 4][i % 4] = 1.0 / (i + 1);
}

#define COMPARE(f)                                                                                        \
  do {                                                                                                    \
    double x[4], wide[3][4], narrow[3][4];                                                                \
    seed(wide, narrow);                                                                                   \
    Three tangents = __enzyme_fwddiff3(f, enzyme_width, 3, enzyme_dup, reset(x), wide[0], wide[1], wide[2], 4); \
    for (int k = 0; k < 3; k++) EQUAL(tangents.lane[k], __enzyme_fwddiff(f, enzyme_dup, reset(x), narrow[k], 4)); \
    __enzyme_autodiff(f, enzyme_width, 3, enzyme_dupv, sizeof wide[0], reset(x), wide[0], 4);              \
    for (int k = 0; k < 3; k++) __enzyme_autodiff(f, enzyme_dup, reset(x), narrow[k], 4);                  \
    for (int i = 0; i < 12; i++) EQUAL(wide[i / 4][i % 4], narrow[i / 4][i % 4]);                          \
  } while (0)

int main(void) {
  COMPARE(on_arrays);
  COMPARE(on_a_list);
  return report();
}
