/* From the text of PTX, as LLVM prints it, to instructions. Nothing is ever freed. */

#include <ctype.h>
#include <stdio.h>

#include "mock.h"

#define AS_TEXT(name) #name,
static const char *const opcodes[] = {OPCODES(AS_TEXT) nullptr}, *const modifiers[] = {MODIFIERS(AS_TEXT) nullptr};
/* These change nothing in an interpreter that runs one thread at a time, and computes exactly. */
static const char *const idle[] = {"rn", "approx", "full", "uni", "sync", "aligned", "nc", "to", "v2", "v4", "relaxed",
                                   "acquire", "release", "acq_rel", "sc", "cta", "gpu", "sys", "gl", "noftz", nullptr};
static const char *const specials[] = {"%tid.x", "%tid.y", "%tid.z", "%ntid.x", "%ntid.y", "%ntid.z", "%ctaid.x",
    "%ctaid.y", "%ctaid.z", "%nctaid.x", "%nctaid.y", "%nctaid.z", "%laneid", "WARP_SZ", nullptr};
static const char *const remarks[] = {".visible", ".weak", ".ptr", ".noreturn", nullptr};

static const char *at;
static char *token;
static int line, module_shared_bytes;
static Symbol *scope, *labels;
static Module *module;
static Function *function;

static int position_in(const char *const *words, const char *word) {
  for (int position = 0; words[position]; position++)
    if (!strcmp(words[position], word)) return position;
  return -1;
}

static bool is_in_word(char c) { return isalnum(c) || (c && strchr("_$%.", c)); }

/* Returns the token that it leaves behind. */
static char *advance(void) {
  char *previous = token;
  while (isspace(*at) || !strncmp(at, "//", 2))
    if (isspace(*at)) line += *at++ == '\n';
    else at += strcspn(at, "\n");
  const char *start = at;
  while (is_in_word(*at)) at++;
  at += at == start && *at;
  token = strndup(start, at - start);
  return previous;
}

static bool accept(const char *word) { return !strcmp(token, word) && advance(); }

static void expect(const char *word) {
  if (!accept(word)) fault("line %d of the PTX has '%s' for '%s'", line, token, word);
}

static uint64_t number(void) {
  if (accept("-")) return -number();
  if (!isdigit(*token)) fault("line %d of the PTX has '%s' for a number", line, token);
  char *text = advance();
  return text[0] == '0' && (text[1] == 'd' || text[1] == 'f') ? strtoull(text + 2, nullptr, 16)
                                                              : strtoull(text, nullptr, 0);
}

static bool as_type(const char *word, Type *type) {
  char *end;
  if (!strcmp(word, "pred")) return *type = (Type){'p', 1}, true;
  if (!strchr("busf", *word) || !isdigit(word[1])) return false;
  *type = (Type){*word, strtol(word + 1, &end, 10)};
  return !*end && type->bits <= 64;
}

static void declare(Symbol **list, const char *name, int count, Scalar meaning) {
  Symbol *symbol = malloc(sizeof(Symbol));
  *symbol = (Symbol){name, count, meaning, *list};
  *list = symbol;
}

static Scalar scalar(void) {
  if (isdigit(*token) || *token == '-') return (Scalar){NUMBER, number(), 0};
  char *name = advance();
  if (!strcmp(name, "_")) return (Scalar){};
  if (position_in(specials, name) >= 0) return (Scalar){SPECIAL, position_in(specials, name), 0};
  for (Symbol *symbol = scope; symbol; symbol = symbol->outer) {
    size_t length = strlen(symbol->name);
    if (strncmp(symbol->name, name, length)) continue;
    if (!symbol->count && !name[length]) return symbol->meaning;
    if (symbol->count && isdigit(name[length]))
      return (Scalar){REGISTER, symbol->meaning.value + atoi(name + length), 0};
  }
  fault("line %d of the PTX names '%s', which is not declared", line, name);
}

static Operand operand(void) {
  const char *close = accept("{") ? "}" : accept("(") ? ")" : accept("[") ? "]" : nullptr;
  Operand found = {};
  if (close && accept(close)) return found;
  do {
    found.parts = realloc(found.parts, ++found.count * sizeof(Scalar));
    found.parts[found.count - 1] = scalar();
  } while (accept(close ? "," : "|"));
  if (accept("+")) found.offset = number();
  if (close) expect(close);
  return found;
}

static int place(int *end, int size, int alignment) {
  int start = (*end + alignment - 1) / alignment * alignment;
  *end = start + size;
  return start;
}

/* What follows a state space, as in `.shared .align 8 .b8 tile[256]`. */
static Scalar variable(const char *space, bool is_external) {
  Type type = {};
  int alignment = 8, cells = 1;
  while (*token == '.')
    if (accept(".align")) alignment = number() < 16 ? 8 : 16;
    else if (position_in(remarks, token) >= 0 || !strcmp(token, ".global") || as_type(token + 1, &type)) advance();
    else fault("line %d of the PTX declares a '%s'", line, token);
  char *name = advance();
  if (accept("[") && !accept("]")) cells = number(), expect("]");
  int cell = type.bits / 8, size = cells * cell;
  Scalar meaning = {NUMBER, DYNAMIC_SHARED, size};
  if (!strcmp(space, ".param") || !strcmp(space, ".local")) {
    meaning = (Scalar){IN_FRAME, place(&function->frame_bytes, size, alignment), size};
  } else if (strcmp(space, ".shared")) {
    uint8_t *bytes = memset(bytes_at(meaning.value = allocate(size), size), 0, size);
    Operand values = accept("=") ? operand() : (Operand){};
    for (int each = 0; each < values.count; each++) memcpy(bytes + each * cell, &values.parts[each].value, cell);
  } else if (!is_external) {
    meaning.value = SHARED + place(function ? &function->shared_bytes : &module_shared_bytes, size, alignment);
  }
  declare(&scope, name, 0, meaning);
  return meaning;
}

