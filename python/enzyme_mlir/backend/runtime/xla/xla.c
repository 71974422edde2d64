/* The handler through which XLA calls compiled functions, with no Python in between.

   One handler serves them all. A custom call has one attribute, the key of a `Call` that `calling/xla.py` has described.
   The handler lays XLA's buffers out as a frame, runs the task that a call from Python would, and copies the results.

       step        operands                        results
       PLAIN       arguments                       results
       RECORD      arguments                       outputs, ticket
       PULL_BACK   arguments, ticket, adjoints     gradients                                                       */

#include "ffi.h"
#include "tickets.h"

typedef struct {
  int64_t cell_bytes;
  int64_t rank; // Negative for a scalar.
} Value;

typedef struct {
  Task *task;
  int64_t parameter_count, result_count;
  const Value *values; // The parameters, then the results.
} Entry;

typedef enum : int64_t { PLAIN, RECORD, PULL_BACK } Step;

typedef struct {
  int64_t key; // First, as `by_first_word` expects.
  Step step;
  int64_t is_pure;
  Failure wrong_shape, tape_is_gone;
  Entry first, second;
} Call;

/* Frames: each value takes whole words, and one more word ends the frame. */

typedef struct {
  void *base, *data;
  int64_t offset;
  int64_t sizes_and_strides[];
} Array;

static size_t words_of(Value value) { return value.rank < 0 ? (value.cell_bytes + 7) / 8 : 3 + 2 * value.rank; }

static size_t frame_words(const Entry *entry) {
  size_t words = 1;
  for (int64_t i = 0; i < entry->parameter_count + entry->result_count; i++) words += words_of(entry->values[i]);
  return words;
}

static size_t bytes_of(Value value, const Buffer *buffer) {
  size_t bytes = value.cell_bytes;
  for (int64_t axis = 0; axis < value.rank; axis++) bytes *= buffer->sizes[axis];
  return bytes;
}

static void pass_array(Array *array, Value value, const Buffer *buffer, bool copies) {
  array->base = nullptr, array->data = buffer->data, array->offset = 0;
  if (copies) {
    size_t bytes = bytes_of(value, buffer);
    array->data = memcpy(allocate(bytes), buffer->data, bytes);
    seal((intptr_t)array->data);
  }
  for (int64_t axis = value.rank - 1, stride = 1; axis >= 0; stride *= buffer->sizes[axis--]) {
    array->sizes_and_strides[axis] = buffer->sizes[axis];
    array->sizes_and_strides[value.rank + axis] = stride;
  }
}

static void deliver(const int64_t *result, Value value, const Buffer *buffer, Failure wrong_shape) {
  const Array *array = (const Array *)result;
  for (int64_t axis = 0; axis < value.rank; axis++)
    if (array->sizes_and_strides[axis] != buffer->sizes[axis]) fail(wrong_shape);
  memcpy(buffer->data, value.rank < 0 ? result : array->data, bytes_of(value, buffer));
}

/* Run an entry, and copy its results if there are `targets`. Its arrays stay live, so the call's end frees them.

   If the last result is a tape, return that. It refers to the arguments, which must therefore be copies. */
static void *enter(const Call *call, const Entry *entry, const Buffer *const *operands, const Buffer *const *targets) {
  bool keeps_tape = call->step != PLAIN && entry == &call->first;
  int64_t frame[frame_words(entry)], *results = frame;
  const Value *values = entry->values;
  for (int64_t i = 0; i < entry->parameter_count; i++, results += words_of(*values++)) {
    if (values->rank < 0) memcpy(results, operands[i]->data, values->cell_bytes);
    else pass_array((Array *)results, *values, operands[i], keeps_tape);
  }
  entry->task(frame);

  int64_t *result = results;
  for (int64_t i = 0; i < entry->result_count; result += words_of(values[i++]))
    if (values[i].rank >= 0) attach(current_heap(), block_of(((Array *)result)->base));
  result = results;
  for (int64_t i = 0; i < entry->result_count - keeps_tape; result += words_of(values[i++]))
    if (targets) deliver(result, values[i], targets[i], call->wrong_shape);
  return keeps_tape ? ((Array *)result)->base : nullptr;
}

/* The three steps */

typedef struct {
  const Call *call;
  const Buffer *const *operands, *const *results;
  Ticket *ticket;
  bool is_last;
} Job;

