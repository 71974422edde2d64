"""Each construct of the `gpu` dialect, in both modes, with the threads in orders that show a race."""

import re

import numpy as np
import pytest

import enzyme_mlir as em
from enzyme_mlir.support.errors import EnzymeError
from harness import derivatives, kernels

V = "memref<?xf64>"
SHARED = "#gpu.address_space<workgroup>"
S = f"memref<6xf64, {SHARED}>"


def program(body, *, threads=6, before="", after="", options="", apart=True, outside=""):
    """Two blocks. Thread %t of block %b is number %i, has read %v from %x, and stores the %r of the body to %y."""
    mark = "{llvm.noalias}" * apart
    return f"""{outside}
    func.func @f(%x: {V} {mark}, %y: {V} {mark}, %a: f64) -> f64 {{
      {" ".join(f"%c{n} = arith.constant {n} : index" for n in range(4))}
      %threads = arith.constant {threads} : index
      %one = arith.constant 1 : i32
      %bytes = arith.constant {threads * 8} : i32
      {before}
      gpu.launch blocks(%b, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
                 threads(%t, %ty, %tz) in (%n = %threads, %sy = %c1, %sz = %c1) {options} {{
        %i = gpu.global_id x
        %v = memref.load %x[%i] : {V}
        %up = arith.addi %t, %c1 : index
        %next = arith.remui %up, %n : index
        {body}
        %w = arith.mulf %r, %v : f64
        memref.store %w, %y[%i] : {V}
        gpu.terminator
      }}
      {after}
      return %a : f64
    }}"""


def arguments(threads=6):
    chance = np.random.default_rng(1)
    return chance.uniform(0.5, 1.5, 2 * threads), chance.uniform(0.5, 1.5, 2 * threads), 0.7


def through(buffer, type_=S):
    return f"""memref.store %v, {buffer}[%t] : {type_}
        gpu.barrier
        %r = memref.load {buffer}[%next] : {type_}"""


OVERWRITE_X = f"memref.store %a, %x[%c1] : {V}"
SWAPPING = f"""memref.store %v, %s[%t] : {S}
    %last:2 = scf.for %k = %c0 to %c3 step %c1 iter_args(%from = %s, %to = %u) -> ({S}, {S}) {{
      gpu.barrier
      %p = memref.load %from[%next] : {S}
      %q = math.sin %p : f64
      memref.store %q, %to[%t] : {S}
      scf.yield %to, %from : {S}, {S}
    }}
    %r = memref.load %last#0[%t] : {S}"""

