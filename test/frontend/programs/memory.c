/* Pointers, structs, allocation and copies. Each function of one number is checked in both modes against its slope. */

#include <assert.h>
#include <enzyme.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

#define BOTH_MODES(f, x) NEAR(__enzyme_autodiff(f, x), SLOPE(f, x)), NEAR(__enzyme_fwddiff(f, x, 1.0), SLOPE(f, x))
#define APART __attribute__((noinline))

void __enzyme_autodiff_void(void *, ...);

typedef struct Node { int id; double value; float weight; struct Node *next; } Node;

APART static Node *prepend(Node *list, double value) {
  Node *node = malloc(sizeof *node);
  *node = (Node){list ? list->id + 1 : 1, value, 0.5f, list};
  return node;
}

static double linked_list(double x) {
  Node *list = NULL;
  for (int i = 0; i < 4; i++) list = prepend(list, sin(x + i));
  double sum = 0;
  for (Node *node = list; node; node = node->next) sum = sum * node->value + node->id * node->weight;
  while (list) {
    Node *next = list->next;
    free(list);
    list = next;
  }
  return sum;
}

typedef struct Tree { double value; struct Tree *left, *right; } Tree;

static Tree *grow(int depth, double x) {
  if (depth == 0) return NULL;
  Tree *tree = calloc(1, sizeof *tree);
  tree->value = x, tree->left = grow(depth - 1, x * x), tree->right = grow(depth - 1, cos(x));
  return tree;
}

static double fell(Tree *tree) {
  if (!tree) return 1;
  double total = tree->value + fell(tree->left) * fell(tree->right);
  free(tree);
  return total;
}

static double tree(double x) { return fell(grow(3, x)); }

static double growing_array(double x) {
  double *data = NULL, product = 1;
  for (int n = 1; n < 9; n++) {
    data = realloc(data, n * sizeof *data);
    data[n - 1] = n == 1 ? x : data[n - 2] * 0.9 + 0.1 * x * x;
  }
  for (int i = 0; i < 8; i++) product *= data[i];
  free(data);
  return product;
}

static volatile int five = 5;

static double copies(double x) {
  int n = five;
  double a[6], *b = malloc(n * sizeof *b);
  if (!b) abort();
  for (int i = 0; i < 6; i++) a[i] = sin(x * (i + 1));
  memmove(a + 1, a, n * sizeof *a);
  memcpy(b, a + 1, n * sizeof *a);
  memmove(b, b + 2, (n - 2) * sizeof *b);
  memset(a, 0, (n - 3) * sizeof *a);
  double sum = 0;
  for (int i = 0; i < n; i++) sum += (a[i] + i) * b[i];
  free(b);
  return sum;
}

typedef struct { char name[5]; double position[40]; double *scale; short count; } Body;

APART static void assign(Body *to, const Body *from) { *to = *from; }

static double mixed_struct(double x) {
  double scale = x * x;
  Body first = {"body", {0}, &scale, 3}, second;
  for (int i = 0; i < first.count; i++) first.position[i] = x + i;
  assign(&second, &first);
  first.position[1] = 0;
  return second.position[1] * *second.scale * second.count * strlen(second.name);
}

static double varying_length(double x) {
  double sum = 0;
  for (int n = 1; n < five; n++) {
    double powers[n];
    Node nodes[n];
    for (int i = 0; i < n; i++) powers[i] = i ? powers[i - 1] * x : x, nodes[i].value = powers[i], nodes[i].id = i;
    for (int i = 0; i < n; i++) sum += powers[i] * nodes[n - 1 - i].value * nodes[i].id;
  }
  return sum;
}

static double scratch[3];
static const double table[3] = {1, 2, 3};
static int calls;

static double globals(double x) {
  calls++;
  for (int i = 0; i < 3; i++) scratch[i] = x * table[i];
  const double *chosen = x > 1 ? table : scratch;
  return scratch[five - 3] * chosen[1];
}

static double branches(double x) {
  double y = x;
  for (int i = 0; i < 20; i++) {
    assert(y < 100);
    switch (i % 4) {
    case 0: y *= x; continue;
    case 1: y += sin(y); /* falls through */
    case 2: y = sqrt(y + 1); break;
    default: if (i > 9) goto done;
    }
    do y *= 0.9; while (y > 1.2);
  }
done:
  return y;
}

static double twice(double x) { return 2 * x; }
static double (*steps[])(double) = {twice, sin, exp};

static double function_table(double x) {
  for (int i = 0; i < five; i++) x = steps[i % 3](x);
  return x;
}

typedef struct { float x, y, z; } Vector;

