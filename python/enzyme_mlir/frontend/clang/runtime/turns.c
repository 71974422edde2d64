/* The lock under which split-mode calls take turns with the shadows of globals: see `split_requests.py`. */

#include <pthread.h>

void take_turn(void) __asm__("enzyme.take_turn"), end_turn(void) __asm__("enzyme.end_turn");
void defer(void *, void (*)(void *)) __asm__("enzyme.defer"), undefer(size_t) __asm__("enzyme.undefer");

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local int depth;

static void unlock(void *unused) {
  if (!--depth) pthread_mutex_unlock(&lock);
}

void take_turn(void) {
  if (!depth++) pthread_mutex_lock(&lock);
  defer(0, unlock);
}

void end_turn(void) { undefer(1), unlock(0); }
