/* How much of this thread's stack is left. Asking the C library is slow, so each thread keeps the answer. */

#include "runtime.h"

/* Enough for one frame of compiled code, and for whatever that calls in libraries. */
static constexpr uintptr_t ROOM = 256 << 10;

static pthread_key_t bottom_key;
static pthread_once_t key_once;

static void create_key(void) { pthread_key_create(&bottom_key, nullptr); }

/* The lowest address of the stack, or 1 if the C library does not know it. */
[[gnu::noinline]] static void *find_bottom(void) {
  void *bottom = (void *)1;
  size_t size;
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
    pthread_attr_getstack(&attributes, &bottom, &size);
    pthread_attr_destroy(&attributes);
  }
  pthread_setspecific(bottom_key, bottom);
  return bottom;
}

/* A coroutine's own stack lies elsewhere, far above or below, and so always seems to have room. */
bool stack_has_room(void) {
  pthread_once(&key_once, create_key);
  void *bottom = pthread_getspecific(bottom_key);
  if (!bottom) bottom = find_bottom();
  void *here = __builtin_stack_address();
  return (uintptr_t)here - (uintptr_t)bottom > ROOM;
}
