/* Where tapes wait for JAX's backward pass. That can carry only arrays, so it carries the number of a *ticket*.

   Compiled JAX code never says that it is done with a ticket, and may use it twice or never. So tickets stand in queues
   whose bytes are limited, and the oldest go first. A pure function can be run again for a tape that has gone, so its
   tape goes as soon as it has been used. Outside `jit` the number is a Python object, which holds the ticket.

       issue --> waiting --> out, while the second half runs --> gone, if the function is pure
                    |                                        --> used, if it is not
                  held, until Python drops it                                                                      */

#pragma once

#include "../runtime.h"

typedef struct Queue Queue;

typedef struct Ticket {
  int64_t number; // First, as `by_first_word` expects.
  void *tape;
  Task *maker;
  size_t bytes;
  Queue *queue; // While it is out, the one that it returns to, if any.
  bool is_out;
  struct Ticket *older, *newer;
} Ticket;

struct Queue {
  size_t limit, bytes;
  Ticket *oldest, *newest;
};

enum { PURE, IMPURE, USED, HELD };
Queue queues[] SYMBOL(xla.queues) = {
    [PURE] = {.limit = 128 << 20},
    [IMPURE] = {.limit = 1 << 30},
    [USED] = {.limit = 32 << 20},
    [HELD] = {.limit = SIZE_MAX},
};
int64_t ticket_count SYMBOL(xla.ticket_count);

/* Set in a number if its tape will be needed again, as for the next row of a Jacobian. */
static constexpr uint32_t AGAIN = 1u << 31;

static pthread_mutex_t tickets_lock;
static void *tickets;
static uint32_t latest_number;

static int by_first_word(const void *one, const void *other) {
  int64_t a = *(const int64_t *)one, b = *(const int64_t *)other;
  return (a > b) - (a < b);
}

static void *look_up(int64_t word, void *const *tree) {
  void **node = tfind(&word, tree, by_first_word);
  return node ? *node : nullptr;
}

static size_t bytes_with_dependants(const Block *block) {
  size_t bytes = sizeof(Block) + block->capacity;
  for (const Block *each = block->dependants; each; each = each->next) bytes += bytes_with_dependants(each);
  return bytes;
}

static void leave_queue(Ticket *ticket) {
  Queue *queue = ticket->queue;
  *(ticket->older ? &ticket->older->newer : &queue->oldest) = ticket->newer;
  *(ticket->newer ? &ticket->newer->older : &queue->newest) = ticket->older;
  queue->bytes -= ticket->bytes;
}

static void destroy(Ticket *ticket, Heap *heap) {
  tdelete(ticket, &tickets, by_first_word);
  recycle(heap, ticket->tape);
  free(ticket);
  ticket_count--;
}

/* However large it is, a tape stays until the next one comes. */
static void join_queue(Ticket *ticket, Queue *queue, Heap *heap) {
  ticket->bytes = bytes_with_dependants(block_of(ticket->tape));
  while (queue->oldest && queue->bytes + ticket->bytes > queue->limit) {
    Ticket *oldest = queue->oldest;
    leave_queue(oldest);
    destroy(oldest, heap);
  }
  ticket->queue = queue, ticket->older = queue->newest, ticket->newer = nullptr;
  *(queue->newest ? &queue->newest->newer : &queue->oldest) = ticket;
  queue->newest = ticket;
  queue->bytes += ticket->bytes;
}

/* Take over a tape that is live on this thread's heap. No ticket has the number 0. */
static uint32_t issue(void *tape, Task *maker, bool is_pure) {
  Ticket *ticket = calloc(1, sizeof(Ticket));
  if (!ticket) fail(out_of_memory);
  *ticket = (Ticket){.tape = tape, .maker = maker};
  pthread_mutex_lock(&tickets_lock);
  uint32_t number;
  do ticket->number = number = latest_number = latest_number % (AGAIN - 1) + 1;
  while (look_up(number, &tickets));
  bool is_listed = tsearch(ticket, &tickets, by_first_word);
  if (is_listed) {
    detach(tape);
    ticket_count++;
    join_queue(ticket, &queues[is_pure ? PURE : IMPURE], current_heap());
  }
  pthread_mutex_unlock(&tickets_lock);
  if (is_listed) return number;
  free(ticket);
  fail(out_of_memory);
}

/* Take a ticket out, for this thread alone. Null if it is gone, or another thread has it. */
static Ticket *redeem(uint32_t number, Task *maker) {
  pthread_mutex_lock(&tickets_lock);
  Ticket *ticket = look_up(number & ~AGAIN, &tickets);
  if (ticket && (ticket->is_out || ticket->maker != maker)) ticket = nullptr;
  if (ticket) {
    leave_queue(ticket);
    ticket->is_out = true;
    if (ticket->queue == &queues[IMPURE]) ticket->queue = &queues[USED];
  }
  pthread_mutex_unlock(&tickets_lock);
  return ticket;
}

static void put_back(Ticket *ticket, bool is_used_up, Heap *heap) {
  pthread_mutex_lock(&tickets_lock);
  ticket->is_out = false;
  if (is_used_up || !ticket->queue) destroy(ticket, heap);
  else join_queue(ticket, ticket->queue, heap);
  pthread_mutex_unlock(&tickets_lock);
}

/* Move a ticket, if it is still there, to another queue or to none. */
static void move(uint32_t number, Queue *queue, Heap *heap) {
  pthread_mutex_lock(&tickets_lock);
  Ticket *ticket = look_up(number, &tickets);
  if (ticket && ticket->is_out) {
    ticket->queue = queue;
  } else if (ticket) {
    leave_queue(ticket);
    if (queue) join_queue(ticket, queue, heap);
    else destroy(ticket, heap);
  }
  pthread_mutex_unlock(&tickets_lock);
}
