"""Every attribute that we put or look for on ops of other dialects, which we call a *mark*. No other module spells one.

An entry gives the name, the form of the value and the meaning; the heading above it says who sets it and who reads it.
Users store IR that bears these names, so a name never changes. `dialect/attributes.py` checks the forms on input.
"""

from __future__ import annotations

from enum import Enum

from mlir import ir


class Form(Enum):
    """What a mark may hold in a program that we read. The text completes "needs 'name' to be ..."."""

    FLAG = "a unit attribute, true or false"
    BOOLEAN = "true or false"
    TYPE = "a type"
    TEXT = "a string in UTF-8"
    FUNCTION = "the symbol of a function of this module"
    SYMBOLS = "an array of symbols"
    NUMBERS = "an array<i64: ...>"
    OPERAND = "the position of an operand"
    OPERANDS = "an array<i64: ...> of positions of operands"
    ALLOCATOR = "[positions of sizes, @deallocator, positions of its arguments]"
    ANY = "anything"
    """Its reader checks it, or does not mind."""
    INTERNAL = "absent"
    """It is dropped from the input: we work it out again, and a false one would change results."""


FORMS: dict[str, Form] = {}
"""The form of every mark, by its name."""


class Mark(str):
    """The name of an attribute. It is a string, so it also serves as a key in a dictionary of attributes."""

    def is_on(self, op: ir.Operation) -> bool:
        """Whether the op bears the mark, with any value."""
        return self in op.attributes

    def of(self, op: ir.Operation) -> ir.Attribute:
        """The value on an op that bears the mark."""
        return op.attributes[self]

    def put(self, op: ir.Operation, value: ir.Attribute | None = None) -> None:
        """Without a value, the mark is a unit attribute."""
        op.attributes[self] = ir.UnitAttr.get(op.context) if value is None else value

    def remove(self, op: ir.Operation) -> None:
        """Take the mark off, if it is there."""
        if self in op.attributes:
            del op.attributes[self]


def _mark(name: str, form: Form = Form.FLAG) -> Mark:
    FORMS[Mark(name)] = form
    return Mark(name)


# Users and front ends set these on functions and calls. They choose the model of a call (`interfaces/registry.py`).
INACTIVE = _mark("enzyme.inactive")
"""The function, call or global carries no derivative."""
MATH = _mark("enzyme_math", Form.TEXT)
"""The call is differentiated as the mathematical function of this name."""
CUSTOM_RULE = _mark("enzyme.custom_rule", Form.ANY)
"""The symbol of a rule, or an array of them. The registry has the model of such calls under this name too."""
DERIVATIVES = _mark("enzyme.derivatives", Form.ANY)
"""A dictionary of the functions that stand for the derivatives. Its model has this name too: see `rules/given.py`."""
IMPLICIT = _mark("enzyme.implicit", Form.ANY)
"""On a solver: its residual, or a dictionary of that and options. `rules/implicit/` expands it into the next two."""
SOLVER = _mark("enzyme.solver", Form.NUMBERS)
"""On a call that runs as it is: the operands and results, counted in one sequence, whose derivatives come later."""
ROOT = _mark("enzyme.root", Form.ANY)
"""On a call of a residual: its first operand is a root, and gets the derivative of one. It holds the options."""
OF_CALLS = (INACTIVE, CUSTOM_RULE, DERIVATIVES, MATH, SOLVER, ROOT)

# Users and front ends set these on loops. `tape/checkpoints.py` checks that they agree, and `rules/` reads them.
CHECKPOINTING = _mark("enzyme.enable_checkpointing", Form.ANY)
CHECKPOINT_COUNT = _mark("enzyme.checkpoint_period", Form.ANY)
"""Despite its name, the number of checkpoints."""
BINOMIAL = _mark("enzyme.binomial_checkpointing", Form.ANY)
ONLINE = _mark("enzyme.online_checkpointing", Form.ANY)
NO_MINCUT = _mark("enzyme.disable_mincut", Form.ANY)
"""The values of the body are taped, and never computed again."""
JOURNALED = _mark("enzyme.journaled", Form.INTERNAL)
"""Only `tape/journal/` sets this one: a journal sees what the loop does to memory behind pointers. If it is false, the
journal is told before the loop, which must have no checkpoints."""
FIXED_POINT = _mark("enzyme.fixed_point", Form.ANY)
"""The loop iterates to a fixed point. It may hold a dictionary of options. `rules/implicit/` reads it."""
OF_LOOPS = (CHECKPOINTING, CHECKPOINT_COUNT, BINOMIAL, ONLINE, NO_MINCUT, JOURNALED, FIXED_POINT)

