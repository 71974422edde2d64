/* The trace runtime of probabilistic programs. enzyme-cc links its own if a program defines none of these functions.

   `data` holds the bits of a value that fits in a pointer, and the address of a larger one. */

#ifndef ENZYME_TRACE_H
#define ENZYME_TRACE_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

void *__enzyme_get_trace(void *trace, const char *address);
uint64_t __enzyme_get_choice(void *trace, const char *address, void *out, uint64_t size);
void __enzyme_insert_call(void *trace, const char *address, void *subtrace);
void __enzyme_insert_choice(void *trace, const char *address, double score, void *data, uint64_t size);
void __enzyme_insert_argument(void *trace, const char *name, void *data, uint64_t size);
void __enzyme_insert_return(void *trace, void *data, uint64_t size);
void __enzyme_insert_function(void *trace, void *function);
void __enzyme_insert_gradient_choice(void *trace, const char *address, void *data, uint64_t size);
void __enzyme_insert_gradient_argument(void *trace, const char *name, void *data, uint64_t size);
void *__enzyme_newtrace(void);
void __enzyme_freetrace(void *trace);
bool __enzyme_has_call(void *trace, const char *address);
bool __enzyme_has_choice(void *trace, const char *address);

/* What follows `enzyme_interface`. An array of 13 pointers does as well. */
typedef struct {
  void *(*get_trace)(void *, const char *);
  uint64_t (*get_choice)(void *, const char *, void *, uint64_t);
  void (*insert_call)(void *, const char *, void *);
  void (*insert_choice)(void *, const char *, double, void *, uint64_t);
  void (*insert_argument)(void *, const char *, void *, uint64_t);
  void (*insert_return)(void *, void *, uint64_t);
  void (*insert_function)(void *, void *);
  void (*insert_gradient_choice)(void *, const char *, void *, uint64_t);
  void (*insert_gradient_argument)(void *, const char *, void *, uint64_t);
  void *(*newtrace)(void);
  void (*freetrace)(void *);
  bool (*has_call)(void *, const char *);
  bool (*has_choice)(void *, const char *);
} enzyme_trace_interface;

/* Only the default runtime has these. A read copies `size` bytes to `out`, and says whether there was an entry. */
void enzyme_set_choice(void *trace, const char *address, const void *value, uint64_t size);
bool enzyme_read_choice(void *trace, const char *address, void *out, uint64_t size);
bool enzyme_read_argument(void *trace, const char *name, void *out, uint64_t size);
bool enzyme_read_return(void *trace, void *out, uint64_t size);
bool enzyme_read_choice_gradient(void *trace, const char *address, void *out, uint64_t size);
bool enzyme_read_argument_gradient(void *trace, const char *name, void *out, uint64_t size);
/* The score at an address or, if that is null, the sum over the trace and its subtraces. */
double enzyme_read_score(void *trace, const char *address);

#ifdef __cplusplus
}
#endif

#endif
