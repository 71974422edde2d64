/* The derivatives of point-to-point calls. A blocking call is a start and a wait.

   Each message of floats stays one message, so it is matched as the primal is, wildcards included. It gains a tail:

       forward mode   values, tangents, ticket
       reverse mode   values, ticket            and the adjoints return under a tag that the ticket names

   That tag is the message's own, so adjoints find their message in whatever order the two ranks wait. The reverse of
   a wait starts the adjoints on their way, and the reverse of a start waits for them.

   An empty message matches a receive of any datatype, so it has no tail, and no adjoints. */

#include "buffers.h"

typedef struct { uint64_t seal; int64_t tag; } Ticket;

typedef struct {
  const char *where;
  bool is_reverse, is_receive;
  Buffer values, shadow;
  size_t size; /* Of the values that travel, which may be fewer than there is room for. */
  char *staging;
  int peer;
  Comm comm;
  Request request;
  int tag; /* Of the adjoints. */
} Message;

/* The program's request for a message is its position here, plus 1. No handle of MPI's is that small. */
static _Thread_local Message **pending;
static _Thread_local int capacity, pending_count, first_free;

static uint64_t seal_of(Message *message) { return 0x7ff4e27a93e00000 + message->is_reverse; }

/* The upper half of the tags is for adjoints. */
static int first_adjoint_tag(void) {
  static _Thread_local int *largest;
  if (!largest) MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &largest, &(int){0});
  return *largest / 2 + 1;
}

static int new_adjoint_tag(void) {
  static _Atomic uint64_t sent;
  return first_adjoint_tag() + sent++ % (first_adjoint_tag() - 1);
}

static Request add_pending(Message *message) {
  while (first_free < capacity && pending[first_free]) first_free++;
  if (first_free == capacity) {
    int grown = 2 * capacity + 8;
    require(grown < 1 << 24 && (pending = realloc(pending, grown * sizeof *pending)), message->where, "too many requests");
    while (capacity < grown) pending[capacity++] = NULL;
  }
  pending_count++;
  pending[first_free] = message;
  return (Request)(intptr_t)++first_free;
}

static Message *take_pending(Request handle) {
  intptr_t request = (intptr_t)handle;
  Message *message = 0 < request && request <= capacity ? pending[request - 1] : NULL;
  if (!message) return NULL;
  pending[request - 1] = NULL;
  if (request <= first_free) first_free = request - 1;
  if (!--pending_count) free(pending), pending = NULL, capacity = first_free = 0;
  return message;
}

static int post(bool is_receive, void *buffer, int count, Datatype type, int peer, int tag, Comm comm,
                Request *request) {
  return is_receive ? MPI_Irecv(buffer, count, type, peer, tag, comm, request)
                    : MPI_Isend(buffer, count, type, peer, tag, comm, request);
}

static void discard(Message *message) { release(&message->values), release(&message->shadow), free(message); }

static bool has_adjoints(Message *message) { return message->size && width_of(message->values.cell); }

static void undo_start(void *subject) {
  Message *message = subject;
  if (has_adjoints(message)) {
    succeed(message->where, MPI_Wait(&message->request, MPI_STATUS_IGNORE));
    if (!message->is_receive) add_row(message->shadow, message->staging);
    free(message->staging);
  }
  discard(message);
}

static void undo_wait(void *subject) {
  Message *message = subject;
  Cell cell = message->values.cell;
  if (!has_adjoints(message)) return;
  message->staging = allocate(message->where, message->size);
  if (message->is_receive) take_row(message->staging, message->shadow, message->size);
  succeed(message->where, post(!message->is_receive, message->staging, message->size / width_of(cell), type_of(cell),
                               message->peer, message->tag, message->comm, &message->request));
}

/* Such a receive also matches a message of floats, whose tail it must not be given. */
static bool may_take_floats(Buffer room) {
  return room.cell == OTHER && (room.type == MPI_PACKED || is_derived(room.type));
}

static uint64_t start(uint64_t steps, CALL, bool is_receive, void *buffer, char *shadow, int count, Datatype type, int peer,
                      int tag, Comm comm, Request *request) {
  if (is_reverse) {
    require(tag < first_adjoint_tag(), where, "reverse mode keeps the upper half of the tags for adjoints");
    require(peer != MPI_ANY_SOURCE || tag != MPI_ANY_TAG, where, "MPI_ANY_SOURCE with MPI_ANY_TAG could match an adjoint");
  }
  Buffer values = buffer_of(where, buffer, peer == MPI_PROC_NULL ? 0 : count, type);
  Buffer derivatives = shadow_of(values, shadow);
  size_t width = width_of(values.cell);
  if (!width && !(is_receive && may_take_floats(values))) {
    succeed(where, post(is_receive, buffer, count, type, peer, tag, comm, request));
    return steps;
  }
  Message *message = allocate(where, sizeof *message);
  *message = (Message){where, is_reverse, is_receive, values, derivatives, values.size, NULL, peer, comm};
  retain(&message->values), retain(&message->shadow);
  size_t body = is_reverse ? values.size : 2 * values.size, cells = (body + sizeof(Ticket)) / (width ? width : 1);
  require(cells <= INT_MAX, where, "this message is too long to carry its derivative");
  message->staging = allocate(where, body + sizeof(Ticket));
  if (!is_receive) {
    message->tag = is_reverse ? new_adjoint_tag() : 0;
    read_row(message->staging, values);
    if (!is_reverse) read_row(message->staging + values.size, derivatives);
    memcpy(message->staging + body, &(Ticket){seal_of(message), message->tag}, sizeof(Ticket));
  }
  Datatype staged = width ? type_of(values.cell) : MPI_PACKED;
  succeed(where, post(is_receive, message->staging, cells, staged, peer, tag, comm, &message->request));
  *request = add_pending(message);
  return is_reverse ? before(steps, where, undo_start, message) : 0;
}

