/* What the thread pool of `backend/runtime/threads.c` needs from its host, for a C program built with -fenzyme-threads.

   Little is left to do here. The blocks of `allocator.c` belong to no thread, and signals are the program's affair. */

typedef struct { const char *file; void *base; const char *symbol; void *address; } Origin;
enum { RTLD_LAZY = 1, RTLD_NOLOAD = 4, RTLD_NODELETE = 0x1000 };

/* Weak, since a static program has no loader. */
__attribute__((weak)) int dladdr(const void *, Origin *);
__attribute__((weak)) void *dlopen(const char *, int);

const char *handle_signals(void) __asm__("enzyme.handle_signals");
void *new_workers_heap(void *) __asm__("enzyme.new_workers_heap");
void bequeath(void *, void *) __asm__("enzyme.bequeath");
void inherit(void *) __asm__("enzyme.inherit");

const char *handle_signals(void) { return 0; }

/* Nothing looks inside it, but null would mean failure. */
void *new_workers_heap(void *loop_failure) { return loop_failure; }

void bequeath(void *heap, void *list) {}

/* The caller comes here after each loop, while it holds the pool. Workers never end, so their code must stay loaded. */
void inherit(void *list) {
  static _Bool is_pinned;
  Origin origin;
  if (!is_pinned && dladdr && dlopen && dladdr(&is_pinned, &origin))
    dlopen(origin.file, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  is_pinned = 1;
}
