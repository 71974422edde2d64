// A function may print what it computes and read its input, and Enzyme's attributes are heeded.

#include <enzyme.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <sstream>

#include "check.h"

#define BOTH(f, x, slope) EQUAL(__enzyme_autodiff((void *)f, x), slope), EQUAL(__enzyme_fwddiff((void *)f, x, 1.0), slope)

static FILE *input, *journal;
static char input_path[] = "/tmp/input.XXXXXX", journal_path[] = "/tmp/journal.XXXXXX";
double published;

static double logs_and_reads(double x) {
  double gain = x, untouched = x;
  char line[40];
  snprintf(line, sizeof line, "%g\n", x * x);
  fputs(line, journal), fwrite(&x, sizeof x, 1, journal);
  rewind(input);
  if (fscanf(input, "%lf %lf", &gain, &untouched) != 1) return 0;
  return gain * untouched;
}

static double reads_bytes(double x) {
  double cells[] = {x, 2 * x}, half = 0.5;
  FILE *file = fmemopen(&half, sizeof half, "r");
  size_t count = fread(cells, sizeof *cells, 2, file);
  fclose(file);
  return count * cells[0] * cells[1];
}

static double with_streams(double x) {
  std::ofstream(journal_path) << std::setw(9) << std::fixed << x << std::endl;
  std::ostringstream label;
  label << "x = " << x;
  std::clog << label.str().substr(0, 0) << std::flush;
  std::ifstream file(input_path);
  std::string line;
  std::getline(file, line);
  double gain = x;
  std::istringstream(line) >> gain;
  return gain * x * std::stod(line);
}

static double beside_a_public_global(double x) {
  published = x * x;
  return getpid() > 0 ? published : 0;
}

struct Part { char setting[8]; double size; char label[24]; };
static __attribute__((noinline)) double labelled(Part *part) {
  snprintf(part->label, sizeof part->label, "%g", part->size);
  return part->size * atof(part->setting);
}
static double with_a_label(double x) {
  Part part = {"1.5", x};
  return labelled(&part);
}

__attribute__((noinline, enzyme_inactive)) static double frozen(double x) { return x * x; }
[[enzyme::inactive]] static double also_frozen(double x) { return x; }
__attribute__((enzyme_function_like("sin"))) static double small_angle(double x) { return x; }
__attribute__((enzyme_inactive)) static double remembered;
static double with_attributes(double x) {
  int enzyme_inactive = 1;
  remembered = x;
  return (frozen(x) + also_frozen(x) + remembered) * x * enzyme_inactive + small_angle(x);
}

int main() {
  input = fdopen(mkstemp(input_path), "w+"), journal = fdopen(mkstemp(journal_path), "w");
  fputs("2.5 and no more\n", input), fflush(input);
  BOTH(logs_and_reads, 2.0, 2.5);
  BOTH(reads_bytes, 2.0, 1);
  BOTH(with_streams, 2.0, 6.25);
  BOTH(beside_a_public_global, 2.0, 4);
  BOTH(with_a_label, 2.0, 1.5);
  BOTH(with_attributes, 2.0, 8 + cos(2.0));
  remove(input_path), remove(journal_path);
  return report();
}
