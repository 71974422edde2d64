"""One LLVM module, from its `__enzyme_*` calls to the definitions of their thunks. `__init__.py` draws the route."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from mlir import ir

from enzyme_mlir import dialect, libc
from enzyme_mlir.backend import runtime
from enzyme_mlir.backend.lowering import pipeline
from enzyme_mlir.backend.lowering.inlining import keep_large_parts_apart
from enzyme_mlir.backend.lowering.promotion import promote_small_blocks
from enzyme_mlir.backend.lowering.stand_ins import uses_stand_ins
from enzyme_mlir.backend.lowering.target import Target
from enzyme_mlir.backend.settings import Settings
from enzyme_mlir.backend.threads import claims, teams
from enzyme_mlir.frontend.clang import grafting, joining, lasting, truncation
from enzyme_mlir.frontend.clang.debug_info import Origins
from enzyme_mlir.frontend.clang.driver import toolchain
from enzyme_mlir.frontend.clang.driver.flags import CommandLine
from enzyme_mlir.frontend.clang.extraction import dense, math_state, unwinding
from enzyme_mlir.frontend.clang.extraction.blas import programs_blas, programs_lapack
from enzyme_mlir.frontend.clang.extraction.containers import containers_given_to
from enzyme_mlir.frontend.clang.extraction.extract import CallGraph, Reach, import_reached
from enzyme_mlir.frontend.clang.extraction.lowering import catching
from enzyme_mlir.frontend.clang.extraction.overruns import pad_overruns, refuse_overruns
from enzyme_mlir.frontend.clang.extraction.registrations import Registration, take_registrations
from enzyme_mlir.frontend.clang.extraction.sites import cut_out_sites, expose_constants
from enzyme_mlir.frontend.clang.extraction.types.pointees import mark_float_pointers
from enzyme_mlir.frontend.clang.extraction.types.signatures import Signatures
from enzyme_mlir.frontend.clang.extraction.visibility import mark_variables
from enzyme_mlir.frontend.clang.growth import grow_stacks_in_place
from enzyme_mlir.frontend.clang.guards import offer_watches, sources_for, start_watches
from enzyme_mlir.frontend.clang.markers import (
    entry_points,
    logs,
    pairing,
    split_requests,
    unneeded,
)
from enzyme_mlir.frontend.clang.markers.expansion import ENTRY_POINTS, Expander
from enzyme_mlir.frontend.clang.mpi import mpi_sources
from enzyme_mlir.frontend.clang.recording.fallback import Recorder
from enzyme_mlir.frontend.clang.sampling.generative import GenerativeFunctions
from enzyme_mlir.frontend.clang.sampling.trace_runtime import define_runs
from enzyme_mlir.frontend.clang.wording.chains import lead_from_user
from enzyme_mlir.frontend.clang.wording.parameters import name_parameters
from enzyme_mlir.frontend.clang.wording.phrases import in_words_at
from enzyme_mlir.ir.callgraph import named_by
from enzyme_mlir.ir.cloning import move_regions
from enzyme_mlir.ir.symbols import Symbols, has_body
from enzyme_mlir.ir.traversal import body_of, find, ops_in
from enzyme_mlir.libc import openmp
from enzyme_mlir.native import codegen, llvm_ir
from enzyme_mlir.native.llvm_ir import Linkage, Module, llvm
from enzyme_mlir.passes.differentiate import Options
from enzyme_mlir.passes.pipeline import to_stock
from enzyme_mlir.raising.memory import arrays
from enzyme_mlir.rules.families import rounding
from enzyme_mlir.support.errors import EnzymeError, InputError, position_of
from enzyme_mlir.tape.journal import calls as journal

_OPTIONAL = {
    "lasting.c": lasting.FORGET,
    "log.c": "enzyme.log_begin",
    "turns.c": split_requests.TAKE_TURN,
    "loans.c": unneeded.GIVE_BACK,
    "guards/pairing.c": pairing.BEGIN,
}
"""Parts of the run-time system, each with a function that tells that it is needed."""
_FOR_OPENMP = {"team.c": (openmp.PREFIX, teams.RUN_TEAM), "claims.c": (claims.PREFIX,)}
_SANITIZERS = ("sanitize_address", "sanitize_thread")
_MACHINE_ATTRIBUTES = ("target-cpu", "target-features", "tune-cpu", "frame-pointer")


class Program:
    """A module whose sites and registrations have been taken out. `differentiate` makes it whole again."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self.signatures = Signatures()
        takes_function = [name for name, entry in ENTRY_POINTS.items() if entry.takes_function]
        reduced = truncation.OF_FUNCTIONS
        expose_constants(module, [*ENTRY_POINTS, *reduced], [*takes_function, *reduced], self.signatures)
        self.registrations = take_registrations(module)
        subjects = dict.fromkeys(each.subject for each in self.registrations)
        for function in filter(None, map(module.function, subjects)):
            pad_overruns(function)
        truncation.truncate(module, self.signatures, subjects)
        self.sites = cut_out_sites(module, ENTRY_POINTS)
        self._may_join = False
        self._joints: list[str] = []

    def graph(self, roots: Sequence[str]) -> CallGraph:
        """The program's call graph from these roots, with the edges that sites and registrations imply."""
        implied: dict[str, list[str]] = {}
        for site in self.sites:
            implied[site.thunk] = [name for argument in site.arguments for name in argument.functions]
            implied[site.thunk] += rounding.LOGGERS if site.entry_point == entry_points.ERROR_ESTIMATE else ()
        for registration in self.registrations:
            implied.setdefault(registration.subject, []).extend(registration.functions)
        unseen = {each.subject for each in self.registrations if each.kind == "__enzyme_inactivefn"}
        unseen.update(rounding.LOGGERS)
        # The headers define some functions of streams, for inlining. Our table describes them better than their bodies.
        shown = (each for each in self.module.functions() if llvm.GetLinkage(each) == Linkage.AVAILABLE_EXTERNALLY)
        unseen.update(name for name in map(llvm_ir.name_of, shown) if libc.lookup(name).text)
        unseen.update(
            name for name in map(llvm_ir.name_of, self.module.functions()) if libc.lookup(name).is_string_member
        )
        # An indirect call inside a derivative must not lead back to the request, or expansion would never end.
        requesters = {site.caller for site in self.sites if ENTRY_POINTS[site.entry_point].takes_function}
        return CallGraph(roots, implied, unseen, requesters)

    @functools.cached_property
    def _reach(self) -> Reach:
        return self.graph([site.thunk for site in self.sites]).reach(self.module)

    @functools.cached_property
    def is_open(self) -> bool:
        """Whether a derivative reaches code that another source may hold."""
        thunks = {site.thunk for site in self.sites}
        names = (llvm_ir.name_of(each) for each in self._reach.undefined if llvm.IsDeclaration(each))
        is_split = any(site.entry_point in split_requests.ENTRY_POINTS for site in self.sites)  # The halves must agree.
        may_be_replaced = any(llvm.GetLinkage(each) == Linkage.WEAK for each in self._reach.defined)
        are_known = all(name in thunks or _needs_no_source(name) for name in names)
        return is_split or may_be_replaced or self._reach.calls_indirectly or not are_known

    def expander(self, roots: Sequence[str] = (), *, is_whole: bool = False) -> tuple[ir.Module, Expander]:
        """Import what the thunks and `roots` reach into the current MLIR context."""
        self.module.run_passes("name-anon-globals")
        thunks = [site.thunk for site in self.sites]
        reach = self.graph([*roots, *thunks]).reach(self.module)
        if catchers := [*filter(catching.catches, reach.defined)]:
            if is_whole:
                catching.refuse_in_python(catchers[0])
            catching.show_standard_messages(self.module)
            reach = self.graph([*roots, *thunks]).reach(self.module)
        echoes = math_state.define_echoes(self.module, [*reach.defined, *reach.undefined], thunks)
        self.registrations += [Registration("__enzyme_inactivefn", name) for name in (*echoes, *unwinding.DEFERRING)]
        graph = self.graph([*roots, *thunks])
        targets = reach.targets
        apart = {name for each in self.registrations for name in (each.subject, *each.functions)}
        generative = GenerativeFunctions.of(self.module, self.sites)
        imported = import_reached(
            self.module, graph, targets, apart | generative.names, self.signatures, is_whole=is_whole
        )
        expander = Expander(Symbols(imported.operation), self.sites, self.registrations, targets)
        journal.offer(expander.symbols)
        expander.generative, expander.signatures = generative, self.signatures
        derived = {llvm_ir.name_of(each): each for each in reach.defined}
        mark_variables(self.module, derived, [site.caller for site in self.sites], expander.symbols)
        for name, function in derived.items():
            refuse_overruns(function)
            mark_float_pointers(function, expander.symbols.find(name))
            name_parameters(function, expander.symbols.find(name))
        return imported, expander

    def refuse_constructors(self) -> None:
        if self.module.variable("llvm.global_ctors"):
            raise InputError(self.module.position, "this source runs code when it is loaded, which a module cannot")

    def differentiate(self, line: CommandLine, plain: Program | None = None) -> None:
        """Define every thunk. If the program has a `plain` copy, take the derivatives of that, and use it up."""
        self._may_join = self._is_tuned(line)  # Not so in a plain copy, whose calls are matched with ours one by one.
        (plain or self)._define_thunks(line)
        if plain and self.sites:
            grafting.graft(self.module, self.sites, plain.module, plain.sites)
        dense.resolve(self.module)

    def _is_tuned(self, line: CommandLine) -> bool:
        """A pointer without storage cannot be read a vector at a time."""
        return line.optimisation != "-O0" and not dense.is_used(self.module)

    def _define_thunks(self, line: CommandLine) -> None:
        if self.sites:
            machine = self._machine()
            settings = Settings(tuned=self._is_tuned(line), strict=line.rounds_as_written, threads=line.threads)
            settings = replace(settings, blas=programs_blas(self.module), lapack=programs_lapack(self.module))
            origins = Origins(self.module, self._reach.defined) if line.debugs else None
            with self._from_users_line(), dialect.new_context(), ir.Location.unknown():
                imported = self._derivatives(line)
                for_mpi = [*map(toolchain.compile_own, mpi_sources(imported.operation, self.module))]
                sources = _lower(imported.operation, settings, machine, origins) + for_mpi
            self._link(sources, machine)
            define_runs(self.module)

    def _derivatives(self, line: CommandLine) -> ir.Module:
        """Build the module of the thunks and their derivatives, in stock MLIR."""
        imported, expander = self.expander()
        offer_watches(expander.symbols)
        unneeded.offer(expander.symbols)
        given = {name for site in self.sites for argument in site.arguments for name in argument.functions}
        expander.containers = {name: containers_given_to(self.module.get(name)) for name in given}
        expander.hoists_pointers = True
        expander.watches_files = not any(site.entry_point in split_requests.ENTRY_POINTS for site in self.sites)
        self._expand_sites(imported, expander)
        lasting.keep_lasting_shadows(expander.symbols)
        recorder = Recorder(expander.graphs, expander.recorded, remarks="-w" not in line.options)
        sites = self.sites if self._may_join else []
        joints = joining.propose_joints(self.module, sites, expander.kernels, Symbols(imported.operation))
        to_stock(imported.operation, Options(fallback=recorder, shares_primals=bool(joints)))
        self._joints = joining.adopt_joints(self.module, joints, Symbols(imported.operation))
        logs.erase_ghosts(imported.operation)
        pairing.open_scopes(self.sites, Symbols(imported.operation))
        start_watches([site.thunk for site in self.sites], imported.operation)
        split_requests.share_shadows_between_threads(self.sites, Symbols(imported.operation))
        return imported

    def _expand_sites(self, imported: ir.Module, expander: Expander) -> None:
        """Give each thunk a body of `enzyme` ops, and leave the program's own functions as declarations."""
        thunks = [expander.define_thunk(site) for site in self.sites]
        expander.finish()
        logs.split_twins(expander.logged, expander.symbols)
        for function in ops_in(body_of(imported.operation)):
            if function.name == "llvm.func" and has_body(function):
                _make_declaration(function)
        expander.discard_adapters()
        for site, thunk in zip(self.sites, thunks, strict=True):
            expander.symbols.erase(expander.symbols.find(site.thunk))
            thunk.attributes["sym_name"] = ir.StringAttr.get(site.thunk)
            del thunk.attributes["sym_visibility"]

    @contextmanager
    def _from_users_line(self) -> Iterator[None]:
        try:
            yield
        except EnzymeError as error:
            reach = self.graph([site.thunk for site in self.sites]).reach(self.module)
            lead_from_user(error, reach.defined, [*map(self.module.get, reach.targets)])
            raise

    def _machine(self) -> dict[str, str]:
        """The attributes of the code that asks for derivatives, so that they are compiled for the same processor."""
        caller = self.module.get(self.sites[0].caller)
        attributes = {name: llvm_ir.string_attribute(caller, name) for name in _MACHINE_ATTRIBUTES}
        return {name: llvm_ir.text(llvm.GetStringAttributeValue, each) for name, each in attributes.items() if each}

    def _share_sanitizers(self, derivatives: Module) -> None:
        """A sanitizer that watches the code which asks for derivatives watches them too, and so their shadows."""
        caller = self.module.get(self.sites[0].caller)
        for name in (name for name in _SANITIZERS if llvm_ir.has_attribute(caller, name)):
            for function in filter(llvm.IsAFunction, grafting.definitions(derivatives)):
                llvm_ir.set_attribute(function, name)

    def _link(self, sources: Sequence[bytes], machine: dict[str, str]) -> None:
        module, thunks = self.module, [*(site.thunk for site in self.sites), *self._joints]
        derivatives, *support = (module.parse_part(source, "derivatives") for source in sources)
        catching.stop_exceptions(derivatives)
        unwinding.guard(derivatives, thunks)
        self._share_sanitizers(derivatives)
        for part in support:
            llvm.StripModuleDebugInfo(part.reference)
            derivatives.absorb(part)
        math_state.silence(derivatives, module)
        for symbol in grafting.definitions(derivatives):
            if llvm_ir.name_of(symbol) not in (*thunks, unwinding.SHARED):
                llvm.SetLinkage(symbol, Linkage.INTERNAL)
            for name, value in machine.items() if llvm.IsAFunction(symbol) else ():
                llvm_ir.set_string_attribute(symbol, name, value)
        grafting.link_thunks(module, derivatives, thunks)


