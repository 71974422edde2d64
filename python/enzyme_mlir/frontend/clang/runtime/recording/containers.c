/* Pairing a container with its shadows while the function is being recorded: see `markers/pairing.py`.

   That cannot wait for `link`, since the function may change the container. No shadow is written before `link`, so the
   shadow of a pointer is found by making, in the shadows, the same loads that have led to the pointer. */

#include "recording.h"

void foresee_shadow(Recording *, Id argument, size_t lane, size_t width, char *shadow) EXPORT(foresee_shadow);
void container(Recording *, char *at, Label, void *parts, void *(*report)(char *, char *, void *)) EXPORT(container);

static char **foreseen(Recording *r, uint32_t root, size_t lane) {
  while (r->foreseen_count < (root + 1) * r->width) APPEND(r->foreseen, r->foreseen_count, r->foreseen_room, 0);
  return &r->foreseen[root * r->width + lane];
}

void foresee_shadow(Recording *r, Id argument, size_t lane, size_t width, char *shadow) {
  Node *node = node_of(r, argument);
  r->width = width, *foreseen(r, node->root, lane) = shadow ? shadow : pointer_in(node);
}

/* The shadow of the pointer in a cell, or the pointer itself. That of the root it was read through must be known. */
static char *shadow_in(Recording *r, Node *node, size_t lane) {
  char *base = r->roots[node->read_through].base, *holder = *foreseen(r, node->read_through, lane), *shadow = 0;
  if (node->cell && holder && holder != base) memcpy(&shadow, holder + (node->cell - 4 - base), sizeof shadow);
  return shadow ? shadow : pointer_in(node);
}

/* The way back to an argument may be as long as a list, so this does not recurse. */
static char *shadow_of(Recording *r, Node *node, size_t lane) {
  uint32_t *way = 0;
  size_t length = 0, room = 0;
  for (uint32_t root = node->read_through; r->roots[root].input && !*foreseen(r, root, lane);) {
    APPEND(way, length, room, root);
    root = node_of(r, r->roots[root].input)->read_through;
  }
  while (length--) {
    char *shadow = shadow_in(r, node_of(r, r->roots[way[length]].input), lane);
    *foreseen(r, way[length], lane) = shadow;
  }
  free(way);
  char *known = *foreseen(r, node->root, lane);
  return known ? known : shadow_in(r, node, lane);
}

void container(Recording *r, char *at, Label pointer, void *parts, void *(*report)(char *, char *, void *)) {
  Node *node = is_node(r, pointer >> 32) ? node_of(r, pointer >> 32) : 0;
  for (size_t lane = 0; node && node->kind == INPUT && lane < r->width; lane++)
    report(at, shadow_of(r, node, lane) + (at - pointer_in(node)), parts);
}
