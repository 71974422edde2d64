/* Clang's ThreadSanitizer calls these, and GCC's library may lack them. It does watch the C library's own functions. */

#include <string.h>

#define FALLBACK __attribute__((weak, visibility("hidden"), disable_sanitizer_instrumentation))

FALLBACK void *__tsan_memcpy(void *to, const void *from, size_t size) { return memcpy(to, from, size); }
FALLBACK void *__tsan_memmove(void *to, const void *from, size_t size) { return memmove(to, from, size); }
FALLBACK void *__tsan_memset(void *to, int byte, size_t size) { return memset(to, byte, size); }
