/* Evaluating a recording that is linked to the shadows of one lane: `seed`, `sweep`, and `derivative`. */

#include "recording.h"

void seed(Recording *, Id, double) EXPORT(seed);
void sweep(Recording *, long is_reverse) EXPORT(sweep);
double derivative(Recording *, Id) EXPORT(derivative);

void seed(Recording *r, Id id, double number) {
  if (id && number != 0) require_followed(r, id), r->derivatives[id - CONSTANT] += number;
}

double derivative(Recording *r, Id id) { return id ? require_followed(r, id), r->derivatives[id - CONSTANT] : 0; }

static double get(char *shadow, int holds) {
  union { float as_float; double as_double; long double as_long; } number = {0};
  if (holds == FLOAT) return memcpy(&number, shadow, 4), number.as_float;
  if (holds == DOUBLE) return memcpy(&number, shadow, 8), number.as_double;
  return memcpy(&number, shadow, 10), number.as_long;
}

static void set(char *shadow, int holds, double number) {
  if (holds == FLOAT) memcpy(shadow, &(float){number}, 4);
  else if (holds == DOUBLE) memcpy(shadow, &number, 8);
  else memcpy(shadow, &(long double){number}, 10);
}

/* Null unless the node is a float in active memory. */
static char *shadow_of_input(Recording *r, Node *node) {
  if (node->kind != INPUT || !node->cell || !is_float(node->holds)) return 0;
  char *shadow = shadow_at(r, node->cell, node->read_through);
  return shadow && node->holds != FLOAT ? shadow - 4 : shadow;
}

/* Forward mode. A derivative of zero stays zero, even against an infinite partial. */

static void put_tangent(Recording *r, Output output) {
  if (!output.id) memset(output.shadow, 0, output.size);
  else if (is_float(output.holds)) set(output.shadow, output.holds, derivative(r, output.id));
  else if (node_of(r, output.id)->kind == OPERATION)
    stop(r, "this changes the bits of active memory, and nothing tells what they hold");
  else require_followed(r, output.id), memcpy(output.shadow, &output.fetched, output.size);
}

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
  for (Output *each = r->outputs; each < r->outputs + r->output_count; each++)
    if (may_be_float(each->holds)) put_tangent(r, *each);
  mirror(r), free_shadows(r);
}

/* Reverse mode. `mirror` has come before, since in split mode the caller needs the new shadows to seed them.
   The shadow of a block that the call has freed stays, as it receives a gradient. */

static void take_adjoint(Recording *r, Output output) {
  if (output.id && is_float(output.holds)) seed(r, output.id, get(output.shadow, output.holds));
  else if (output.id && memcmp(output.shadow, &(Id){0}, output.size)) {
    require_followed(r, output.id);
    stop(r, "this copies bytes between active arguments, and nothing tells what they hold; say so with "
            "__enzyme_double(pointer, bytes), __enzyme_float, __enzyme_integer or __enzyme_pointer");
  }
  memset(output.shadow, 0, output.size);
}

/* In a union, an integer may have replaced a float that was read. The shadow is then for the float's gradient. */
static void clear_replaced_inputs(Recording *r) {
  for (Node *node = r->nodes; node < r->nodes + r->node_count; node++) {
    char *shadow = shadow_of_input(r, node);
    int state = shadow ? existing_page(r, node->cell)->states[offset_of(node->cell)] : 0;
    if (state & HOLDS && !(state & OWN)) set(shadow, node->holds, 0);
  }
}

static void reverse(Recording *r) {
  int has_mirrored = 0;
  for (Output *each = r->outputs; each < r->outputs + r->output_count; each++)
    if (may_be_float(each->holds)) take_adjoint(r, *each);
    else has_mirrored = 1;
  if (has_mirrored) clear_replaced_inputs(r);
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
