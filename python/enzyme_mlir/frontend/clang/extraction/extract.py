"""Copying out the part of a program that derivatives reach, simplifying it with LLVM, and importing it into MLIR.

1. Clone the program, and add our own definitions of the library functions that have one.
   Lower OpenMP, variable arguments and handlers of exceptions to plain code.
2. Turn every function that the roots do not reach into a declaration.
3. Inline, promote variables and simplify, with only the passes that keep the types of memory and the shapes of loops.
4. Drop what is no longer reached, and run MLIR's importer.

The copy defines nothing that the program will use. Its symbols all refer to the program's own. So a static variable is
shared, and the address of a function is the one that the program compares with.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from mlir import ir

from enzyme_mlir import libc
from enzyme_mlir.frontend.clang.driver import toolchain
from enzyme_mlir.frontend.clang.extraction import containers, definitions, hardening, math_state, unwinding, vtables
from enzyme_mlir.frontend.clang.extraction.blas import define_routines
from enzyme_mlir.frontend.clang.extraction.lowering import borrowers, catching, variadics
from enzyme_mlir.frontend.clang.extraction.types.signatures import Signatures
from enzyme_mlir.frontend.clang.extraction.types.static_types import tag_copies, tag_payload
from enzyme_mlir.frontend.clang.extraction.unpacking import add_twins
from enzyme_mlir.frontend.clang.extraction.vectors import assembly, intrinsics, masks
from enzyme_mlir.frontend.clang.openmp import regions
from enzyme_mlir.frontend.flang.lowering.steps import lower_fortran, tidy_fortran
from enzyme_mlir.ir import marks
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Linkage, Module, Reference, llvm

# No `instcombine` and no loop rotation: they erase the types of memory and the shapes of loops.
_LOCALLY = "sroa,early-cse<memssa>,instsimplify,simplifycfg"
_INLINE = (
    f"function(lower-expect,lower-invoke,lower-constant-intrinsics,simplifycfg),cgscc(inline,function({_LOCALLY}))"
)
_TO_SCALARS = f"scalarize-masked-mem-intrin,expand-reductions,scalarizer<load-store>,{_LOCALLY}"
_HOIST = f"loop-mssa(licm<no-allowspeculation>),{_LOCALLY},adce"
_INLINE_THRESHOLD = "1500"


@dataclass
class Reach:
    """The functions that some roots reach."""

    defined: list[Reference] = field(default_factory=list)
    undefined: list[Reference] = field(default_factory=list)
    targets: list[str] = field(default_factory=list)
    """Those among both that a call through a pointer may go to."""
    calls_indirectly: bool = False


def is_address_taken(function: Reference) -> bool:
    """Whether the program does anything with the function but call it. LLVM's own tables of symbols do not count."""

    def is_live(user: Reference) -> bool:
        if llvm.IsAGlobalVariable(user):
            return llvm.GetLinkage(user) != Linkage.APPENDING
        return bool(llvm.IsAInstruction(user)) or any(map(is_live, llvm_ir.users_of(user)))

    return any(
        function in llvm_ir.arguments_of(user) if llvm_ir.is_call(user) else is_live(user)
        for user in llvm_ir.users_of(function)
    )


@dataclass(frozen=True)
class CallGraph:
    """The roots of a search of the call graph, and what the instructions do not show about its edges."""

    roots: Sequence[str]
    implied: Mapping[str, Sequence[str]]
    """The functions that a call reaches besides the callee: those that a thunk names, or custom rules."""
    unseen: Collection[str]
    """Functions whose bodies are of no concern."""
    never_targets: Collection[str]

    def reach(self, module: Module, targets: Sequence[str] | None = None) -> Reach:
        """Search from the roots. `targets` are the targets of indirect calls, if an earlier search has found them."""
        found, signatures = Reach(), set()
        names = list(dict.fromkeys([*self.roots, *(targets or ())]))
        seen = set(names)
        for name in names:
            function, callees = module.function(name), list(self.implied.get(name, ()))
            if function is None:
                continue
            is_defined = name not in self.unseen and not llvm.IsDeclaration(function)
            (found.defined if is_defined else found.undefined).append(function)
            for call in filter(llvm_ir.is_call, llvm_ir.instructions_of(function) if is_defined else ()):
                callee, signature = llvm_ir.callee_of(call), llvm.GetCalledFunctionType(call)
                if llvm.IsAFunction(callee):
                    callees += [llvm_ir.name_of(callee), *regions.functions_given_to(call)]
                    signature = definitions.type_called_back(callee)
                if signature and targets is None and not llvm.IsAInlineAsm(callee) and signature not in signatures:
                    signatures.add(signature)
                    alike = self._targets(module, signature)
                    found.targets += alike
                    callees += alike
            names += [callee for callee in dict.fromkeys(callees) if callee not in seen]
            seen.update(callees)
        found.calls_indirectly = bool(signatures)
        return found

    def _targets(self, module: Module, signature: Reference) -> list[str]:
        alike = (each for each in module.functions() if llvm.GlobalGetValueType(each) == signature)
        names = (llvm_ir.name_of(each) for each in alike if is_address_taken(each))
        return [name for name in names if name not in self.never_targets]


