/* What the journal offers to compiled code. The definitions in `journal.c` have the comments. */

#pragma once

#include "runtime.h"

/* Such as `free`, or a sized `operator delete`. One that takes fewer arguments ignores the rest. */
typedef void Deallocator(void *block, size_t one, size_t other);

void journal_note(void *start, size_t size) SYMBOL(journal_note);
void journal_note_both(void *start, size_t size) SYMBOL(journal_note_both);
void journal_fresh(void *start, size_t size) SYMBOL(journal_fresh);
void *journal_own(void) SYMBOL(journal_own);
void *journal_visit(void *journal) SYMBOL(journal_visit);
void journal_leave(void *own) SYMBOL(journal_leave);

void *journal_block(void *start, size_t size, Deallocator *, size_t one, size_t other) SYMBOL(journal_block);
void journal_free(void *start, Deallocator *, size_t one, size_t other) SYMBOL(journal_free);
void *journal_shadow(void *start, size_t size) SYMBOL(journal_shadow);
void journal_free_shadow(void *derivatives) SYMBOL(journal_free_shadow);
void journal_drop_shadows(void *start) SYMBOL(journal_drop_shadows);

bool journal_is_replaying(void) SYMBOL(journal_is_replaying);
void journal_outcome(void *start, size_t size) SYMBOL(journal_outcome);
int64_t journal_integer(int64_t result) SYMBOL(journal_integer);
double journal_double(double result) SYMBOL(journal_double);
void *journal_pointer(void *result) SYMBOL(journal_pointer);

void journal_begin(void) SYMBOL(journal_begin);
void journal_mark(void) SYMBOL(journal_mark);
void journal_turn(void) SYMBOL(journal_turn);
void journal_rewind(void) SYMBOL(journal_rewind);
void journal_end(void) SYMBOL(journal_end);

int64_t journal_growth(void) SYMBOL(journal_growth);
int64_t journal_checkpoint_size(void) SYMBOL(journal_checkpoint_size);
