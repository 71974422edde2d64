/* Evaluating a recording for one lane: `set_shadow` for each pointer, `link`, `seed`, `sweep`, and `derivative`.

   The caller's shadows come in only here. Each root gets the shadow that belongs to it, and then claims the memory that
   was touched through it. What a global or a stored pointer has named of that memory is thereby active too. */

#include <stdio.h>

#include "recording.h"

void set_shadow(Recording *, Id argument, char *shadow) EXPORT(set_shadow);
void link(Recording *) EXPORT(link);
void seed(Recording *, Id, double) EXPORT(seed);
void sweep(Recording *, long is_reverse) EXPORT(sweep);
double derivative(Recording *, Id) EXPORT(derivative);

#define DOUBTFUL UINT32_MAX /* Memory that follows an active argument in one array, and may or may not belong to it. */

static _Noreturn void stop(Recording *r, const char *message) {
  char line[4096];
  snprintf(line, sizeof line, "%s: error: %s", r->place, message);
  fail(line);
}

/* Linking. */

static uint32_t claimant_of(Recording *r, char *cell) {
  Page *page = *entry_of(r, cell);
  return page ? page->roots[offset_of(cell) / 4] : 0;
}

/* Null if the cell is constant. `number` is the root that it was reached through, if any. */
static char *shadow_at(Recording *r, char *cell, uint32_t number) {
  if (!r->roots[number].shadow) number = claimant_of(r, cell);
  if (number == DOUBTFUL)
    stop(r, "an active argument points into an array that the function also uses under another name, beyond the part "
            "that it reaches through the argument; pass the whole array as an enzyme_dup argument");
  Root *root = &r->roots[number];
  return !root->shadow || root->shadow == root->base ? 0 : root->shadow + (cell - root->base);
}

static void claim(Recording *r, char *start, char *stop, uint32_t number) {
  for (char *at = start - offset_of(start); at < stop; at += PAGE) {
    Page *page = *entry_of(r, at);
    size_t first = at < start ? offset_of(start) : 0, last = stop - at < PAGE ? offset_of(stop) : PAGE;
    for (size_t cell = first / 4; page && 4 * cell < last; cell++)
      if (!page->roots[cell] || page->roots[cell] == DOUBTFUL) page->roots[cell] = number;
  }
}

/* The shadow of a pointer that has none of its own, but starts where an active argument does, or inside one. */
static char *borrowed_shadow(Recording *r, Root *root) {
  uint32_t claimant = claimant_of(r, root->base);
  if (root->is_array && claimant && claimant != DOUBTFUL) return shadow_at(r, root->base, claimant);
  for (Root *each = r->roots + 1; each < root && each->is_argument; each++) {
    int is_end = !each->start && claimant_of(r, each->base - 1);
    if (each->shadow == each->base || is_end) continue;
    if (each->base == root->base && (root->is_array || !each->is_array)) return each->shadow;
    if (root->is_array && root->start && root->base < each->base && each->base < root->stop)
      claim(r, each->base, root->stop, DOUBTFUL);
  }
  return 0;
}

static void find_shadows(Recording *r, int may_borrow) {
  for (uint32_t number = 1; number < r->root_count; number++) {
    Root *root = &r->roots[number];
    if (!root->is_argument && !root->shadow && root->leads_to_floats) {
      Node *holder = root->input ? node_of(r, root->input) : 0;
      int is_held = holder && (may_borrow || r->roots[holder->read_through].shadow);
      char *cell = is_held ? shadow_at(r, holder->cell, holder->read_through) : 0;
      if (cell) memcpy(&root->shadow, cell - 4, sizeof root->shadow);
      if (cell && !root->shadow) root->shadow = root->base;
      if (!cell && may_borrow) root->shadow = borrowed_shadow(r, root);
    } else if (may_borrow) continue;
    if (root->shadow && root->shadow != root->base) claim(r, root->start, root->stop, number);
  }
}