def _needs_no_source(name: str) -> bool:
    """A program may well have its own source for a routine of the BLAS under its Fortran name."""
    if routine := libc.blas.routine_named(name):
        return routine.interface != "fortran"
    callee = libc.lookup(name)
    return name.startswith("llvm.") or callee.is_known or callee.defined_in is not None


def _make_declaration(function: ir.Operation) -> None:
    scratch = ir.Operation.create("llvm.func", regions=1, ip=False)
    move_regions(function, scratch)
    scratch.erase()
    if "personality" in function.attributes:
        del function.attributes["personality"]


def restate_assertions(module: ir.Operation) -> None:
    """Put the messages of run-time tests in the words of the source's language."""
    for test in find(module, "cf.assert"):
        test.attributes["msg"] = ir.StringAttr.get(
            in_words_at(position_of(test.location), test.attributes["msg"].value_bytes.decode(errors="replace"))
        )


def _lower(module: ir.Operation, settings: Settings, machine: dict[str, str], origins: Origins | None) -> list[bytes]:
    processor, features = machine.get("target-cpu", ""), machine.get("target-features", "")
    target = Target(codegen.Machine(codegen.host().triple, processor, features))
    arrays.refuse_extents(module)
    restate_assertions(module)
    grow_stacks_in_place(Symbols(module))
    keep_large_parts_apart(module)
    settings = replace(settings, openmp=Symbols(module).find(openmp.TEAM_SIZE) is not None)
    pipeline.optimise(module, settings, target)
    promote_small_blocks(module)
    own = ["allocator.c", "unwinding.c", *(file for file, name in _OPTIONAL.items() if Symbols(module).find(name))]
    own += sources_for(module)
    own += [file for file, prefix in _FOR_OPENMP.items() if any(name.startswith(prefix) for name in named_by(module))]
    if any(name.startswith(catching.PREFIX) for name in named_by(module)):
        own.append("catching.cpp")
    shipped = [*runtime.FOR_C_PROGRAMS, *["journal"] * any(map(journal.is_journal_symbol, named_by(module)))]
    shipped += ["stand_ins"] * uses_stand_ins(module)
    if Symbols(module).find("enzyme.run_shares") is not None:
        own.append("workers.c")
        shipped.append("threads")
    lowered = pipeline.lower(module, settings, target, finish=origins.add_scopes if origins else None)
    sources = [*lowered.sources, *runtime.sources(shipped)]
    return [*(source.encode() for source in sources), *map(toolchain.compile_own, own)]
