/* Making a shadow container fit its primal, or stopping the program: see `markers/pairing.py`. */

#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum Kind { TREE, TABLE, LIST, VECTOR, ARRAY, CHAIN, DEQUE, TREE_NODE, TABLE_NODE, INTEGER, TEXT };

/* A part of an object, as `extraction/containers.py` has it. The parts of its key and of its value follow it. */
typedef struct __attribute__((packed)) {
  int64_t kind, offset, size, count, key_parts, value_parts;
} Part;

typedef struct {
  const Part *first, *end;
} Parts;

/* A container that needs no more looking at while `round` lasts. */
typedef struct {
  void *primal, *shadow;
  size_t round;
} Seen;

/* One call of a derivative. */
typedef struct Scope {
  struct Scope *outer;
  const char *place;
  const char *argument; /* The one that the request is looking at, if any. */
  long is_second_half;
  Seen *seen; /* A hash table, with linear probing. Its capacity is a power of two. */
  size_t count, capacity, round;
} Scope;

static _Thread_local Scope *scope;

#define EXPORT(name) __asm__("enzyme.container_" #name) __attribute__((noinline))
void begin(const char *place, long is_second_half) EXPORT(begin);
void end(void) EXPORT(end);
void again(void) EXPORT(again);
void argument(char *primal, char *shadow, const Part *, const char *name) EXPORT(argument);
void *pair(char *primal, char *shadow, const Part *) EXPORT(pair);
void *made(char *primal, char *shadow, const Part *) EXPORT(made);
uint64_t shape(char *primal, const Part *) EXPORT(shape);
void *expect(uint64_t shape, char *shadow, const Part *) EXPORT(expect);

void defer(void *, void (*)(void *)) __asm__("enzyme.defer"), undefer(size_t) __asm__("enzyme.undefer");
_Noreturn void fail(const char *) __asm__("enzyme.fail");
void *new(size_t) __asm__("_Znwm"), delete(void *) __asm__("_ZdlPv");

static void pair_parts(void *primal, void *shadow, Parts parts);

static Parts key_of(const Part *part) { return (Parts){part + 1, part + 1 + part->key_parts}; }
static Parts value_of(const Part *part) { return (Parts){key_of(part).end, key_of(part).end + part->value_parts}; }

static _Noreturn void refuse(int kind, const char *fault, const char *hint) {
  static const char *const names[] = {
      [TREE] = "map or set", [TABLE] = "hash table", [LIST] = "list",            [VECTOR] = "vector",
      [CHAIN] = "list",      [DEQUE] = "deque",      [TREE_NODE] = "map or set", [TABLE_NODE] = "hash table"};
  char line[4096];
  snprintf(line, sizeof line, "%s: error: the shadow of %s holds a %s %s\nhint: %s", scope->place,
           scope->argument ? scope->argument : "an enzyme_dup argument", names[kind], fault, hint);
  fail(line);
}

#define COPY "make the shadow a copy of the primal, and set its floats to zero"
#define MISMATCH "whose nodes do not match its primal's"

/* Keys. */

typedef struct {
  const char *bytes;
  size_t size;
} Text;

static Text bytes_of(const void *node, const Part *part) {
  const char *start = (char *)node + part->offset;
  return part->kind == TEXT ? *(Text *)start : (Text){start, part->size};
}

static int compare_keys(const void *one, const void *other, Parts key) {
  for (const Part *part = key.first; part < key.end; part++) {
    Text a = bytes_of(one, part), b = bytes_of(other, part);
    int order = a.size != b.size ? (a.size < b.size ? -1 : 1) : memcmp(a.bytes, b.bytes, a.size);
    if (order) return order;
  }
  return 0;
}

