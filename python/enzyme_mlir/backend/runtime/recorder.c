/* Receives the numbers that a probed program reports, for `api/checking/traces.py`.

   Each number gets a ticket, counted from 0. A run may report more than memory holds, so only the numbers in a window
   of tickets are kept. Python sets `state` before a run, and reads the records afterwards. */

#include "runtime.h"

typedef struct {
  uint64_t site, path, calls;
  double value, derivative;
  uint64_t is_active;
} Record;

struct {
  Record *records; // There are `room + 1`. The spare one at the end takes the tickets outside the window.
  uint64_t first, room;
  uint64_t next_ticket;
  uint64_t path;  // A hash of every site so far. Two runs can be compared for as long as theirs are equal.
  uint64_t calls; // The four innermost calls, 16 bits each, counted from 1.
  uint64_t depth;
} state SYMBOL(trace.state);

enum { DEPTHS = 64 };
static uint64_t outer_calls[DEPTHS]; // What `state.calls` was at each depth.

uint64_t next_ticket(void) SYMBOL(trace.next);
void report_value(uint64_t site, double value) SYMBOL(trace.value);
void report_derivative(uint64_t ticket, double derivative) SYMBOL(trace.derivative);
void enter_call(uint64_t call) SYMBOL(trace.enter);
void leave_call(void) SYMBOL(trace.leave);

static Record *record_of(uint64_t ticket) { return &state.records[min(ticket - state.first, state.room)]; }

uint64_t next_ticket(void) { return state.next_ticket; }

void report_value(uint64_t site, double value) {
  constexpr uint64_t FNV_PRIME = 1099511628211;
  state.path = (state.path ^ site) * FNV_PRIME + 1;
  *record_of(state.next_ticket++) = (Record){.site = site, .path = state.path, .calls = state.calls, .value = value};
}

void report_derivative(uint64_t ticket, double derivative) {
  Record *record = record_of(ticket);
  record->derivative = derivative;
  record->is_active = true;
}

void enter_call(uint64_t call) {
  outer_calls[state.depth++ % DEPTHS] = state.calls;
  state.calls = state.calls << 16 | (call + 1);
}

void leave_call(void) { state.calls = outer_calls[--state.depth % DEPTHS]; }