static void find_culprits(Recording *r) {
  uint32_t *culprits = r->culprits = checked(realloc(r->culprits, r->node_count * sizeof *culprits));
  for (uint32_t at = 0; at < r->node_count; at++) {
    Node *node = &r->nodes[at];
    uint32_t worst = 0;
    for (int side = 0; side < 2 && node->kind != INPUT; side++) {
      uint32_t culprit = node->operands[side] ? culprits[node->operands[side] - CONSTANT] : 0;
      worst = culprit > worst ? culprit : worst;
    }
    if (node->kind == INPUT) worst = !node->cell || r->roots[node->read_through].shadow || claimant_of(r, node->cell);
    culprits[at] = node->kind == LOST && (worst == 1 || CONSTANT + at == TORN) ? CONSTANT + at : worst;
  }
}

void set_shadow(Recording *r, Id argument, char *shadow) {
  Root *root = &r->roots[node_of(r, argument)->root];
  root->shadow = shadow ? shadow : root->base;
}

void link(Recording *r) {
  for (size_t at = 0; at < r->page_room; at++)
    if (r->pages[at]) memset(r->pages[at]->roots, 0, sizeof r->pages[at]->roots);
  /* A pointer that leads to no floats may have anything in its shadow, so we follow no such shadow. */
  for (Root *root = r->roots + r->root_count - 1; root > r->roots; root--) {
    if (!root->is_argument) root->shadow = 0;
    if (root->input) r->roots[node_of(r, root->input)->read_through].leads_to_floats |= root->leads_to_floats;
  }
  find_shadows(r, 0), find_shadows(r, 1);
  if (r->has_lost) find_culprits(r);
  free(r->derivatives);
  r->derivatives = checked(calloc(r->node_count, sizeof *r->derivatives));
}

/* Derivatives. */

static void require_followed(Recording *r, Id id) {
  if (!r->has_lost || r->culprits[id - CONSTANT] <= 1) return;
  const char *message = node_of(r, r->culprits[id - CONSTANT])->message;
  if (message) fail(message);
  stop(r, "the result depends on bytes of active memory that are read as another type, or only in part, and a "
          "derivative cannot follow those");
}

void seed(Recording *r, Id id, double number) {
  if (id && number != 0) require_followed(r, id), r->derivatives[id - CONSTANT] += number;
}

double derivative(Recording *r, Id id) { return id ? require_followed(r, id), r->derivatives[id - CONSTANT] : 0; }

/* A shadow is given by the address of the four bytes that have the float's id. */

static double get(char *shadow, int holds) {
  union { float as_float; double as_double; long double as_long; } number = {0};
  memcpy(&number, holds == FLOAT ? shadow : shadow - 4, holds == LONG_DOUBLE ? 10 : holds);
  return holds == FLOAT ? number.as_float : holds == DOUBLE ? number.as_double : number.as_long;
}

static void set(char *shadow, int holds, long double number) {
  if (holds == FLOAT) memcpy(shadow, &(float){number}, 4);
  else if (holds == DOUBLE) memcpy(shadow - 4, &(double){number}, 8);
  else memcpy(shadow - 4, &number, 10);
}

/* Four bytes of active memory that the call has written. */
typedef struct { char *cell, *shadow; int holds; Id id; Node *node; } Output;

static void for_outputs(Recording *r, void (*visit)(Recording *, Output)) {
  for (Page **page = r->pages; page < r->pages + r->page_room; page++)
    for (size_t offset = 0; *page && offset < PAGE; offset += 4) {
      int state = (*page)->states[offset];
      if (!state || state & OWN || !(*page)->roots[offset / 4]) continue;
      Output output = {(*page)->start + offset, 0, state & HOLDS};
      memcpy(&output.id, (*page)->labels + offset, sizeof output.id);
      output.id = is_constant(output.id) ? NONE : is_node(r, output.id) ? output.id : TORN;
      output.node = node_of(r, output.id ? output.id : CONSTANT);
      if (is_float(output.node->holds)) output.holds = output.node->holds;
      if (output.holds != INTEGER) output.shadow = shadow_at(r, output.cell, 0), visit(r, output);
    }
}

static int is_typed(Output output) { return output.id && is_float(output.holds); }