static void pull_back(Job *job) {
  const Call *call = job->call;
  const Buffer *const *rest = job->operands + call->first.parameter_count;
  uint32_t number = *(const uint32_t *)rest[0]->data;
  job->ticket = redeem(number, call->first.task);
  if (!job->ticket && !call->is_pure) fail(call->tape_is_gone);
  job->is_last = call->is_pure && !(job->ticket && number & AGAIN);
  void *tape = job->ticket ? job->ticket->tape : enter(call, &call->first, job->operands, nullptr);

  int64_t count = call->second.parameter_count, length = block_of(tape)->size;
  const Buffer *operands[count];
  memcpy(operands, rest + 1, (count - 2) * sizeof *rest);
  operands[count - 2] = &(Buffer){.data = tape, .sizes = &length};
  operands[count - 1] = &(Buffer){.data = &job->is_last};
  enter(call, &call->second, operands, job->results);
}

static void work(void *argument) {
  Job *job = argument;
  const Call *call = job->call;
  if (call->step == PULL_BACK) return pull_back(job);
  void *tape = enter(call, &call->first, job->operands, job->results);
  if (tape) *(uint32_t *)job->results[call->first.result_count - 1]->data = issue(tape, call->first.task, call->is_pure);
}

/* What the threads share */

enum { MOST_SPARE_HEAPS = 16 };

static pthread_mutex_t lock;
static void *calls;
static Heap *spare_heaps[MOST_SPARE_HEAPS];
static size_t spare_count;

/* XLA runs independent calls at once. Those that are not pure may share globals or a tape, so they take turns. */
static pthread_mutex_t turn;

static Heap *take_heap(void) {
  pthread_mutex_lock(&lock);
  Heap *heap = spare_count ? spare_heaps[--spare_count] : new_heap();
  pthread_mutex_unlock(&lock);
  return heap;
}

static void give_heap(Heap *heap) {
  pthread_mutex_lock(&lock);
  if (spare_count == MOST_SPARE_HEAPS) delete_heap(heap);
  else spare_heaps[spare_count++] = heap;
  pthread_mutex_unlock(&lock);
}

static Failure execute(const CallFrame *frame) {
  pthread_mutex_lock(&lock);
  const Call *call = look_up(*(const int64_t *)frame->attributes.items[0]->value, &calls);
  pthread_mutex_unlock(&lock);
  if (!call) return "error: this code calls a function of to_jax, and was compiled in another process";
  Heap *heap = take_heap();
  if (!heap) return out_of_memory;

  Job job = {.call = call, .operands = frame->operands.items, .results = frame->results.items};
  if (!call->is_pure) pthread_mutex_lock(&turn);
  Failure failure = guarded_on(heap, work, &job);
  sweep(heap);
  if (job.ticket) put_back(job.ticket, job.is_last, heap);
  if (!call->is_pure) pthread_mutex_unlock(&turn);
  give_heap(heap);
  return failure;
}

Error *handle(CallFrame *frame) SYMBOL(xla.handle);
Error *handle(CallFrame *frame) {
  if (frame->extensions && frame->extensions->type == METADATA_EXTENSION) {
    Metadata *metadata = ((MetadataExtension *)frame->extensions)->metadata;
    metadata->version = (Version){sizeof(Version), nullptr, FFI_MAJOR, FFI_MINOR};
    metadata->traits = 0;
    return nullptr;
  }
  Failure failure = execute(frame);
  ErrorArguments error = {sizeof error, nullptr, failure, UNKNOWN_ERROR};
  return failure ? frame->api->create_error(&error) : nullptr;
}

/* For Python */

/* The description must stay where it is for ever. */
void add_call(const Call *call) SYMBOL(xla.add_call);
void add_call(const Call *call) {
  pthread_mutex_lock(&lock);
  tsearch(call, &calls, by_first_word);
  pthread_mutex_unlock(&lock);
}

/* Keep a tape whatever the limits say, or end that and free it. */
void set_held(int64_t number, int64_t is_held) SYMBOL(xla.set_held);
void set_held(int64_t number, int64_t is_held) {
  Heap *heap = take_heap();
  if (!heap) return;
  move(number, is_held ? &queues[HELD] : nullptr, heap);
  give_heap(heap);
}
