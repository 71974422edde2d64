/* What `files.c` offers `streams.cpp`. */

typedef struct { unsigned long device, inode; } File;

/* Devices that no file system has. */
#define IN_MEMORY (-1ul)
#define TERMINAL (-2ul)
#define SOCKET (-3ul)

File identify(int descriptor, const void *stream) __asm__("enzyme.file_identify");
void note(File) __asm__("enzyme.file_note");
int is_noted(File) __asm__("enzyme.file_is_noted");