/* Pointers and unknown bytes take their shadows along. Those are fetched before any shadow is written. */
static void fetch_untyped(Recording *r, Output output) {
  Node *node = output.node;
  if (!output.id || is_float(output.holds)) return;
  if (node->kind == OPERATION || (output.id == TORN && !r->has_lost))
    stop(r, "this changes the bits of active memory, and nothing tells what they hold");
  require_followed(r, output.id);
  if (node->kind != INPUT) return;
  char *source = node->cell ? shadow_at(r, node->cell, node->read_through) : 0, *base = pointer_in(node);
  double *fetched = &r->derivatives[output.id - CONSTANT];
  if (is_pointer(output.holds))
    memcpy(fetched, source ? source - 4 : node->cell ? (char *)&base : (char *)&r->roots[node->root].shadow, 8);
  else if (source) memcpy(fetched, source, 4);
}

static void put_pointer(Recording *r, Output output) {
  char *pointer, *shadow;
  memcpy(&pointer, output.cell - 4, sizeof pointer);
  Page *page = *entry_of(r, pointer);
  if (output.node->kind == INPUT) {
    memcpy(&shadow, &r->derivatives[output.id - CONSTANT], sizeof shadow);
    pointer = shadow + (pointer - pointer_in(output.node));
  } else if (page && page->states[offset_of(pointer)] & OWN)
    stop(r, "this leaves new memory behind an active argument, and a recorded derivative cannot give it a shadow; "
            "give outputs their final sizes before the call");
  memcpy(output.shadow - 4, &pointer, sizeof pointer);
}

static void put_untyped(Recording *r, Output output) {
  if (is_pointer(output.holds)) {
    if ((uintptr_t)output.cell % 8) put_pointer(r, output);
  } else if (!is_typed(output)) memcpy(output.shadow, &r->derivatives[output.id ? output.id - CONSTANT : 0], 4);
}

static void put_tangent(Recording *r, Output output) {
  if (is_typed(output)) set(output.shadow, output.holds, derivative(r, output.id));
}

static void take_adjoint(Recording *r, Output output) {
  if (is_typed(output)) seed(r, output.id, get(output.shadow, output.holds)), set(output.shadow, output.holds, 0);
}

static void clear_adjoint(Recording *r, Output output) {
  if (is_pointer(output.holds) || is_typed(output)) return;
  if (output.id && memcmp(output.shadow, &(Id){0}, 4))
    stop(r, "this copies bytes between active arguments, and nothing tells what they hold; say so with "
            "__enzyme_double(pointer, bytes), __enzyme_float, __enzyme_integer or __enzyme_pointer");
  memset(output.shadow, 0, 4);
}

static char *shadow_of_input(Recording *r, Node *node) {
  return node->kind == INPUT && node->cell && is_float(node->holds) ? shadow_at(r, node->cell, node->read_through) : 0;
}

/* A derivative of zero stays zero, even against an infinite partial. */
static void forward(Recording *r) {
  double *tangents = r->derivatives;
  for (size_t at = 0; at < r->node_count; at++) {
    Node *node = &r->nodes[at];
    char *shadow = shadow_of_input(r, node);
    if (shadow) tangents[at] = get(shadow, node->holds);
    for (int side = 0; side < 2 && node->kind == OPERATION && node->operands[side]; side++) {
      double tangent = tangents[node->operands[side] - CONSTANT];
      if (tangent != 0) tangents[at] += node->partials[side] * tangent;
    }
  }
  for_outputs(r, fetch_untyped), for_outputs(r, put_untyped), for_outputs(r, put_tangent);
}

static void reverse(Recording *r) {
  for_outputs(r, take_adjoint), for_outputs(r, clear_adjoint);
  double *adjoints = r->derivatives;
  for (size_t at = r->node_count; at--;) {
    Node *node = &r->nodes[at];
    if (adjoints[at] == 0) continue;
    char *shadow = shadow_of_input(r, node);
    if (shadow) set(shadow, node->holds, get(shadow, node->holds) + adjoints[at]);
    for (int side = 0; side < 2 && node->kind == OPERATION && node->operands[side]; side++)
      adjoints[node->operands[side] - CONSTANT] += node->partials[side] * adjoints[at];
  }
}

void sweep(Recording *r, long is_reverse) { is_reverse ? reverse(r) : forward(r); }
