/* The header that `allocator.c` puts just before each block. */

typedef __SIZE_TYPE__ size_t;

enum { ALIGNMENT = 64 };

typedef struct Link { struct Link *next, *previous; } Link;

typedef struct {
  Link link; /* Its place in the ring of a scope of `unwinding.c`. `previous` is null if it is in none. */
  struct Scope *owner;
  void *start; /* What `malloc` gave. */
  size_t capacity;
} Header;

/* Never inlined, so that the optimiser takes each block for a fresh one, and never sees its header. */
#define ALLOCATOR __attribute__((noinline, malloc, returns_nonnull, assume_aligned(ALIGNMENT)))

_Noreturn void fail(const char *) __asm__("enzyme.fail");
ALLOCATOR void *allocate(size_t) __asm__("enzyme.allocate");
__attribute__((noinline)) void release(void *) __asm__("enzyme.free");

/* While the thread is one of a team of OpenMP's, the scope of the thread that started the team. */
__attribute__((weak, visibility("hidden"))) _Thread_local struct Scope *teams_scope __asm__("enzyme.teams_scope");
