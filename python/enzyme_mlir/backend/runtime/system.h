/* What the run-time system uses of the C library and of Python.

   The system's own headers would tie the generated IR to one processor and one version of glibc. These declarations
   hold on any 64-bit Linux, and each opaque type is at least as large as the real one. */

#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

/* Memory */

enum { MADV_HUGEPAGE = 14, MADV_DONTDUMP = 16 };
enum { PROT_NONE, PROT_READ, PROT_WRITE, MAP_PRIVATE = 2, MAP_ANONYMOUS = 0x20, MAP_NORESERVE = 0x4000 };

void *aligned_alloc(size_t alignment, size_t size);
void *calloc(size_t count, size_t size);
void free(void *);
int madvise(void *, size_t, int advice);
void *memcpy(void *, const void *, size_t);
void *mmap(void *, size_t, int protection, int flags, int file, long offset);
int mprotect(void *, size_t, int protection);
int munmap(void *, size_t);

/* Text */

int snprintf(char *, size_t, const char *format, ...);
int strcmp(const char *, const char *);
char *strdup(const char *);

/* Search trees */

typedef int Order(const void *, const void *);

void *tfind(const void *key, void *const *tree, Order *);
void *tsearch(const void *key, void **tree, Order *);
void *tdelete(const void *key, void **tree, Order *);
void tdestroy(void *tree, void (*free_key)(void *));

/* The process */

enum { STDERR_FILENO = 2, CLOCK_REALTIME = 0, RTLD_NOW = 2 };

typedef long jmp_buf[64];
struct timespec { long tv_sec, tv_nsec; };

[[gnu::returns_twice]] int _setjmp(jmp_buf);
[[noreturn]] void _longjmp(jmp_buf, int);
[[noreturn]] void abort(void);
long atol(const char *);
int clock_gettime(int clock, struct timespec *);
void *dlopen(const char *, int flags);
void *dlsym(void *library, const char *);
int dprintf(int file, const char *format, ...);
int fflush(void *stream);
char *getenv(const char *);
int getpid(void);
int __register_atfork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void), void *library);

/* Threads */

typedef unsigned long pthread_t;
typedef unsigned pthread_key_t;
typedef int pthread_once_t;
typedef struct { long opaque[16]; } pthread_attr_t;
typedef struct { long opaque[128]; } cpu_set_t;
typedef struct { alignas(64) long opaque[8]; } pthread_mutex_t, sem_t; // Each has a cache line to itself.

int pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
int pthread_detach(pthread_t);
[[gnu::nothrow]] pthread_t pthread_self(void);
int pthread_once(pthread_once_t *, void (*)(void));
int pthread_key_create(pthread_key_t *, void (*destructor)(void *));
[[gnu::nothrow]] void *pthread_getspecific(pthread_key_t);
int pthread_setspecific(pthread_key_t, const void *);
int pthread_getattr_np(pthread_t, pthread_attr_t *);
int pthread_attr_getstack(const pthread_attr_t *, void **bottom, size_t *size);
int pthread_attr_destroy(pthread_attr_t *);
int pthread_mutex_lock(pthread_mutex_t *);
int pthread_mutex_unlock(pthread_mutex_t *);
int sched_getaffinity(int process, size_t, cpu_set_t *);
int __sched_cpucount(size_t, const cpu_set_t *);
int sched_yield(void);
int sem_init(sem_t *, int is_shared, unsigned value);
int sem_post(sem_t *);
int sem_timedwait(sem_t *, const struct timespec *deadline);
int sem_trywait(sem_t *);
int sem_wait(sem_t *);
int usleep(unsigned microseconds);

/* Python and NumPy */

enum { NPY_ARRAY_WRITEABLE = 0x400 };

typedef struct PyObject PyObject;
typedef struct PyThreadState PyThreadState;

void Py_IncRef(PyObject *);
void Py_DecRef(PyObject *);
PyThreadState *PyEval_SaveThread(void);
void PyEval_RestoreThread(PyThreadState *);
int PyErr_CheckSignals(void);
PyObject *PyErr_Occurred(void);
PyObject *PyBytes_FromString(const char *);
PyObject *PyCapsule_New(void *, const char *name, void (*destructor)(PyObject *));
void *PyCapsule_GetPointer(PyObject *, const char *name);
PyObject *PyArray_NewFromDescr(PyObject *class, PyObject *dtype, int rank, const int64_t *shape,
                               const int64_t *strides, void *data, int flags, PyObject *prototype);
int PyArray_SetBaseObject(PyObject *array, PyObject *base);
