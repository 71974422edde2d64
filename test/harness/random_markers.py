"""Damaged `__enzyme_*` calls: each compiles, or is refused at its line with status 1 and no output.

As a script: `python -m harness.random_markers FIRST COUNT`.
"""

import contextlib
import io
import random
import re
import tempfile
from pathlib import Path

from enzyme_mlir.cli import cc
from enzyme_mlir.frontend.clang.markers.calls import declared_markers
from harness import campaign

_MARKERS = sorted(declared_markers())
_PRELUDE = f"""
typedef struct {{ double a, b; }} Pair;
typedef struct {{ double a, b, c, d; }} Four;
typedef struct {{ void *tape; double value; }} Augmented;
extern int {", ".join(_MARKERS)}, enzyme_unheard_of;
double x, dx, *p, *dp; int n; void *tape; Pair pair; Four four; char room[8];
double elsewhere(double);
static double square(double x) {{ return x * x; }}
static double step(double *x, int n) {{ return x[n] *= *x; }}
static Pair both(double x, double y) {{ return (Pair){{x * y, x}}; }}
static Four large(Pair x) {{ return (Four){{x.a, x.b, x.a * x.b, 1}}; }}
static double *inner(double *x) {{ return x + 1; }}
static void nothing(void) {{}}
static double draw(double mean) {{ return mean; }}
static double density(double mean, double value) {{ return mean * value; }}
"""
_CALLS = [
    "double autodiff square enzyme_out x",
    "double autodiff step enzyme_dup p dp enzyme_const n",
    "Pair autodiff square enzyme_primal_return enzyme_strong_zero x",
    "Four autodiff both enzyme_width 2 x dx",
    "Pair autodiff large &four pair",
    "double autodiff square enzyme_byref 8 p",
    "void autodiff step enzyme_runtime_activity enzyme_interleave dp enzyme_dup p enzyme_const n",
    "Pair fwddiff both x dx enzyme_const x",
    "Pair fwddiff step enzyme_width 2 enzyme_dupv 8 p dp n",
    "void* fwddiff inner enzyme_dup_return enzyme_dupnoneed p dp",
    "Augmented augmentfwd step p dp n",
    "double augmentfwd square enzyme_allocated 8 enzyme_tape room x",
    "double reverse square x 1.0 tape",
    "double fwdsplit square x dx tape",
    "long augmentsize square enzyme_out",
    "void* virtualreverse square",
    "Pair batch square enzyme_width 2 enzyme_vector x dx",
    "Pair batch step enzyme_width 2 enzyme_buffer 8 enzyme_vector p enzyme_scalar n",
    "double call_inactive square x",
    "double ignore_derivatives x",
    "long iter 3L 1L",
    "void double p 8L",
    "void ptr_size_hint p 8L 0L",
    "void set_checkpointing 1L 4L",
    'double sample draw density "name" x',
    "double likelihood square enzyme_observations tape enzyme_likelihood p x",
]
_VALUES = [
    *("x", "p", "n", "tape", "pair", "four", "&four", "0", "1", "2", "8", "-1", "1L<<62", "1.5", "1.5L", '"text"'),
    *("(void*)0", "square", "step", "both", "large", "inner", "nothing", "elsewhere", "user", "(n?square:draw)"),
    *("enzyme_unheard_of", "&enzyme_dup", "(n?enzyme_dup:enzyme_const)", "enzyme_dup+1", '"enzyme_const"'),
]


def mutant(choices):
    calls = [call.split() for call in _CALLS]
    result, name, *arguments = choices.choice(calls)
    for _ in range(choices.choice((1, 1, 2, 3))):
        at, word = choices.randint(0, len(arguments)), choices.choice(choices.choice([_MARKERS, _VALUES]))
        match choices.randrange(8):
            case 0:
                result = choices.choice([*(call[0] for call in calls), "int", "float"])
            case 1:
                name = choices.choice(calls)[1]
            case 2:
                del arguments[at : at + choices.choice((1, 1, 9))]
            case 3:
                arguments[at : at + 2] = reversed(arguments[at : at + 2])
            case 4 | 5:
                arguments.insert(max(at, 1), word)
            case _:
                arguments[at : at + 1] = [word]
    call = f"{'return ' * (result != 'void')}__enzyme_{name}({', '.join(arguments)});"
    return f"{_PRELUDE}{result} __enzyme_{name}(); {result} user(void) {{ {call} }}\n"


def trial(seed):
    source, messages = mutant(random.Random(seed)), io.StringIO()
    print(source.splitlines()[-1], flush=True)
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stderr(messages):
        path, output = Path(folder, "user.c"), Path(folder, "user.ll")
        path.write_text(source)
        status = cc.run([str(path), "-std=gnu17", "-w", "-S", "-emit-llvm", "-o", str(output)])
        assert (status, output.exists()) in [(0, True), (1, False)]
    assert status == 0 or re.search(r"user\.c:\d+:\d+: error: ", messages.getvalue()), messages.getvalue()
    return ["refused" if status else "compiled"]


if __name__ == "__main__":
    campaign.main(trial)