CASES = {
    "warps of 32 and 8": {
        "threads": 40,
        "body": """%lanes = arith.constant 32 : i32
            %p, %has_p = gpu.shuffle down %v, %one, %lanes : f64
            %q = gpu.subgroup_reduce add %p : (f64) -> f64
            %u, %has_u = gpu.rotate %v, 1, 4 : f64
            %z = gpu.subgroup_broadcast %v, first_active_lane : f64
            %qz = arith.mulf %q, %z : f64
            %r = arith.select %has_u, %u, %qz : f64""",
    },
    "shuffle in the first warp only": {
        "threads": 40,
        "body": """%warp = gpu.subgroup_id : index
            %is_first = arith.cmpi eq, %warp, %c0 : index
            %r = scf.if %is_first -> f64 {
              %lanes = arith.constant 32 : i32
              %p, %has_p = gpu.shuffle xor %v, %one, %lanes : f64
              scf.yield %p : f64
            } else { scf.yield %a : f64 }""",
    },
    "reduction with a region, which every thread stores": {
        "options": f"workgroup(%s: {S})",
        "body": f"""%sum = gpu.all_reduce %v uniform {{
            ^bb0(%p: f64, %q: f64):
              %pq = arith.addf %p, %q : f64
              gpu.yield %pq : f64
            }} : (f64) -> f64
            memref.store %sum, %s[%c0] : {S}
            %r = memref.load %s[%c0] : {S}""",
    },
    "dynamic memory": {
        "options": "dynamic_shared_memory_size %bytes",
        "body": f"""%all = gpu.dynamic_shared_memory : memref<?xi8, {SHARED}>
            %s = memref.view %all[%c0][%n] : memref<?xi8, {SHARED}> to memref<?xf64, {SHARED}>
            {through("%s", f"memref<?xf64, {SHARED}>")}""",
    },
    "global workgroup memory, and input that changes": {
        "outside": f'memref.global "private" @tile : {S}',
        "body": f"%s = memref.get_global @tile : {S}\n{through('%s')}",
        "after": OVERWRITE_X,
    },
    "barrier in a callee with blocks": {
        "outside": f"""func.func @pass_on(%s: {S}, %v: f64, %next: index) -> f64 {{
            %t = gpu.thread_id x
            {through("%s")}
            %is_last = arith.cmpi ult, %next, %t : index
            cf.cond_br %is_last, ^last, ^other
          ^last: return %v : f64
          ^other: return %r : f64 }}""",
        "options": f"workgroup(%s: {S})",
        "body": f"%r = func.call @pass_on(%s, %v, %next) : ({S}, f64, index) -> f64",
    },
    "two buffers that swap": {"options": f"workgroup(%s: {S}, %u: {S})", "body": SWAPPING},
    "two buffers that swap, and input that changes": {
        "options": f"workgroup(%s: {S}, %u: {S})",
        "body": SWAPPING,
        "after": OVERWRITE_X,
    },
    "a tile that later iterations fill only in part": {
        "options": f"workgroup(%s: {S})",
        "body": f"""%r = scf.for %k = %c0 to %c3 step %c1 iter_args(%sum = %a) -> f64 {{
              %fills = arith.cmpi uge, %t, %k : index
              %at = arith.addi %t, %k : index
              scf.if %fills {{
                %new = memref.load %x[%at] : {V}
                memref.store %new, %s[%t] : {S}
              }}
              gpu.barrier
              %p = memref.load %s[%next] : {S}
              %q = math.sin %p : f64
              %more = arith.addf %sum, %q : f64
              gpu.barrier
              scf.yield %more : f64
            }}""",
    },
    "a tile whose filled part changes with an outer loop": {
        "options": f"workgroup(%s: {S})",
        "body": f"""%r = scf.for %round = %c0 to %c2 step %c1 iter_args(%so_far = %a) -> f64 {{
              %fills = arith.cmpi uge, %t, %round : index
              %total = scf.for %k = %c0 to %c3 step %c1 iter_args(%sum = %so_far) -> f64 {{
                %at = arith.addi %t, %k : index
                %new = memref.load %x[%at] : {V}
                scf.if %fills {{ memref.store %new, %s[%t] : {S} }}
                gpu.barrier
                %p = memref.load %s[%next] : {S}
                %more = arith.addf %sum, %p : f64
                gpu.barrier
                scf.yield %more : f64
              }}
              scf.yield %total : f64
            }}""",
    },
    "a running maximum around a barrier": {
        "options": f"workgroup(%s: {S})",
        "body": f"""%r = scf.for %k = %c0 to %c3 step %c1 iter_args(%best = %a) -> f64 {{
              %at = arith.addi %t, %k : index
              %new = memref.load %x[%at] : {V}
              memref.store %new, %s[%t] : {S}
              gpu.barrier
              %p = memref.load %s[%next] : {S}
              %better = arith.maximumf %best, %p : f64
              gpu.barrier
              scf.yield %better : f64
            }}""",
    },
    "atomic maxima": {
        "before": f"%m = gpu.alloc (%c3) : {V}\n gpu.memset %m, %a : {V}, f64",
        "body": f"""%cell = arith.remui %i, %c2 : index
            %r = math.sin %v : f64
            %old = memref.atomic_rmw maximumf %r, %m[%cell] : (f64, {V}) -> f64
            %half = arith.mulf %r, %a : f64
            %kept = memref.atomic_rmw maximumf %half, %m[%c2] : (f64, {V}) -> f64""",
        "after": f"""%first = memref.reinterpret_cast %y to offset: [0], sizes: [%c3], strides: [1] : {V} to {V}
            gpu.memcpy %first, %m : {V}, {V}
            gpu.dealloc %m : {V}""",
    },
    "a thread's own parallel loop": {
        "body": f"""%r = scf.parallel (%k) = (%c0) to (%c3) step (%c1) init(%a) -> f64 {{
              %p = memref.load %x[%k] : {V}
              scf.reduce(%p : f64) {{
              ^bb0(%l: f64, %m: f64):
                %sum = arith.addf %l, %m : f64
                scf.reduce.return %sum : f64
              }}
            }}""",
    },
    "fill and copies": {
        "before": f"""%size = memref.dim %x, %c0 : {V}
            %d = gpu.alloc (%size) : {V}
            %any = memref.cast %x : {V} to memref<*xf64>
            gpu.host_register %any : memref<*xf64>
            gpu.memset %d, %a : {V}, f64""",
        "body": f"%r = memref.load %d[%i] : {V}",
        "after": f"gpu.memcpy %d, %y : {V}, {V}\n gpu.memcpy %x, %d : {V}, {V}\n gpu.dealloc %d : {V}",
    },
}


@pytest.mark.parametrize("name", CASES)
def test_rule(name):
    order = "shuffled" if len(name) % 2 else "lockstep"
    kernels.check(program(**CASES[name]), *arguments(CASES[name].get("threads", 6)), order=order)


NEIGHBOURS = program(f"{through('%s')}", options=f"workgroup(%s: {S})")


def test_second_order():
    source = program(
        f"{through('%s')}".replace("%r =", "%p =") + "\n%r = math.sin %p : f64", options=f"workgroup(%s: {S})"
    )
    derivatives.check(source, *arguments(), second_order=True, plans=[True], order="lockstep")


