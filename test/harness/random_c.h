/* What the random C functions use. */

#include "random_checks.h"

typedef struct { double value; int at; double *cells; } Record;
typedef struct Node { double value; struct Node *next; } Node;

typedef unsigned long __attribute__((may_alias)) Word;

extern double published, table[8];
double weight(int), total(const Record *);
void advance(void);

static volatile int one = 1;
static long printed;

static __attribute__((noinline)) void clear(void *start, size_t size) {
  for (char *p = start; size--;) *p++ = 0;
}

static __attribute__((noinline)) void copy(void *to, const void *from, size_t size) {
  for (size_t i = 0; i < size; i++) ((char *)to)[i] = ((const char *)from)[i];
}

static __attribute__((noinline)) Record exchanged(Record record) {
  double old = record.cells[record.at];
  record.cells[record.at] = sin(record.value * old);
  return (Record){old, (record.at + 1) % SIZE, record.cells};
}

static Node *linked(double value, Node *next) {
  Node *node = malloc(sizeof *node);
  *node = (Node){value, next};
  return node;
}

static Node *unlinked(Node *node) {
  Node *next = node->next;
  free(node);
  return next;
}