/* A shadow that a derivative has made may lack its keys. */
static int may_be_twins(const void *primal, const void *shadow, Parts key) {
  for (const Part *part = key.first; part < key.end; part++) {
    Text own = bytes_of(shadow, part);
    while (own.size && !*own.bytes) own.bytes++, own.size--;
    if (own.size && compare_keys(primal, shadow, (Parts){part, part + 1})) return 0;
  }
  return 1;
}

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
static Node *imitate(Node *primal, Node ***unused, Parts key, Parts value) {
  if (!primal) return 0;
  Node *left = imitate(primal->left, unused, key, value), *node = *(*unused)++;
  if (!may_be_twins(primal, node, key)) refuse(TREE, "with other keys than its primal", COPY);
  Node *right = imitate(primal->right, unused, key, value);
  SET(node->colour, primal->colour), SET(node->left, left), SET(node->right, right);
  if (left) SET(left->parent, node);
  if (right) SET(right->parent, node);
  pair_parts(primal, node, value);
  return node;
}

static void pair_trees(Tree *primal, Tree *shadow, Parts key, Parts value) {
  if (!primal->size) return;
  Node **nodes = room_for(shadow->size, sizeof *nodes), **unused = nodes;
  list_nodes(shadow->header.parent, nodes);
  Node *root = imitate(primal->header.parent, &unused, key, value);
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

static uint64_t mixed(uint64_t hash, uint64_t word) { return (hash ^ hash >> 29) * 0x9e3779b97f4a7c15u + word + 1; }

static int look_alike(Table *primal, Table *shadow, Parts key) {
  if (primal->bucket_count != shadow->bucket_count) return 0;
  for (size_t k = 0; k < primal->bucket_count; k++) {
    Link *a = primal->buckets[k], *b = shadow->buckets[k];
    if (!a != !b || (a == &primal->start) != (b == &shadow->start)) return 0;
  }
  for (Link *a = primal->start.next, *b = shadow->start.next; a; a = a->next, b = b->next)
    if (!may_be_twins(a, b, key)) return 0;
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
  if (key.first == key.end) refuse(TABLE, MISMATCH, COPY);
  size_t count = primal->size + 1;
  Link **ours = sorted_links(primal, key), **theirs = sorted_links(shadow, key);
  Twins *twins = room_for(count, sizeof *twins);
  twins[primal->size] = (Twins){&primal->start, &shadow->start};
  for (size_t k = 0; k < primal->size; k++) {
    if (compare_keys(ours[k], theirs[k], key)) refuse(TABLE, MISMATCH, COPY);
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
  if (!look_alike(primal, shadow, key)) relink(primal, shadow, key);
  for (Link *a = primal->start.next, *b = shadow->start.next; a; a = a->next, b = b->next) pair_parts(a, b, value);
}

/* Sequences, which may hold containers. */

typedef struct {
  char *first, *end;
} Vector;

typedef struct {
  char *current, *first, *last, **block;
} Position;

typedef struct {
  char **blocks;
  size_t block_count;
  Position start, finish;
} Deque;

static size_t skipped_in(Deque *deque) { return deque->start.current - deque->start.first; }

static void pair_arrays(char *primal, char *shadow, size_t bytes, size_t step, Parts value) {
  for (size_t at = 0; at < bytes && value.first < value.end; at += step) pair_parts(primal + at, shadow + at, value);
}

static void pair_lists(Link *primal, Link *shadow, Parts value) {
  for (Link *a = primal->next, *b = shadow->next; a && a != primal; a = a->next, b = b->next) pair_parts(a, b, value);
}

/* Any container. */

static size_t size_of(void *container, const Part *part) {
  size_t size = 0;
  Vector *vector = container;
  Deque *deque = container;
  switch (part->kind) {
  case TREE: return ((Tree *)container)->size;
  case TABLE: return ((Table *)container)->size;
  case VECTOR: return (vector->end - vector->first) / part->size;
  case DEQUE:
    size = (deque->finish.block - deque->start.block) * (deque->start.last - deque->start.first);
    return (size + (deque->finish.current - deque->finish.first) - skipped_in(deque)) / part->size;
  case LIST:
  case CHAIN:
    for (Link *link = ((Link *)container)->next; link && link != container; link = link->next) size++;
  }
  return size;
}

/* The shadow of what an inactive function has constructed is all zeros. */
static int is_constructed(void *container, int kind) {
  if (kind == TREE) return ((Node *)container)->left != 0;
  return (kind != TABLE && kind != LIST && kind != DEQUE) || *(void **)container;
}

/* The request leaves nodes that do not fit alone, since the function may never use them. */
static int fits(void *primal, void *shadow, const Part *part) {
  if (!is_constructed(primal, part->kind) || !is_constructed(shadow, part->kind)) return 0;
  size_t wanted = size_of(primal, part), found = size_of(shadow, part);
  int must_fit = part->kind == VECTOR ? !scope->is_second_half && (found || !part->count) : !scope->argument;
  if (found != wanted && must_fit) {
    char fault[100];
    snprintf(fault, sizeof fault, "of size %zu, where the primal has one of size %zu", found, wanted);
    refuse(part->kind, fault, COPY);
  }
  if (part->kind == DEQUE && must_fit && skipped_in(primal) != skipped_in(shadow))
    refuse(DEQUE, "that starts elsewhere in its first block than its primal",
           "push and pop at the front of both alike, or pass a fresh copy as the primal too");
  return found == wanted;
}

static void pair_parts(void *primal, void *shadow, Parts parts) {
  for (const Part *part = parts.first; part < parts.end; part = value_of(part).end) {
    Parts key = key_of(part), value = value_of(part);
    void *a = (char *)primal + part->offset, *b = (char *)shadow + part->offset;
    if (!fits(a, b, part)) continue;
    switch (part->kind) {
    case TREE: pair_trees(a, b, key, value); break;
    case TABLE: pair_tables(a, b, key, value); break;
    case LIST:
    case CHAIN: pair_lists(a, b, value); break;
    case VECTOR: pair_arrays(*(char **)a, *(char **)b, part->size * size_of(a, part), part->size, value); break;
    case ARRAY: pair_arrays(a, b, part->size * part->count, part->size, value);
    }
  }
}

/* Scopes. */

static void close_scope(void *closed) {
  scope = ((Scope *)closed)->outer;
  free(((Scope *)closed)->seen), free(closed);
}

void begin(const char *place, long is_second_half) {
  Scope *opened = room_for(1, sizeof *opened);
  *opened = (Scope){scope, place, .is_second_half = is_second_half, .round = 1};
  defer(scope = opened, close_scope); /* In case of an exception. */
}

void end(void) { undefer(1), close_scope(scope); }

void again(void) {
  if (scope) scope->round++;
}

static Seen *place_of(void *primal, void *shadow) {
  for (size_t at = mixed(mixed((uintptr_t)primal, (uintptr_t)shadow), 0) >> 32;; at++) {
    Seen *seen = &scope->seen[at & (scope->capacity - 1)];
    if (!seen->primal || (seen->primal == primal && seen->shadow == shadow)) return seen;
  }
}

/* Whether the pair has not been seen in this round. It then counts as seen until the round `last` is over. */
static int is_new(void *primal, void *shadow, size_t last) {
  if (!scope || scope->is_second_half) return 0;
  if (2 * scope->count >= scope->capacity) {
    Seen *old = scope->seen, *old_end = old + scope->capacity;
    scope->capacity = old ? 4 * scope->capacity : 16;
    scope->seen = memset(room_for(scope->capacity, sizeof *old), 0, scope->capacity * sizeof *old);
    for (Seen *each = old; each < old_end; each++)
      if (each->primal) *place_of(each->primal, each->shadow) = *each;
    free(old);
  }
  Seen *seen = place_of(primal, shadow), before = *seen;
  scope->count += !before.primal;
  if (before.round < last) *seen = (Seen){primal, shadow, last};
  return before.round < scope->round;
}

void argument(char *primal, char *shadow, const Part *parts, const char *name) {
  scope->argument = name;
  if (primal && shadow && primal != shadow) pair_parts(primal, shadow, value_of(parts));
  scope->argument = 0;
}

static const Part a_tree = {TREE};

/* A shadow may lack the colours, so the header is told by its links: its `left` is no child, but the first node. */
static Node *header_above(Node *node) {
  while (node->parent && (!node->left || (node->left != node->parent && node->left->parent == node)))
    node = node->parent;
  return node;
}

/* An iterator is about to step from a node. A node leads to its tree, but a hash table can only be checked. */
static void pair_nodes(void *primal, void *shadow, const Part *part) {
  if (part->kind == TABLE_NODE) {
    Link *a = ((Link *)primal)->next, *b = ((Link *)shadow)->next;
    if (!a != !b || (a && !may_be_twins(a, b, key_of(part)))) refuse(TABLE, MISMATCH, COPY);
    return;
  }
  Node *a = header_above(primal), *b = header_above(shadow);
  if (is_new(a, b, scope->round)) pair_parts(a, b, (Parts){&a_tree, &a_tree + 1});
  for (Node *p = primal, *s = shadow; p != a || s != b; p = p->parent, s = s->parent)
    if (p == a || s == b || (p->parent != a && (p->parent->left == p) != (s->parent->left == s)))
      refuse(TREE, "iterator at another place than the primal's", "pass the shadow's iterator for the same key");
}

void *pair(char *primal, char *shadow, const Part *parts) {
  const Part *part = parts + 1;
  if (!scope || scope->is_second_half || !shadow || primal == shadow) return shadow;
  if (part->kind >= TREE_NODE) pair_nodes(primal, shadow, part);
  else if (is_new(primal + part->offset, shadow + part->offset, scope->round))
    pair_parts(primal, shadow, value_of(parts));
  return shadow;
}

void *made(char *primal, char *shadow, const Part *parts) {
  return is_new(primal + parts[1].offset, shadow ? shadow + parts[1].offset : 0, SIZE_MAX), shadow;
}

/* Logs. */

static uint64_t shape_of_tree(Node *node, uint64_t hash) {
  return node ? shape_of_tree(node->right, shape_of_tree(node->left, mixed(hash, 1))) : mixed(hash, 0);
}

static uint64_t with_key(Link *link, Parts key, uint64_t hash) {
  for (const Part *part = key.first; link && part < key.end; part++)
    for (Text text = bytes_of(link, part); text.size; text.size--) hash = mixed(hash, *text.bytes++);
  return hash;
}

static uint64_t shape_of_table(Table *table, Parts key, uint64_t hash) {
  for (size_t k = 0; k < table->bucket_count; k++) hash = mixed(hash, !table->buckets[k]);
  for (Link *link = table->start.next; link; link = link->next) hash = with_key(link, key, hash);
  return hash;
}

static void *container_in(char *object, const Part *part) {
  return part->kind == TREE_NODE ? (void *)header_above((Node *)object) : object + part->offset;
}

/* A hash of how the container is linked. It is never 0. */
static uint64_t shape_of(void *container, const Part *part) {
  uint64_t hash = size_of(container, part);
  if (part->kind == TREE || part->kind == TREE_NODE) hash = shape_of_tree(((Node *)container)->parent, hash);
  if (part->kind == TABLE) hash = shape_of_table(container, key_of(part), hash);
  if (part->kind == TABLE_NODE) hash = with_key(((Link *)container)->next, key_of(part), hash);
  if (part->kind == DEQUE) hash = mixed(hash, skipped_in(container));
  return hash << 1 | 1;
}

uint64_t shape(char *primal, const Part *parts) {
  void *container = container_in(primal, parts + 1);
  return scope && is_new(container, 0, scope->round) ? shape_of(container, parts + 1) : 0;
}

void *expect(uint64_t wanted, char *shadow, const Part *parts) {
  const Part *part = parts + 1;
  void *container = wanted && shadow ? container_in(shadow, part) : 0;
  if (container && is_constructed(container, part->kind) && shape_of(container, part) != wanted)
    refuse(part->kind, MISMATCH, COPY);
  return shadow;
}
