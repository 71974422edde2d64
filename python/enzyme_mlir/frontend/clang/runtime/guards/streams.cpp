/* The files behind the streams of C++, for `files.c`. */

#include <fstream>

#include "files.h"

void note_stream(std::ostream &) __asm__("enzyme.file_note_ostream");
int is_noted_stream(std::istream &) __asm__("enzyme.file_is_noted_istream");

namespace {

/* libstdc++ shows a buffer's file only to derived classes. */
struct Opened : std::filebuf {
  static int descriptor(std::filebuf &buffer) { return buffer.is_open() ? (buffer.*&Opened::_M_file).fd() : -1; }
};

File behind(std::streambuf *buffer) {
  auto *file = dynamic_cast<std::filebuf *>(buffer);
  return identify(file ? Opened::descriptor(*file) : -1, buffer);
}

} // namespace

void note_stream(std::ostream &stream) { note(behind(stream.rdbuf())); }
int is_noted_stream(std::istream &stream) { return is_noted(behind(stream.rdbuf())); }
