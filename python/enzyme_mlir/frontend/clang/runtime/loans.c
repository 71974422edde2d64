/* Zeros that stand in for an `enzyme_dupnoneed` argument without memory: see `unneeded.py`. */

#define _DEFAULT_SOURCE
#include <stdint.h>
#include <sys/mman.h>

enum { PAGE = 4096 };

void *borrow(void *given) __asm__("enzyme.borrow");
void give_back(void *given, void *used) __asm__("enzyme.give_back");
void defer(void *, void (*)(void *)) __asm__("enzyme.defer"), undefer(size_t) __asm__("enzyme.undefer");
_Noreturn void fail(const char *) __asm__("enzyme.fail");

/* The page before the zeros holds the size of the whole. */
static void unmap(void *zeros) {
  size_t *start = (size_t *)((char *)zeros - PAGE);
  munmap(start, *start);
}

/* No memory lies in the first page. The system may limit what we reserve, so we ask for less until it agrees. */
void *borrow(void *given) {
  if ((uintptr_t)given >= PAGE) return given;
  for (size_t size = (size_t)1 << 38; size > PAGE; size /= 2) {
    char *start = mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) continue;
    madvise(start, 2 << 20, MADV_NOHUGEPAGE); /* Clearing a huge page would cost more than a small derivative. */
    *(size_t *)start = size;
    defer(start + PAGE, unmap);
    return start + PAGE;
  }
  fail("error: cannot allocate the memory for an enzyme_dupnoneed argument that has none");
}

void give_back(void *given, void *used) {
  if (used != given) undefer(1), unmap(used);
}
