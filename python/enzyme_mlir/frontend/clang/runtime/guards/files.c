/* The files that the running derivative has written active data to. It may not read those. */

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "files.h"

enum { MOST_FILES = 64 };

static _Thread_local File noted[MOST_FILES];
static _Thread_local int count; /* Past MOST_FILES, every file counts as noted. */

void forget(void) __asm__("enzyme.files_forget");
void note_file(FILE *) __asm__("enzyme.file_note_file");
int is_noted_file(FILE *) __asm__("enzyme.file_is_noted_file");
void note_descriptor(int) __asm__("enzyme.file_note_descriptor");
int is_noted_descriptor(int) __asm__("enzyme.file_is_noted_descriptor");
void note_statement(void *) __asm__("enzyme.file_note_statement");
int is_noted_statement(void *) __asm__("enzyme.file_is_noted_statement");
void closes(void *) __asm__("enzyme.file_closes");

void forget(void) { count = 0; }

/* The two ends of a pipe have one inode. Those of a socket do not, so all sockets are one file. */
File identify(int descriptor, const void *stream) {
  struct stat status;
  int saved = errno, is_open = fstat(descriptor, &status) == 0;
  errno = saved;
  if (!is_open) return (File){IN_MEMORY, (unsigned long)stream};
  if (S_ISCHR(status.st_mode)) return (File){TERMINAL, 0};
  return S_ISSOCK(status.st_mode) ? (File){SOCKET, 0} : (File){status.st_dev, status.st_ino};
}

int is_noted(File file) {
  if (file.device == TERMINAL) return 0;
  for (int at = 0; at < count && at < MOST_FILES; at++)
    if (noted[at].device == file.device && noted[at].inode == file.inode) return 1;
  return count > MOST_FILES;
}

void note(File file) {
  if (file.device == TERMINAL || is_noted(file)) return;
  if (count < MOST_FILES) noted[count] = file;
  count++;
}

static File behind(FILE *stream) {
  int saved = errno, descriptor = fileno(stream);
  errno = saved;
  return identify(descriptor, stream);
}

void note_file(FILE *stream) { note(behind(stream)); }
int is_noted_file(FILE *stream) { return is_noted(behind(stream)); }
void note_descriptor(int descriptor) { note(identify(descriptor, 0)); }
int is_noted_descriptor(int descriptor) { return is_noted(identify(descriptor, 0)); }

/* All statements on one unit of Fortran have one address, until it is closed. Its file may then get any other unit. */
void note_statement(void *statement) { note((File){IN_MEMORY, (unsigned long)statement}); }
int is_noted_statement(void *statement) { return is_noted((File){IN_MEMORY, (unsigned long)statement}); }
void closes(void *statement) { count = is_noted_statement(statement) ? MOST_FILES + 1 : count; }