def test_ties_and_zeros():
    """A tie goes to the first thread, and a product may have one zero."""
    x = [1.0, 3, 3, 2, 0, 1, 1, 1, 1, 2, 2, 2]
    for kind, wanted in {
        "maximumf": [0, 1, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0],
        "mul": [0, 0, 0, 0, 18, 0, 8, 8, 8, 4, 4, 4],
    }.items():
        source = program(f"%r = gpu.all_reduce {kind} %v uniform {{}} : (f64) -> f64").replace(
            "mulf %r, %v", "addf %r, %a"
        )
        f = derivatives.Derivatives(source, x, np.zeros(12), 0.0, modes=["reverse"])
        np.testing.assert_allclose(f.gradient(weights=np.r_[np.zeros(12), np.ones(12), 0])[:12], 6 * np.array(wanted))


def spoilt_gradient(order, spoil):
    """That of a kernel whose threads all read one cell, and their neighbour's, after `spoil` has edited its adjoint."""
    source = program(
        through("%s").replace("%r =", "%p =")
        + f"""
        %half = arith.divui %i, %c2 : index
        %q = memref.load %x[%half] : {V}
        %r = arith.mulf %p, %q : f64""",
        options=f"workgroup(%s: {S})",
    )
    f = derivatives.Derivatives(source, *arguments(), modes=["reverse"], order=order, edit=spoil)
    return f.gradient(weights=f.stored * 1.0)


def without_last_barrier(text):
    return "".join(text.rpartition("gpu.barrier")[::2])


def without_atomics(text):
    plain = r"\1 = memref.load \3 : \4 \n \1_sum = arith.addf \1, \2 : f64 \n memref.store \1_sum, \3 : \4"
    return re.sub(
        r"%(\d+) = memref.atomic_rmw addf (%\w+), (.*) : \(f64, (.*)\) -> f64", plain.replace(r"\1", r"%v\1"), text
    )


@pytest.mark.parametrize(("order", "spoil"), [("shuffled", without_last_barrier), ("lockstep", without_atomics)])
def test_an_order_shows_a_race(order, spoil):
    right = spoilt_gradient(order, str)
    np.testing.assert_allclose(spoilt_gradient("plain", str), right)
    assert not np.allclose(spoilt_gradient(order, spoil), right)


def test_from_python():
    loaded, (x, y, a) = em.parse(NEIGHBOURS), arguments()
    jacobian = loaded.jacobian("f", out=1, mode="forward")(x, y, a)[1]
    np.testing.assert_allclose(np.diag(jacobian), np.roll(x.reshape(2, 6), -1, 1).ravel())
    np.testing.assert_allclose(loaded.jacobian("f", out=1, mode="reverse")(x, y, a)[1], jacobian)
    with pytest.raises(EnzymeError, match=r"<text>:\d+:\d+.*argument 0 \(x\) is indexed out of bounds"):
        loaded.function("f")(x[:-1], y, a)


@pytest.mark.parametrize("home", ["", "gpu.module"])
def test_a_request_in_a_kernel(home):
    """The threads share the shadows, so they add atomically."""
    share = f"""func.func @share(%x: {V}, %s: {S}) -> f64 {{
        %t = gpu.thread_id x
        %c2 = arith.constant 2 : index
        %next = arith.divui %t, %c2 : index
        %v = memref.load %x[%t] : {V}
        {through("%s")}
        %p = arith.mulf %r, %v : f64
        return %p : f64 }}"""
    body = f"""%zero = arith.constant 0.0 : f64
        %own = gpu.thread_id x
        memref.store %zero, %ds[%own] : {S}
        gpu.barrier
        enzyme.autodiff @share(%x, %dx, %s, %ds, %a) {derivatives.activities(["dup", "dup"], ["activenoneed"])}
            : ({V}, {V}, {S}, {S}, f64) -> ()"""
    memory, parameters = f"workgroup(%s: {S}, %ds: {S})", f"%x: {V}, %dx: {V}, %a: f64"
    kernels = f"gpu.module @m {{ {share} gpu.func @k({parameters}) {memory} kernel {{ {body} gpu.return }} }}"
    launch = f"gpu.launch_func @m::@k blocks in (%c2, %c1, %c1) threads in (%c6, %c1, %c1) args({parameters})"
    inline = f"""gpu.launch blocks(%b, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
        threads(%t, %ty, %tz) in (%sx = %c6, %sy = %c1, %sz = %c1) {memory} {{ {body} gpu.terminator }}"""
    source = f"""module attributes {{gpu.container_module}} {{ {kernels if home else share}
        func.func @f({parameters}) -> f64 {{
          {" ".join(f"%c{n} = arith.constant {n} : index" for n in (1, 2, 6))}
          {launch if home else inline}
          return %a : f64 }} }}"""
    x, halves = np.arange(1.0, 7), np.arange(6) // 2
    f = derivatives.Derivatives(source, x, np.zeros(6), 1.0, modes=["primal"], order="lockstep")
    f.run("primal", memory := f.point.copy(), 0 * f.point)
    np.testing.assert_allclose(memory[6:12], 2 * (x[halves] + np.bincount(halves, x, 6)))