/* It may be shorter than there was room for, and only now is its source known. */
static void unpack(Message *message, Status *status) {
  long bytes;
  Ticket ticket = {0};
  MPI_Get_elements_x(status, MPI_BYTE, &bytes);
  long body = bytes - (long)sizeof ticket;
  if (body >= 0) memcpy(&ticket, message->staging + body, sizeof ticket);
  bool is_sealed = ticket.seal == seal_of(message);
  if (width_of(message->values.cell))
    require(is_sealed || !bytes, message->where, "the sender of this message is not differentiated in this mode");
  else require(!is_sealed, message->where, "a message of floats must be received as floats, to get its derivative");
  message->size = is_sealed ? body / (message->is_reverse ? 1 : 2) : bytes;
  require(message->size <= message->values.size, message->where, "this message is longer than its buffer");
  message->peer = status->source, message->tag = ticket.tag;
  write_row(message->values, message->staging, message->size);
  if (!message->is_reverse) write_row(message->shadow, message->staging + message->size, message->size);
  MPI_Status_set_elements_x(status, MPI_BYTE, message->size); /* A status counts bytes, whatever the datatype. */
}

static uint64_t finish(uint64_t steps, const char *where, Request *request, Status *status) {
  Message *message = take_pending(*request);
  if (!message) return succeed(where, MPI_Wait(request, status)), steps;
  Status unwanted;
  if (status == MPI_STATUS_IGNORE) status = &unwanted;
  succeed(where, MPI_Wait(&message->request, status));
  if (message->is_receive) unpack(message, status);
  *request = MPI_REQUEST_NULL;
  free(message->staging);
  if (message->is_reverse) return before(steps, where, undo_wait, message);
  discard(message);
  return steps;
}

#define MESSAGE void *buffer, char *shadow, int count, Datatype type, int peer, int tag
#define PASSED_ON buffer, shadow, count, type, peer, tag, comm

uint64_t enzyme_MPI_Isend(CALL, MESSAGE, Comm comm, Request *request) {
  return start(0, where, is_reverse, false, PASSED_ON, request);
}

uint64_t enzyme_MPI_Irecv(CALL, MESSAGE, Comm comm, Request *request) {
  return start(0, where, is_reverse, true, PASSED_ON, request);
}

uint64_t enzyme_MPI_Wait(CALL, Request *request, Status *status) { return finish(0, where, request, status); }

uint64_t enzyme_MPI_Waitall(CALL, int count, Request *requests, Status *statuses) {
  if (!pending_count) return succeed(where, MPI_Waitall(count, requests, statuses)), 0;
  uint64_t steps = 0;
  for (int i = 0; i < count; i++)
    steps = finish(steps, where, requests + i, statuses == MPI_STATUS_IGNORE ? statuses : statuses + i);
  return steps;
}

uint64_t enzyme_MPI_Send(CALL, MESSAGE, Comm comm) {
  Request request;
  return finish(start(0, where, is_reverse, false, PASSED_ON, &request), where, &request, MPI_STATUS_IGNORE);
}

uint64_t enzyme_MPI_Recv(CALL, MESSAGE, Comm comm, Status *status) {
  Request request;
  return finish(start(0, where, is_reverse, true, PASSED_ON, &request), where, &request, status);
}

uint64_t enzyme_MPI_Sendrecv(CALL, MESSAGE, void *room, char *room_shadow, int room_count, Datatype room_type, int source,
                             int source_tag, Comm comm, Status *status) {
  Request sending, receiving;
  uint64_t steps = start(0, where, is_reverse, false, PASSED_ON, &sending);
  steps = start(steps, where, is_reverse, true, room, room_shadow, room_count, room_type, source, source_tag, comm,
                &receiving);
  return finish(finish(steps, where, &sending, MPI_STATUS_IGNORE), where, &receiving, status);
}

void enzyme_MPI_reverse(uint64_t steps) {
  for (int i = 0; i < capacity; i++)
    if (pending[i]) require(false, pending[i]->where, "this request must be waited for in the differentiated function");
  for (Step *step = (Step *)steps, *next; step; step = next) {
    step->undo(step->subject);
    next = step->next;
    free(step);
  }
}