# `--print-activity-analysis` reads the first, and sets the others.
TAG = _mark("enzyme.tag", Form.ANY)
"""On an argument: the name to print it by."""
CONSTANT_OP = _mark("enzyme.ici", Form.ANY)
CONSTANT_VALUE = _mark("enzyme.icv", Form.ANY)

# Differentiation sets these. They stay in a derivative, which may be batched, compiled or differentiated again.
STACK_ENTRY = _mark("enzyme.entry", Form.ANY)
"""On a push of a buffer or pointer and on the pop that gets it back: the same distinct value. `analysis/` reads it."""
USERS_NAME = _mark("enzyme.name", Form.TEXT)
"""On a copy of a function: the name of the original."""
LINEAR_SOLVER = _mark("enzyme.linear_solver")
"""On a function: it fills its first buffer with a linear function of its second. `sparse/` reads it."""
SCRATCH = _mark("enzyme.scratch")
"""On a global that one derivative has to itself, and clears before it reads it."""
NO_POINTERS = _mark("enzyme.no_pointers")
"""On a `memref.alloc` that waits on the stack, and on a view of what is popped: no C pointer leads to this memory."""
ONLY_DECLARED = _mark("enzyme.only_declared", Form.BOOLEAN)
"""On a call with a custom rule: the callee has no body. `rules/custom.py` sets and reads this and the next."""
SHADOWED_ARGUMENTS = _mark("enzyme.shadowed_arguments", Form.OPERANDS)
"""On such a call: the operands whose shadows a rule takes."""
SHADOW_MEMORY = _mark("enzyme.shadow_memory")
"""On the C calls that allocate and free a shadow of reverse mode. The back end may allocate it in its own way."""