static void registers(void) {
  advance();
  do {
    char *name = advance();
    int count = 0;
    if (accept("<")) count = number(), expect(">");
    declare(&scope, name, count, (Scalar){REGISTER, function->registers, 0});
    function->registers += count ? count : 1;
  } while (accept(","));
}

static void instruction(Scalar guard, bool is_guard_negated, char *name) {
  Instruction new = {.guard = guard, .is_guard_negated = is_guard_negated, .line = line};
  int opcode = position_in(opcodes, strtok(name, "."));
  if (opcode < 0) fault("line %d of the PTX has '%s', which the mock cannot run", line, name);
  new.opcode = opcode;
  for (char *word; (word = strtok(nullptr, "."));)
    if (position_in(modifiers, word) >= 0) new.modifiers |= 1ul << position_in(modifiers, word);
    else if (position_in(idle, word) < 0 && !as_type(word, new.type.kind ? &new.source : &new.type))
      fault("line %d of the PTX has '%s' with '.%s', which the mock cannot run", line, name, word);
  if (opcode == op_call && *token == '(') new.operands[0] = operand(), expect(",");
  if (opcode == op_call || opcode == op_bra) new.label = advance(), accept(",");
  for (int count = opcode == op_call; *token != ';'; count++, accept(",")) new.operands[count] = operand();
  if (!(function->length & (function->length - 1)))
    function->code = realloc(function->code, (2 * function->length + 1) * sizeof(Instruction));
  function->code[function->length++] = new;
}

static void block(void) {
  Symbol *outer = scope;
  while (!accept("}")) {
    if (accept(";")) continue;
    bool is_guarded = accept("@"), is_negated = accept("!");
    Scalar guard = is_guarded ? scalar() : (Scalar){};
    char *word = advance();
    if (!strcmp(word, "{")) block();
    else if (!strcmp(word, ".reg")) registers();
    else if (!strcmp(word, ".pragma")) while (*advance() != ';');
    else if (*word == '.') variable(word, false);
    else if (accept(":")) declare(&labels, word, 0, (Scalar){NUMBER, function->length, 0});
    else instruction(guard, is_negated, word);
  }
  scope = outer;
}

static void resolve_labels(void) {
  for (Instruction *each = function->code; each < function->code + function->length; each++)
    for (Symbol *label = labels; label && each->opcode == op_bra; label = label->outer)
      if (!strcmp(label->name, each->label)) each->target = label->meaning.value;
}

static void definition(void) {
  Symbol *outer = scope;
  function = calloc(1, sizeof(Function));
  function->shared_bytes = module_shared_bytes;
  function->most_threads = 1024;
  if (accept("(")) function->result = variable(advance(), false), expect(")");
  function->name = advance();
  if (accept("("))
    for (; !accept(")"); accept(",")) function->parameters[function->parameter_count++] = variable(advance(), false);
  if (accept(".maxntid"))
    for (function->most_threads = number(); accept(",");) function->most_threads *= number();
  accept(".noreturn");
  if (!accept(";")) {
    expect("{");
    labels = nullptr;
    block();
    resolve_labels();
    function->next = module->functions;
    module->functions = function;
  }
  function = nullptr;
  scope = outer;
}

static void resolve_calls(Function *caller) {
  for (Instruction *each = caller->code; each < caller->code + caller->length; each++) {
    if (each->opcode != op_call || !strcmp(each->label, "malloc") || !strcmp(each->label, "free")) continue;
    if (!strcmp(each->label, "vprintf") || !strcmp(each->label, "__assertfail")) { // CUDA sources print only before they trap.
      each->opcode = op_trap;
      continue;
    }
    for (each->callee = module->functions; each->callee && strcmp(each->callee->name, each->label);)
      each->callee = each->callee->next;
    if (!each->callee) fault("the PTX calls '%s', which it does not define", each->label);
  }
}

Module *read_module(const char *ptx) {
  at = ptx, line = 1, module_shared_bytes = 0, scope = nullptr, function = nullptr;
  module = calloc(1, sizeof(Module));
  for (advance(); *token;) {
    bool is_external = accept(".extern");
    char *word = advance();
    if (!strcmp(word, ".version") || !strcmp(word, ".target") || !strcmp(word, ".address_size")) advance();
    else if (!strcmp(word, ".entry") || !strcmp(word, ".func")) definition();
    else if (position_in(remarks, word) < 0) variable(word, is_external), expect(";");
  }
  for (Function *each = module->functions; each; each = each->next) resolve_calls(each);
  module->globals = scope;
  return module;
}
