/* Linking the nodes of a shadow container in the same way as those of its primal: see `markers/pairing.py`. */

#define _GNU_SOURCE
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum Kind { TREE, TABLE, LIST, VECTOR, ARRAY, INTEGER, TEXT };

/* A part of an object, as `extraction/containers.py` has it. The parts of its key and of its value follow it. */
typedef struct __attribute__((packed)) {
  int64_t kind, offset, size, count, key_parts, value_parts;
} Part;

typedef struct {
  const Part *first, *end;
  const char *message;
} Parts;

void pair(char *primal, char *shadow, const Part *, int64_t count, const char *) __asm__("enzyme.pair_containers");
_Noreturn void fail(const char *) __asm__("enzyme.fail");
void *new(size_t) __asm__("_Znwm"), delete(void *) __asm__("_ZdlPv");

static void pair_parts(void *primal, void *shadow, Parts parts);

static void *room_for(size_t count, size_t size) {
  void *room = malloc(count * size);
  if (!room) fail("error: cannot allocate the memory to pair a container with its shadow");
  return room;
}

/* Threads may share a shadow that they only read, so one that is in order is not written. */
#define SET(place, value) ((place) != (value) ? (void)((place) = (value)) : (void)0)

/* Trees. Nodes pair up by their rank. */

typedef struct Node {
  int colour;
  struct Node *parent, *left, *right;
} Node;

typedef struct {
  Node header;
  size_t size;
} Tree;

static Node **list_nodes(Node *node, Node **to) {
  if (!node) return to;
  *(to = list_nodes(node->left, to)) = node;
  return list_nodes(node->right, to + 1);
}

/* Build a tree of the same shape from the `unused` nodes, and return its root. */
static Node *imitate(Node *primal, Node ***unused, Parts value) {
  if (!primal) return 0;
  Node *left = imitate(primal->left, unused, value), *node = *(*unused)++;
  Node *right = imitate(primal->right, unused, value);
  SET(node->colour, primal->colour), SET(node->left, left), SET(node->right, right);
  if (left) SET(left->parent, node);
  if (right) SET(right->parent, node);
  pair_parts(primal, node, value);
  return node;
}

static void pair_trees(Tree *primal, Tree *shadow, Parts value) {
  if (primal->size != shadow->size || !primal->size) return;
  Node **nodes = room_for(shadow->size, sizeof *nodes), **unused = nodes;
  list_nodes(shadow->header.parent, nodes);
  Node *root = imitate(primal->header.parent, &unused, value);
  SET(shadow->header.parent, root), SET(root->parent, &shadow->header);
  free(nodes);
}

/* Hash tables. All nodes are in one chain, and a bucket points to the link before its first. They pair up by key. */

typedef struct Link {
  struct Link *next;
} Link;

typedef struct {
  Link **buckets;
  size_t bucket_count;
  Link start;
  size_t size;
  float load;
  size_t next_resize;
  Link *only_bucket;
} Table;

typedef struct {
  const char *bytes;
  size_t size;
} Text;

static int compare_keys(const void *one, const void *other, Parts key) {
  for (const Part *part = key.first; part < key.end; part++) {
    Text a = {(char *)one + part->offset, part->size}, b = {(char *)other + part->offset, part->size};
    if (part->kind == TEXT) a = *(Text *)a.bytes, b = *(Text *)b.bytes;
    int order = a.size != b.size ? (a.size < b.size ? -1 : 1) : memcmp(a.bytes, b.bytes, a.size);
    if (order) return order;
  }
  return 0;
}

static int look_alike(Table *primal, Table *shadow, Parts key) {
  if (primal->bucket_count != shadow->bucket_count) return 0;
  for (size_t k = 0; k < primal->bucket_count; k++)
    if (!primal->buckets[k] != !shadow->buckets[k]) return 0;
  for (Link *a = primal->start.next, *b = shadow->start.next; a; a = a->next, b = b->next)
    if (compare_keys(a, b, key)) return 0;
  return 1;
}

typedef struct {
  Link *primal, *shadow;
} Twins;

static int by_key(const void *a, const void *b, void *key) {
  return compare_keys(*(Link **)a, *(Link **)b, *(Parts *)key);
}