# The C front end sets these. `raising/`, `guards/` and `rules/llvm/` read them, unless another reader is named.
ALLOCATES = _mark("enzyme.allocates", Form.ALLOCATOR)
"""On a call of an allocator that the user registered."""
MAY_LAST = _mark("enzyme.may_last")
"""On a call of an allocator: the block may be left behind an active argument. See `frontend/clang/lasting.py`."""
FREES = _mark("enzyme.frees", Form.OPERAND)
"""On a call of a deallocator that the user registered: the operand that it frees."""
FORWARD_RULE = _mark("enzyme.forward_rule", Form.FUNCTION)
"""On a call, as are the next two: a derivative that the user registered for the callee."""
AUGMENT_RULE = _mark("enzyme.augment_rule", Form.FUNCTION)
REVERSE_RULE = _mark("enzyme.reverse_rule", Form.FUNCTION)
EXEMPT = _mark("enzyme.exempt")
"""On a call: the callee's body is differentiated, though it has a rule. The front end reads it."""
ESTIMATES_ERROR = _mark("enzyme.estimates_error")
"""On an `enzyme.fwddiff`: its tangents are bounds on rounding error. `dialect/requests.py` reads it."""
GHOST = _mark("enzyme.ghost")
"""On an op that will be erased once it is differentiated. Its twin for the shadows is kept."""
LOGGED = _mark("enzyme.logged")
"""On a select that `REPLACES` the ghost of a loaded pointer: the replacement is that pointer, from the log."""
REPLACES = _mark("enzyme.replaces", Form.TEXT)
"""On an `llvm.select` of `ir/stand_ins.py`: the stand-in that it may choose, if any. Its model has this name too."""
HIDDEN = _mark("enzyme.hidden")
"""On a global: no code outside the module can reach it. `prepare/visibility.py` reads it."""
ADDRESS_SPACE = _mark("enzyme.address_space", Form.ANY)
"""On a global of CUDA: the number of the space that it is in, though its type hides that. 3 is `__shared__`."""
FOR_THREADS = _mark("enzyme.for_threads")
"""On the module: its functions are run by the threads of a GPU. `ir/gpu.py` reads it."""
STANDS_FOR = _mark("enzyme.stands_for", Form.ANY)
"""On a `gpu.alloc` in such a module: the `__shared__` global that it is."""
NEVER_POINTED_TO = _mark("enzyme.never_pointed_to")
"""On a global: it is static, and only ever read and written by its name."""
OWNS = _mark("enzyme.owns", Form.NUMBERS)
"""On a global: its only pointers to data are at these offsets, and each is null or the only way to a heap block."""
POINTS_TO = _mark("enzyme.points_to", Form.SYMBOLS)
"""On a global, and on its address: the globals that its initial value leads to."""
VIRTUAL = _mark("enzyme.virtual", Form.NUMBERS)
"""On a function: all the positions that it has in the tables of virtual functions."""
HOLDS = _mark("enzyme.holds", Form.TYPE)
"""On a call: its first operand points to an array of this type."""
POINTEE = _mark("enzyme.pointee", Form.ANY)
"""On a parameter: C declares it as a pointer to this type."""
OBJECTS = _mark("enzyme.objects", Form.ANY)
"""On a thunk: for each parameter, a number for the variable or the allocation that it points into, or 0 if unknown."""
PARAMETER = _mark("enzyme.parameter", Form.TEXT)
"""On a parameter: its name in C. Messages read it."""
FROM_C = _mark("enzyme.from_c")
"""On a function that Python may call: its messages are to be in the words of C. `api/` reads it."""
RUNTIME_ACTIVITY = _mark("enzyme.runtime_activity")
"""On a load or store: memory that is its own shadow is constant."""
IS_SHADOW = _mark("enzyme.is_shadow", Form.BOOLEAN)
"""On the pointers that a derivative takes. The back end reads it: a shadow never overlaps a primal."""
MAY_JOURNAL = _mark("enzyme.may_journal")
"""On the module: it will be linked with our run-time system, so it may have a journal and stand-ins."""
SELDOM_RUN = _mark("enzyme.seldom_run")
"""On a private function: the time to compile it matters more than its speed. `ir/seldom_run.py` reads it."""
MAX_TAPE = _mark("enzyme.max_tape", Form.ANY)
"""On a function: the budget of its reverse derivatives, in bytes. `tape/budget.py` reads it."""
STRONG_ZERO = _mark("enzyme.strong_zero")
"""On an elementwise op: a zero derivative stays zero, whatever its slope. `rules/families/` reads it."""
MAY_VANISH = _mark("enzyme.may_vanish")
"""On an elementwise op: if an overflow has made its result all but zero, so is its tangent. For `rules/families/`."""
FREES_OWN = _mark("enzyme.frees_own")
"""On a `memref.dealloc`: whenever it runs, its buffer is no argument. `analysis/graph.py` reads it."""
UNSIGNED = _mark("enzyme.unsigned", Form.NUMBERS)
"""On a function: which of its arguments and results, counted in one sequence, are unsigned. `api/` reads it."""

# The StableHLO front end sets this, and `api/bounds/` reads it.
IN_BOUNDS = _mark("enzyme.in_bounds")
"""On the module: its shapes are static and its indices are clamped, so no access needs a check."""

# `raising/` sets these. It reads them, as do `guards/` and `rules/llvm/`.
SELF_CONTAINED = _mark("enzyme.self_contained")
"""On a call of a function that we cannot raise, but which is seen to leave the program's globals alone."""
STEADY = _mark("enzyme.steady")
"""On a call without effects: it gives the same from just before a derivative starts until that ends."""
HIDES_FLOATS = _mark("enzyme.hides_floats")
"""On an access to integers, or a copy of them, whose bytes may be part of something else."""
HIDES_ADDRESS = _mark("enzyme.hides_address")
"""On an op that takes an address into an integer, or back out of one."""
UNTRACED = _mark("enzyme.untraced")
"""On a cast to a pointer, of an integer whose origin we cannot see. `autodiff/checks.py` reads it."""
OVERWRITES_FLOATS = _mark("enzyme.overwrites_floats")
"""On a copy whose target may hold floats."""
ONLY_INTEGERS = _mark("enzyme.only_integers")
"""On a memory intrinsic whose bytes are declared as integers. They may hide floats all the same."""
WHOLE_ELEMENTS = _mark("enzyme.whole_elements")
"""On a memory intrinsic whose length is a whole number of elements."""
OF_LAYOUT = _mark("enzyme.of_layout")
"""On a load or store that is a piece of a copy whose layout is known."""
WITHIN = _mark("enzyme.within", Form.NUMBERS)
"""On a load or store through a view of a pointer: it stays between these two byte offsets. `analysis/` reads it."""
ON_TEXT_PATH = _mark("enzyme.on_text_path")
"""On a call that prints numbers which may be read again, or that reads what may have been printed."""
READ_BACK = _mark("enzyme.read_back")
"""On such a call that prints: no test at run time stands between it and the read."""
WATCHES_FILE = _mark("enzyme.watches_file")
"""On such a call that names a file: the derivative notes which file is written, and checks which is read."""