APART static Vector cross(Vector a, Vector b) {
  return (Vector){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

static double small_structs(double x) { return cross((Vector){x, 2, 3}, (Vector){4, x * x, 6}).z; }

static double complex_numbers(double x) {
  _Complex double z = x + 2.0i;
  return __builtin_cabs(z * z / (z + 1));
}

APART static double walk(const double *begin, const double *end, const double *mark) {
  double product = 1;
  for (const double *p = begin; p != end; p++) product *= p == mark ? 2 : *p;
  for (const double *p = begin, *q = begin + 1; p < end - 1; p += 2, q++) product += *p * *q;
  return product;
}

static double cursors(double x) {
  double a[6], *p = a;
  do *p++ = x += 0.1; while (p != a + five + 1);
  return walk(a, p, a + 2) + walk(a + 1, p, a) + walk(p, p, p);
}

typedef struct { float weight; int count; } Tally;

static Tally tally(float weight) { return (Tally){weight * weight, five}; }
static double packed_struct(double x) { return tally(x).weight * tally(x).count; }

typedef struct { int is_real; union { double real; long whole; }; } Number;

APART static double value_of(const Number *n) { return n->is_real ? n->real : n->whole; }

static double tagged_union(double x) {
  Number n = {1, {.real = x * x}};
  double first = value_of(&n);
  n.is_real = 0, n.whole = five;
  return first * value_of(&n);
}

static const double *weights = table;

APART static double optional(const double *weights, double *cell, double x) {
  if (cell) x = *cell = x * x;
  return weights ? x * weights[1] : x;
}

static double maybe_null(double x) {
  double cell;
  return optional(five > 1 ? weights : NULL, five > 2 ? &cell : NULL, x);
}

static double extended(double x) {
  long double y = x;
  for (int i = 0; i < five; i++) y = y * sinl(y) + 1;
  return y;
}

typedef struct { int n; const int *order; double *data; } Permuted;

static double through_struct(Permuted *p) {
  double sum = 0;
  for (int i = 0; i < p->n; i++) sum += i * p->data[p->order[i]] * p->data[i];
  return sum;
}

static void copy_out(double *to, const double *from, int *counts, int n) {
  memcpy(to, from, n * sizeof *to);
  counts[n]++;
}

static double behind(const double *middle, int n) { return middle[-n] * middle[n]; }

/* Each block is freed long before the reverse sweep makes its shadow. */
static double regrown(double x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) {
    double *cells = malloc(300 * sizeof *cells);
    for (int j = 0; j < 300; j++) cells[j] = x * j;
    cells = realloc(cells, 600 * sizeof *cells);
    sum = sum * x + cells[299];
    free(cells);
  }
  return sum;
}

static _Alignas(double) char arena[64];

APART static double *in_arena(int at) { return (double *)arena + at; }
static double pooled(double x) { return *in_arena(1) = x * x, *in_arena(1) * *in_arena(1); }

/* A copy that starts at `ends` may stay there, or take whole edges. */
typedef struct { int ends[2]; double weight; } Edge;

static double edges(double x) {
  int n = five, ends[] = {1, 3};
  Edge *old = malloc(n * sizeof *old), new[n];
  for (int i = 0; i < n; i++) old[i].weight = x * i;
  memcpy(old->ends, ends, (n - 3) * sizeof *ends);
  old = realloc(old, 2 * n * sizeof *old);
  memcpy(new, old, n * sizeof *old);
  double product = new[old->ends[0]].weight * new[new->ends[1]].weight;
  return free(old), product;
}

int main(void) {
  BOTH_MODES(linked_list, 0.7), BOTH_MODES(tree, 0.7), BOTH_MODES(growing_array, 1.1), BOTH_MODES(copies, 0.7);
  BOTH_MODES(mixed_struct, 0.7), BOTH_MODES(varying_length, 0.7), BOTH_MODES(branches, 0.7);
  BOTH_MODES(globals, 0.7), BOTH_MODES(globals, 1.7), BOTH_MODES(function_table, 0.2), BOTH_MODES(complex_numbers, 0.7);
  BOTH_MODES(tagged_union, 0.7), BOTH_MODES(maybe_null, 0.7), BOTH_MODES(extended, 0.7), BOTH_MODES(cursors, 0.7);
  BOTH_MODES(pooled, 0.7), EQUAL(__enzyme_autodiff(edges, 2.0), 12);
  EQUAL(__enzyme_autodiff(packed_struct, 2.0), 20), EQUAL(calls, 12);
  EQUAL(__enzyme_autodiff(small_structs, 2.0), 12), EQUAL(__enzyme_fwddiff(small_structs, 2.0, 1.0), 12);

  int order[3] = {2, 0, 1}, counts[4] = {0};
  double data[3] = {2, 3, 5}, gradient[3] = {0}, out[3], adjoint[3] = {1, 2, 3};
  __enzyme_autodiff_void(through_struct, &(Permuted){3, order, data}, &(Permuted){.data = gradient});
  EQUAL(gradient[0], 3), EQUAL(gradient[1], 12), EQUAL(gradient[2], 6);
  __enzyme_autodiff_void(copy_out, out, adjoint, data, gradient, counts, counts, 3);
  EQUAL(out[2], 5), EQUAL(gradient[2], 9), EQUAL(adjoint[2], 0), EQUAL(counts[3], 1);
  __enzyme_autodiff_void(behind, data + 1, adjoint + 1, 1);
  EQUAL(adjoint[0], 5), EQUAL(adjoint[2], 2);
  EQUAL(__enzyme_autodiff(regrown, 2.0, 3), 299 * 17);
  return report();
}