static int by_address(const void *a, const void *b) {
  uintptr_t left = (uintptr_t)((Twins *)a)->primal, right = (uintptr_t)((Twins *)b)->primal;
  return (left > right) - (left < right);
}

static Link **sorted_links(Table *table, Parts key) {
  Link **links = room_for(table->size, sizeof *links), **to = links;
  for (Link *link = table->start.next; link; link = link->next) *to++ = link;
  qsort_r(links, table->size, sizeof *links, by_key, &key);
  return links;
}

static Link *twin_of(Link *link, Twins *twins, size_t count) {
  return link ? ((Twins *)bsearch(&(Twins){link, 0}, twins, count, sizeof *twins, by_address))->shadow : 0;
}

static void relink(Table *primal, Table *shadow, Parts key) {
  if (key.first == key.end) fail(key.message);
  size_t count = primal->size + 1;
  Link **ours = sorted_links(primal, key), **theirs = sorted_links(shadow, key);
  Twins *twins = room_for(count, sizeof *twins);
  twins[primal->size] = (Twins){&primal->start, &shadow->start};
  for (size_t k = 0; k < primal->size; k++) {
    if (compare_keys(ours[k], theirs[k], key)) fail(key.message);
    twins[k] = (Twins){ours[k], theirs[k]};
  }
  qsort(twins, count, sizeof *twins, by_address);
  if (shadow->bucket_count != primal->bucket_count) {
    Link **buckets = primal->bucket_count == 1 ? &shadow->only_bucket : new(primal->bucket_count * sizeof *buckets);
    if (shadow->buckets != &shadow->only_bucket) delete(shadow->buckets);
    shadow->buckets = buckets, shadow->bucket_count = primal->bucket_count, shadow->next_resize = primal->next_resize;
  }
  for (size_t k = 0; k < count; k++) twins[k].shadow->next = twin_of(twins[k].primal->next, twins, count);
  for (size_t k = 0; k < primal->bucket_count; k++) shadow->buckets[k] = twin_of(primal->buckets[k], twins, count);
  free(twins), free(theirs), free(ours);
}

static void pair_tables(Table *primal, Table *shadow, Parts key, Parts value) {
  if (primal->size != shadow->size || !primal->size) return;
  if (!look_alike(primal, shadow, key)) relink(primal, shadow, key);
  for (Link *a = primal->start.next, *b = shadow->start.next; a; a = a->next, b = b->next) pair_parts(a, b, value);
}

/* Sequences, which may hold containers. */

typedef struct {
  char *first, *end;
} Vector;

static void pair_arrays(char *primal, char *shadow, size_t bytes, size_t step, Parts value) {
  for (size_t offset = 0; offset < bytes; offset += step) pair_parts(primal + offset, shadow + offset, value);
}

static void pair_vectors(Vector *primal, Vector *shadow, size_t step, Parts value) {
  size_t bytes = primal->end - primal->first;
  if (bytes == (size_t)(shadow->end - shadow->first)) pair_arrays(primal->first, shadow->first, bytes, step, value);
}

static void pair_lists(Link *primal, Link *shadow, Parts value) {
  for (Link *a = primal->next, *b = shadow->next; b && a != primal && b != shadow; a = a->next, b = b->next)
    pair_parts(a, b, value);
}

static void pair_parts(void *primal, void *shadow, Parts parts) {
  for (const Part *part = parts.first; part < parts.end; part += 1 + part->key_parts + part->value_parts) {
    Parts key = {part + 1, part + 1 + part->key_parts, parts.message};
    Parts value = {key.end, key.end + part->value_parts, parts.message};
    void *a = (char *)primal + part->offset, *b = (char *)shadow + part->offset;
    if (part->kind == TREE) pair_trees(a, b, value);
    else if (part->kind == TABLE) pair_tables(a, b, key, value);
    else if (part->kind == LIST) pair_lists(a, b, value);
    else if (part->kind == VECTOR) pair_vectors(a, b, part->size, value);
    else pair_arrays(a, b, part->size * part->count, part->size, value);
  }
}

void pair(char *primal, char *shadow, const Part *parts, int64_t count, const char *message) {
  if (primal && shadow && primal != shadow) pair_parts(primal, shadow, (Parts){parts, parts + count, message});
}