def strip_to_symbols(module: Module) -> None:
    """Take from a copy of the program what only the program itself may have: aliases, constructors and assembly."""
    for alias in module.aliases():
        llvm.ReplaceAllUsesWith(alias, llvm.AliasGetAliasee(alias))
        llvm.SetLinkage(alias, Linkage.PRIVATE)
    for variable in module.variables():
        if llvm.GetLinkage(variable) == Linkage.APPENDING:
            llvm.DeleteGlobal(variable)
    llvm.SetModuleInlineAsm2(module.reference, b"", 0)


def _keep_only(module: Module, kept: Collection[Reference]) -> None:
    for symbol in (*module.functions(), *module.variables()):
        if not llvm.IsDeclaration(symbol):
            llvm.SetComdat(symbol, None)
            llvm.SetLinkage(symbol, Linkage.EXTERNAL if symbol in kept else Linkage.AVAILABLE_EXTERNALLY)
    module.run_passes("elim-avail-extern")


def import_reached(
    program: Module,
    graph: CallGraph,
    targets: list[str],
    kept_apart: Collection[str],
    signatures: Signatures,
    *,
    is_whole: bool,
) -> ir.Module:
    """Import what the graph reaches into the current MLIR context. Functions that are `kept_apart` are not inlined.

    A copy that `is_whole` keeps every definition, since it will run without the program.
    Functions that only the copy has may be added to the `targets` of indirect calls.
    """
    module = program.clone()
    strip_to_symbols(module)
    positions = vtables.virtual_positions(module)
    hardening.remove_hardening(module)
    lower_fortran(module, lambda: graph.reach(module, targets).defined, targets, watches_files=not is_whole)
    definitions.add_amendments(module, graph.reach(module, targets).defined)
    define_routines(module, graph.reach(module, targets).undefined)
    beside = definitions.add_definitions(module, graph.reach(module, targets).undefined)
    own = {name: [*graph.implied.get(name, ()), libc.OWN + name] for name in beside}
    graph = replace(graph, implied={**graph.implied, **own})

    math_state.call_echoes(module, {*graph.reach(module, targets).defined})
    reached = graph.reach(module, targets)
    for function in reached.defined:
        signatures.read(function)
        _ready_for_inlining(function, apart=llvm_ir.name_of(function) in kept_apart)
    if has_openmp := regions.lower(module, reached.defined, kept_apart):
        reached = graph.reach(module, targets)
    if variadics.fix_arguments(module, reached.defined, kept_apart):
        reached = graph.reach(module, targets)
    if catching.lower_handlers(module, reached.defined, {*kept_apart} - {*graph.unseen}, targets, signatures):
        reached = graph.reach(module, targets)
    if not is_whole:  # Nothing could catch an exception there.
        unwinding.defer_destructors(module, reached.defined)
        requested = (module.function(name) for root in graph.roots for name in graph.implied.get(root, ()))
        containers.report_uses(module, reached.defined, filter(None, requested))
    everything = {*module.functions(), *module.variables()} if is_whole else set()
    _keep_only(module, {*everything, *reached.defined, *filter(llvm.IsGlobalConstant, module.variables())})
    for function in reached.undefined:
        if libc.lookup(llvm_ir.name_of(function)).is_pure:
            llvm_ir.set_attribute(function, "memory")  # Its value, 0, says "none".
    intrinsics.expand_intrinsics(module)
    module.run_passes(f"strip-nonlinetable-debuginfo,{_INLINE}")
    if has_openmp:
        regions.settle(module, graph.reach(module, targets).defined, targets)
    borrowers.inline_borrowers(module, lambda: graph.reach(module, targets).defined, _LOCALLY)
    _simplify(module, graph.reach(module, targets).defined)

    left = [each for each in graph.reach(module, targets).defined if llvm_ir.name_of(each) not in kept_apart]
    graph = replace(graph, roots=[*graph.roots, *add_twins(module, left, signatures)])
    reached = graph.reach(module, targets)
    for function in reached.defined:
        _address_lanes_by_bytes(function)
    for function in filter(_packs_floats, reached.defined):
        module.run_passes("instcombine<no-verify-fixpoint>,adce", function)
    added = [each for each in module.variables() if not program.variable(llvm_ir.name_of(each))]  # By our own bodies.
    _keep_only(module, {*everything, *added, *reached.defined, *containers.descriptions_in(module)})
    used = [llvm_ir.name_of(each) for each in module.variables() if llvm.GetFirstUse(each)]
    pointees = {name: _pointees(original) for name in used if (original := program.variable(name))}
    pointed = [module.variable(name) for names in pointees.values() for name in names]
    _drop_unused(module, [*reached.defined, *reached.undefined, *filter(None, pointed)])
    imported = _to_mlir(module)
    symbols = Symbols(imported.operation)
    definitions.mark_library_calls(symbols, beside)
    vtables.mark_positions(symbols, positions)
    for name, names in pointees.items():  # The initial values stay behind in the program.
        references = [ir.FlatSymbolRefAttr.get(each) for each in names if symbols.find(each) is not None]
        if references and (holder := symbols.find(name)) is not None:
            marks.POINTS_TO.put(holder, ir.ArrayAttr.get(references))
    return imported