# `guards/overlap/` sets these, on the derivative that runs if a test has found its arrays apart, and on the other one.
GROUP = _mark("enzyme.group", Form.INTERNAL)
"""On a view of a pointer, or an `llvm` access: a number. In one function, different groups share no cell."""
ENTERED = _mark("enzyme.entered", Form.INTERNAL)
"""On an `scf.while`, or an `scf.if` in its test: the first trip goes into its body."""
UNTUNED = _mark("enzyme.untuned", Form.INTERNAL)
"""On a call: what only such calls reach is not worth the loop optimiser's time. `ir/seldom_run.py` reads it."""

# `rules/parallel/` sets this for the length of differentiation, and the loop optimiser for its own.
PARALLEL = _mark("enzyme.parallel", Form.INTERNAL)
"""On an `scf.for`: iterations at least this far apart may run at once. The back end gives no number: any may."""

# The back end sets and reads these.
ACCUMULATION = _mark("enzyme.accumulation", Form.INTERNAL)
"""On a `memref.atomic_rmw` that stands for a load, an addition and a store, and need not be atomic."""
ALWAYS_VALID = _mark("enzyme.always_valid", Form.INTERNAL)
"""On an access that may also run in iterations that would have skipped it."""
APART = _mark("enzyme.apart", Form.INTERNAL)
"""On views of pointers. Those with the same value are never used on the same cell."""
BORROWS = _mark("enzyme.borrows", Form.INTERNAL)
"""On a call: nothing that the function can reach afterwards is derived from a pointer that it is given."""
SERIAL = _mark("enzyme.serial", Form.INTERNAL)
"""On a loop that, inside a vectorised one, is to run for one lane after another."""
LANE_BY_LANE = _mark("enzyme.lane_by_lane", Form.INTERNAL)
"""On the loop over the lanes that the vectoriser puts around such an op."""
TAIL = _mark("enzyme.tail", Form.INTERNAL)
"""On a loop that runs the iterations which a vectorised one has left over."""
TRANSIENT = _mark("enzyme.transient", Form.INTERNAL)
"""On a module whose `memref.alloc`s are known not to outlive the call, whatever its globals can hold."""

# Each of these is set and removed by the one module that is named.
HIDDEN_TIE = _mark("enzyme.veil", Form.INTERNAL)
"""`prepare/ties.py`, on the cast that hides an operand of a minimum or maximum from MLIR's folder."""
TEAM = _mark("enzyme.team", Form.INTERNAL)
"""`prepare/openmp/directives.py`, on a parallel loop over the threads of a region."""
HIDDEN_FLAG = _mark("enzyme.flag", Form.INTERNAL)
"""`ir/passes/pipelines.py`, on the cast that hides the flag of a switch from MLIR's canonicalizer."""
BODY_NEEDS = _mark("enzyme.body_needs", Form.INTERNAL)
"""`ir/seldom_run.py`, on a function whose body is set aside: the symbols that it names, so that they are kept."""
CHECK_OF = _mark("enzyme.check_of", Form.INTERNAL)
"""`api/bounds/dry_run.py`, on an assertion: the number of the op that it guards."""
ORIGIN = _mark("enzyme.origin", Form.INTERNAL)
"""`api/bounds/flattening.py`, on an inlined op: the number of the op that it is a copy of."""
