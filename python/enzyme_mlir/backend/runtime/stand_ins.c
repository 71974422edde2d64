/* The zeros and the sink that stand in for the shadow of constant memory: see `ir/stand_ins.py`.

   They are the two halves of one range of addresses, which is reserved once and costs only the pages that are touched.
   A pointer may be to either end of its array, so each stand-in lies well inside its half. A page without access ends
   each half, so that an array which does not fit cannot spoil other memory. */

#include "runtime.h"

enum Place : int64_t { START, ZEROS, SINK, END };

static constexpr size_t MOST_BITS = 37, FEWEST_BITS = 20, FENCE = 1 << 16;

/* The start of the range, with the logarithm of its size in the low bits. */
static atomic_uintptr_t range;

static char *try_reserving(size_t bits) {
  return mmap(nullptr, 1ul << bits, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

[[gnu::noinline, gnu::cold]] static uintptr_t reserve(void) {
  size_t bits = MOST_BITS;
  char *start;
  while ((intptr_t)(start = try_reserving(bits)) == -1)
    if (--bits < FEWEST_BITS) fail("error: cannot reserve the addresses for the shadows of constant arrays");
  if (bits < MOST_BITS) { // The system limits what we may reserve, so leave most of that to the program.
    size_t kept = max(bits - 3, FEWEST_BITS);
    munmap(start + (1ul << kept), (1ul << bits) - (1ul << kept));
    bits = kept;
  }
  size_t size = 1ul << bits;
  madvise(start, size, MADV_DONTDUMP);
  mprotect(start, FENCE, PROT_NONE);
  mprotect(start + size / 2 - FENCE, FENCE, PROT_NONE);
  mprotect(start + size - FENCE, FENCE, PROT_NONE);

  uintptr_t ours = (uintptr_t)start | bits, earlier = 0;
  if (atomic_compare_exchange_strong(&range, &earlier, ours)) return ours;
  munmap(start, size);
  return earlier;
}

void *stand_in(int64_t place) {
  uintptr_t known = load_relaxed(&range);
  if (!known) known = reserve();
  char *start = (char *)(known & ~63ul);
  size_t size = 1ul << (known & 63);
  // Threads that added to the same cells would slow each other down. Their stacks tell them apart.
  size_t lane = ((uintptr_t)&known >> 23) % 64;
  switch (place) {
    case START: return start;
    case ZEROS: return start + size / 4;
    case SINK: return start + size / 16 * 11 + lane * (size / 1024);
    default: return start + size;
  }
}
