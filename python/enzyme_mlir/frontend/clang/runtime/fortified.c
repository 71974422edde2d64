/* What `_FORTIFY_SOURCE` calls in place of some functions that read. Their second argument would mislead our models. */

#include <stddef.h>

size_t fread(void *, size_t, size_t, void *), fread_unlocked(void *, size_t, size_t, void *);
char *fgets(char *, int, void *), *fgets_unlocked(char *, int, void *);
_Noreturn void abort(void);

#define FORTIFIED(suffix)                                                                          \
  size_t __fread##suffix##_chk(void *buffer, size_t room, size_t size, size_t count, void *file) { \
    if (size && count > room / size) abort();                                                      \
    return fread##suffix(buffer, size, count, file);                                               \
  }                                                                                                \
  char *__fgets##suffix##_chk(char *line, size_t room, int size, void *file) {                     \
    return fgets##suffix(line, size > 0 && (size_t)size > room ? (int)room : size, file);          \
  }

FORTIFIED()
FORTIFIED(_unlocked)
