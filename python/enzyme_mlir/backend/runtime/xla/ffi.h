/* What we use of XLA's foreign function interface. A test compares it with `xla/ffi/api/c_api.h` in jaxlib.

   XLA only ever adds fields at the end of a structure, so each declaration here stops at the last one that we use. */

#pragma once

#include <stddef.h>
#include <stdint.h>

enum { FFI_MAJOR = 0, FFI_MINOR = 3 };
enum { METADATA_EXTENSION = 1 };
enum { UNKNOWN_ERROR = 2 };

typedef struct Extension {
  size_t size;
  int type;
  struct Extension *next;
} Extension;

typedef struct {
  size_t size;
  Extension *extensions;
  int major, minor;
} Version;

typedef struct {
  size_t size;
  Version version;
  uint32_t traits;
} Metadata;

/* XLA calls a handler once with this, to ask which version it speaks. */
typedef struct {
  Extension base;
  Metadata *metadata;
} MetadataExtension;

typedef struct {
  size_t size;
  Extension *extensions;
  const char *message;
  int code;
} ErrorArguments;

typedef struct Error Error;

typedef struct {
  size_t size;
  Extension *extensions;
  Version version;
  const void *internal;
  Error *(*create_error)(ErrorArguments *);
} Api;

typedef struct {
  size_t size;
  Extension *extensions;
  int type;
  void *data;
  int64_t rank;
  const int64_t *sizes;
} Buffer;

typedef struct {
  size_t size;
  Extension *extensions;
  int64_t count;
  const int *types;
  const Buffer *const *items;
} Buffers;

typedef struct {
  int type;
  const void *value;
} Scalar;

typedef struct {
  size_t size;
  Extension *extensions;
  int64_t count;
  const int *types;
  const void *names;
  const Scalar *const *items;
} Attributes;

typedef struct {
  size_t size;
  Extension *extensions;
  const Api *api;
  void *context;
  int stage;
  Buffers operands, results;
  Attributes attributes;
} CallFrame;