def _pointees(variable: Reference) -> list[str]:
    """The variables that its initial value leads to."""
    constants = llvm_ir.operands_of(variable)
    seen = set(constants)
    for constant in constants:
        if not (llvm.IsAFunction(constant) or llvm.IsABlockAddress(constant)):
            fresh = [part for part in llvm_ir.operands_of(constant) if part not in seen]
            seen.update(fresh)
            constants += dict.fromkeys(fresh)
    return [llvm_ir.name_of(each) for each in constants if llvm.IsAGlobalVariable(each)]


def _ready_for_inlining(function: Reference, *, apart: bool) -> None:
    math_state.refuse_environment(function)
    assembly.expand_assembly(function)
    tag_copies(function)
    tag_payload(function)
    llvm_ir.set_string_attribute(function, "function-inline-threshold", _INLINE_THRESHOLD)
    if llvm_ir.has_attribute(function, "optnone"):
        llvm_ir.set_attribute(function, "inlinehint", replacing=["optnone", "noinline"])
    if apart:
        llvm_ir.set_attribute(function, "noinline", replacing=["alwaysinline"])


def _simplify(module: Module, functions: Sequence[Reference]) -> None:
    for function in functions:
        masks.match_lanes(function)
        module.run_passes(_TO_SCALARS, function)
        masks.raise_masks(function)
        tidy_fortran(module, function)
        module.run_passes(_HOIST, function)


def _address_lanes_by_bytes(function: Reference) -> None:
    """Address the second lane of a pair of floats by a byte offset.

    LLVM's scalariser indexes it as an array of floats, which would be false evidence about the rest of the struct.
    """
    context = llvm.GetValueContext(function)
    for lane in filter(llvm.IsAGetElementPtrInst, llvm_ir.instructions_of(function)):
        is_second = llvm.GetNumOperands(lane) == 2 and re.search(r"\.i1\d*$", llvm_ir.name_of(lane))
        is_float = llvm.GetGEPSourceElementType(lane) == llvm.FloatTypeInContext(context)
        if is_second and is_float and llvm_ir.integer_in(llvm.GetOperand(lane, 1)) == 1:
            offset = llvm_ir.array([llvm.ConstInt(llvm.Int64TypeInContext(context), 4, 0)])
            with llvm_ir.builder_before(lane) as builder:
                moved = llvm.BuildGEP2(builder, llvm.Int8TypeInContext(context), llvm.GetOperand(lane, 0), *offset, b"")
            llvm_ir.replace(lane, moved)


def _packs_floats(function: Reference) -> bool:
    """Whether it casts floats to integers and back, as is left when a call that passes a small struct is inlined."""
    casts = filter(llvm.IsABitCastInst, llvm_ir.instructions_of(function))
    return len({llvm_ir.is_integer(llvm.TypeOf(cast)) for cast in casts}) == 2


def _drop_unused(module: Module, wanted: Sequence[Reference]) -> None:
    """Delete the declarations that are neither used nor `wanted`."""
    table = llvm.ConstArray2(llvm.PointerTypeInContext(module.context.reference, 0), *llvm_ir.array(wanted))
    holder = llvm.AddGlobal(module.reference, llvm.TypeOf(table), b"")
    llvm.SetInitializer(holder, table)
    module.run_passes("globaldce")
    llvm.DeleteGlobal(holder)


def _to_mlir(module: Module) -> ir.Module:
    """Import the module with `mlir-translate`, since the bindings have no importer."""
    command = [str(toolchain.installed("mlir", "bin/mlir-translate")), "--import-llvm", "--mlir-print-debuginfo"]
    command.append("--mlir-print-op-generic")  # The usual form of a switch on 128 bits does not parse.
    text = toolchain.run(command, module.bitcode(), quiet=True)
    # Locations keep their lines. Their debugger's scopes would be wrong for any function that we derive.
    return ir.Module.parse(re.sub(rb"(?m)^(#loc\d* = loc\(fused)<#di_\w+>", rb"\1<unit>", text))
