/* Any nest of loops around `c += a * b` is a batch of matrix products, if each operand's address is linear in them.

   Rows move one factor and the result, columns the other factor and the result, a batch all three, and the depth leaves
   the result alone. The loops of one kind count together as one long index, and a table gives the offset of each of its
   values. So a convolution is a product of matrices that are never built:

       y[n, f, h, w] += k[f, c, i, j] * x[n, c, h + i, w + j]        rows f,  columns (n, h, w),  depth (c, i, j)
       dk[f, c, i, j] += dy[n, f, h, w] * x[n, c, h + i, w + j]      rows f,  columns (c, i, j),  depth (n, h, w)
       dx[n, c, h + i, w + j] += k[f, c, i, j] * dy[n, f, h, w]      rows (c, i, j),  columns (n, h, w),  depth f

   This is the scatter-matrix layout of Matthews, "High-performance tensor contraction without transposition". */

#pragma once

#include "../runtime.h"

enum { A, B, C, OPERANDS };
enum { MOST_LOOPS = 16 }; // `lowering/contractions.py` knows this too.

typedef struct {
  int64_t extent; // Positive.
  int64_t stride[OPERANDS];
} Loop;

/* Loops that count as one index, the outermost first. */
typedef struct {
  Loop loops[MOST_LOOPS];
  int count;
  int64_t size;
} Index;

typedef struct {
  Index batch, rows, columns, depth;
  int left, right; // The factor that the rows move, and the one that the columns move.
} Plan;

static int64_t magnitude(int64_t stride) { return __builtin_elementwise_abs(stride); }

/* Add a loop to an index, which is kept in the order of one operand's memory. */
static void insert(Index *index, Loop loop, int operand) {
  int place = index->count++;
  for (; place > 0 && magnitude(index->loops[place - 1].stride[operand]) < magnitude(loop.stride[operand]); place--)
    index->loops[place] = index->loops[place - 1];
  index->loops[place] = loop;
  index->size *= loop.extent;
}

/* How many values of the index in a row are adjacent in an operand. */
static int64_t run_length(const Index *index, int operand) {
  int64_t length = 1;
  for (int n = index->count - 1; n >= 0 && index->loops[n].stride[operand] == length; n--)
    length *= index->loops[n].extent;
  return length;
}

/* The columns go in the lanes of vectors, so they are the side that has the longer runs in the result. */
static void classify(Plan *plan, const Loop *loops, int count) {
  Index sides[2] = {{.size = 1}, {.size = 1}};
  plan->batch = plan->depth = (Index){.size = 1};
  for (const Loop *loop = loops; loop < loops + count; loop++)
    if (loop->extent > 1 && loop->stride[C])
      insert(!loop->stride[B] ? &sides[A] : !loop->stride[A] ? &sides[B] : &plan->batch, *loop, C);

  int64_t run_of_a = run_length(&sides[A], C), run_of_b = run_length(&sides[B], C);
  bool is_a_right = max(run_of_a, run_of_b) >= 4 ? run_of_a > run_of_b : sides[A].size > sides[B].size;
  plan->left = is_a_right ? B : A;
  plan->right = is_a_right ? A : B;
  plan->rows = sides[plan->left];
  plan->columns = sides[plan->right];
  for (const Loop *loop = loops; loop < loops + count; loop++)
    if (loop->extent > 1 && !loop->stride[C]) insert(&plan->depth, *loop, plan->left);
}

/* The offsets in an operand of `count` values of an index, from the `first`. */
[[gnu::noinline]] static void list_offsets(int64_t *restrict offsets, const Index *index, int operand, int64_t first,
                                           int64_t count) {
  if (index->count == 0) {
    *offsets = 0;
    return;
  }
  const Loop *loops = index->loops;
  int last = index->count - 1;
  int64_t counters[MOST_LOOPS], offset = 0;
  for (int n = last; n >= 0; n--) {
    counters[n] = first % loops[n].extent;
    first /= loops[n].extent;
    offset += counters[n] * loops[n].stride[operand];
  }
  for (int64_t *end = offsets + count; offsets < end;) {
    int64_t steps = min(end - offsets, loops[last].extent - counters[last]), stride = loops[last].stride[operand];
    for (int64_t step = 0; step < steps; step++, offset += stride) *offsets++ = offset;
    counters[last] += steps;
    for (int n = last; n > 0 && counters[n] == loops[n].extent; n--) {
      offset += loops[n - 1].stride[operand] - counters[n] * loops[n].stride[operand];
      counters[n] = 0;
      counters[n - 1]++;
    }
  }
}

/* Whether a step of this loop jumps over all that the loops with shorter steps reach in the result. */
static bool clears_the_rest(const Loop *loop, const Loop *loops, int count) {
  int64_t step = magnitude(loop->stride[C]), reach = 0;
  for (const Loop *other = loops; other < loops + count; other++)
    if (other != loop && magnitude(other->stride[C]) <= step)
      reach += (other->extent - 1) * magnitude(other->stride[C]);
  return step > reach;
}

/* The loop to divide among threads, or -1. Its iterations add to different cells, and it is the first from the outside
   of the result that divides evenly enough. */
static int loop_to_divide(const Loop *loops, int count, int64_t shares) {
  int best = -1;
  for (int64_t limit = INT64_MAX;;) {
    int next = -1;
    for (int n = 0; n < count; n++) {
      int64_t step = loops[n].extent > 1 ? magnitude(loops[n].stride[C]) : 0;
      if (step < limit && step > (next < 0 ? 0 : magnitude(loops[next].stride[C]))) next = n;
    }
    if (next < 0 || !clears_the_rest(&loops[next], loops, count)) return best;
    if (loops[next].extent % shares == 0 || loops[next].extent >= 4 * shares) return next;
    if (best < 0 || loops[next].extent > loops[best].extent) best = next;
    limit = magnitude(loops[next].stride[C]);
  }
}
