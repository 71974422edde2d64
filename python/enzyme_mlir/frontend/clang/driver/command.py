"""`enzyme-cc`: clang, with differentiation between its front end and its optimiser.

A source is differentiated when it is compiled, if it can be. If its derivatives need code from elsewhere, the link
merges the bitcode of all our objects and differentiates that. Outputs are made aside, and moved once they are whole.
"""

from __future__ import annotations

import importlib
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from enzyme_mlir.frontend.clang.driver import eigen, flags, linking, openmp, sanitizers, toolchain, units
from enzyme_mlir.frontend.clang.driver.flags import CommandLine, Source
from enzyme_mlir.frontend.clang.driver.units import Unit
from enzyme_mlir.frontend.clang.extraction import notes
from enzyme_mlir.frontend.clang.sampling.trace_runtime import default_runtime
from enzyme_mlir.frontend.flang import toolchain as flang
from enzyme_mlir.frontend.flang.front_end import front_end
from enzyme_mlir.native.import_hook import hidden
from enzyme_mlir.native.llvm_ir import Context, Module, llvm, name_of, string_attribute
from enzyme_mlir.support import progress
from enzyme_mlir.support.errors import DifferentiationError, InputError

if TYPE_CHECKING:
    from enzyme_mlir.frontend.clang.program import Program

_REPORTS = (".su", ".opt.yaml")
"""Clang writes these beside its output, whatever `-dumpdir` says."""


def drive(arguments: Sequence[str], *, cxx: bool = False, fortran: bool = False) -> int:
    """Do what a compiler of C, C++ or Fortran would with these arguments, and return the exit status."""
    line = flags.parse(arguments, cxx=cxx, fortran=fortran)
    if fortran and not line.makes_code:
        return flang.run_alone(line.everything)
    only_headers = bool(line.sources) and all(source.is_header for source in line.sources)
    if not line.makes_code or only_headers:
        if line.makes_code:
            _spare_inputs(line, filter(None, [line.output]))
        parses = line.makes_code or "-fsyntax-only" in line.options  # Both may meet a precompiled header.
        words = toolchain.analysable(line.everything) if parses else line.everything
        return int(subprocess.run([*toolchain.clang(cxx=cxx), *words], check=False).returncode != 0)
    if line.stops_at and line.output and len(line.sources) > 1:
        raise InputError(None, f"cannot give -o with {line.stops_at} and several sources")
    subject = line.sources[0].path if len(line.sources) == 1 else line.output or "the program"
    with tempfile.TemporaryDirectory(prefix="enzyme-cc.") as scratch, progress.of(subject):
        build = _Build(line, Path(scratch))
        _spare_inputs(line, map(build.output_for, line.sources) if line.stops_at else [line.output or "a.out"])
        if line.stops_at:
            made = [(build.compile(source), build.output_for(source)) for source in line.sources]
        else:
            made = [(build.link(cxx=cxx, fortran=fortran), line.output or "a.out")]
        for temporary, output in made:
            if temporary.exists():  # The linker may only have been asked for its version.
                _deliver(temporary, output)
            for report in (each for each in temporary.parent.iterdir() if each.name.endswith(_REPORTS)):
                _deliver(report, str(Path(output).with_name(report.name)))
    return 0


def _spare_inputs(line: CommandLine, outputs: Iterable[str]) -> None:
    inputs = [Path(word.path if isinstance(word, Source) else word) for word in line.words if word not in line.options]
    for output in (each for each in outputs if each != "-" and Path(each).is_file()):
        if any(each.is_file() and each.samefile(output) for each in inputs):
            raise InputError(None, f"the output '{output}' is also an input", hint="name another with -o")


def _deliver(temporary: Path, output: str) -> None:
    destination = Path(output)
    if output == "-":
        sys.stdout.buffer.write(temporary.read_bytes())
    elif destination.exists() and not destination.is_file():  # Such as /dev/null.
        destination.write_bytes(temporary.read_bytes())
    else:
        try:  # A move to another file system is a copy, which may stop halfway.
            with tempfile.TemporaryDirectory(prefix=".enzyme-cc.", dir=destination.parent) as beside:
                Path(shutil.move(temporary, beside)).replace(destination)
        except OSError as error:
            raise InputError(None, f"cannot write '{output}': {error.strerror}") from None


class _Build:
    def __init__(self, line: CommandLine, scratch: Path) -> None:
        self.line = line
        self._scratch = scratch

    def _temporary(self, name: str = "output.o") -> Path:
        return Path(tempfile.mkdtemp(dir=self._scratch), name)

    def output_for(self, source: Source) -> str:
        suffixes = {"-S": ".ll", "-c": ".bc"} if "-emit-llvm" in self.line.options else {"-S": ".s"}
        suffixes = {"-S": ".ptx", "-c": ".cubin"} if source.is_cuda else suffixes
        return self.line.output or Path(source.path).stem + suffixes.get(self.line.stops_at or "", ".o")

    def _dependency_options(self, source: Source) -> list[str]:
        """Clang would derive these from the name of its output, which is not the user's."""
        options, target = self.line.options, self.output_for(source)
        is_passed_on = any(option.startswith(("-Wp,-MD,", "-Wp,-MMD,")) for option in options)
        if "-MD" not in options and "-MMD" not in options and not is_passed_on:
            return []
        given = {option[:3] for option in options}
        file = [] if "-MF" in given or is_passed_on else ["-MF", str(Path(target).with_suffix(".d"))]
        return file if given & {"-MT", "-MQ"} else [*file, "-MQ", target]

    def compile(self, source: Source) -> Path:
        line, final = self.line, Path(self.output_for(source) if self.line.stops_at else source.path)
        output = self._temporary(f"{final.stem}.o")
        options = [*line.options, *self._dependency_options(source)]
        if source.language.startswith("assembler") or source.is_header:
            toolchain.run(
                [*toolchain.clang(), *options, line.stops_at or "-c", "-o", output, "-x", source.language, source.path]
            )
            return output

        if source.is_cuda:
            from enzyme_mlir.frontend.clang.cuda.command import compile_for_device

            compile_for_device(source, line, options, output)
            return output

        options = [option for option in options if option != "-emit-llvm"]
        progress.begin("parsing")
        bitcode = front_end(source, line.for_flang) if source.is_fortran else toolchain.front_end(source, options)
        unit = Unit(bitcode, line.machine_options, source.is_cxx, line.debugs, is_fortran=source.is_fortran)
        with Context() as context:
            module = context.parse(bitcode, source.path)
            plain, read_options = eigen.plain_copy(module, source, options) or (None, options)
            unit = replace(unit, plain=plain)
            if _speaks_of_enzyme(module):
                read = context.parse(plain, source.path) if plain else module
                if notes.are_signs_needed(read, source):
                    notes.note_signs(read, source, read_options)
                    unit = replace(unit, plain=read.bitcode()) if plain else replace(unit, bitcode=read.bitcode())
                unit = self._differentiate(module, read if plain else None, unit)
            if unit.is_deferred or (unit.registers and not unit.requests and not line.makes_objects):
                module = context.parse(unit.bitcode, source.path)  # As it was, for whoever links it.
            if not unit.debugs:
                llvm.StripModuleDebugInfo(module.reference)
            beside = f"{final.parent}/" if line.stops_at else f"{line.output or 'a'}-"
            self._generate(module.bitcode(), ["-dumpdir", beside, *line.options, line.stops_at or "-c"], output)
        if line.makes_objects:
            units.embed(unit, output)
        return output

    def _differentiate(self, module: Module, plain_module: Module | None, unit: Unit) -> Unit:
        """Differentiate the module now, or else leave that to the link. In that case `module` is of no further use."""
        progress.begin("differentiating")
        program, line = _program(module), self.line
        plain = _program(plain_module) if plain_module else None
        is_open = (plain or program).is_open
        unit = replace(unit, registers=bool(program.registrations), requests=bool(program.sites), is_open=is_open)
        if unit.requests and not line.stops_at and len(line.sources) > 1:  # The rest of the code is at hand.
            return replace(unit, is_deferred=True)
        try:
            program.differentiate(line, plain)
        except DifferentiationError:
            if not (line.makes_objects and unit.is_open):
                raise
            return replace(unit, is_deferred=True)
        return unit

    def _generate(self, bitcode: bytes, options: Sequence[str], output: Path) -> None:
        """Files such as a `.dwo` are named after the input. Reading the source has given any warning about options."""
        progress.begin("generating machine code")
        quiet = ["-Wno-override-module", "-Wno-unknown-warning-option", "-Wno-ignored-optimization-argument"]
        (given := self._temporary(f"{output.stem}.bc")).write_bytes(bitcode)
        toolchain.run([*toolchain.clang(), *options, *quiet, "-fno-lto", "-o", output, "-x", "ir", given])

    def link(self, *, cxx: bool, fortran: bool) -> Path:
        words = [str(self.compile(word)) if isinstance(word, Source) else word for word in self.line.words]
        progress.begin("linking")
        words, dependencies = linking.take_dependency_file([*sanitizers.for_linking(words), *words, "-fno-lto"])
        words += openmp.for_linking(words)
        output = self._temporary(Path(self.line.output or "a.out").name or "a.out")
        # The first link lists the dependencies, since only it reads all of the user's objects.
        first = [f"-Wl,--dependency-file={dependencies}"] if dependencies else []
        is_partial = "-r" in words  # A later link will see the units.
        first += [] if is_partial else ["-Wl,--unresolved-symbols=ignore-all", "-Wl,--no-gc-sections"]
        printed = toolchain.run([*toolchain.clang(cxx=cxx), *words, *first, "-o", output], quiet=not is_partial)
        if dependencies and dependencies.is_file():
            linking.retarget(dependencies, output, self.line.output or "a.out", self._scratch)
        if not is_partial:
            linked = units.units_in(output) if output.exists() else []
            words += [flang.runtime_library(), "-lm"] if fortran or any(unit.is_fortran for unit in linked) else []
            printed = self._link_for_good(words, linked, output, cxx=cxx)
        sys.stdout.buffer.write(printed)
        return output

    def _link_for_good(self, words: list[str], linked: Sequence[Unit], output: Path, *, cxx: bool) -> bytes:
        if _must_merge(linked):
            words = [str(self._merge(linked)), *linking.without_our_objects(words, self._scratch)]
        cxx = cxx or any(unit.is_cxx for unit in linked)
        if any(unit.requests for unit in linked):  # A derivative may call what its primal does not.
            words += ["-Wl,--push-state,--as-needed", "-lm", "-Wl,--pop-state"]
        words += default_runtime([*toolchain.clang(cxx=cxx), *words], [u.bitcode for u in linked], self._temporary())
        printed = toolchain.run([*toolchain.clang(cxx=cxx), *words, "-o", output])
        if linked:
            units.forget_units(output)
        return printed

    def _merge(self, linked: Sequence[Unit]) -> Path:
        output = self._temporary()
        options = [option for unit in linked if unit.requests for option in unit.options]
        options += ["-g"] if any(unit.debugs for unit in linked) else []
        options.append(
            max(
                (flags.parse(unit.options).optimisation for unit in linked),
                key=lambda level: (level != "-O0", level in options),
            )
        )
        line = flags.parse(options)
        with Context() as context:
            module, *plain = _merged_copies(context, linked)
            progress.begin("differentiating")
            _program(module).differentiate(line, *map(_program, plain))
            if not any(unit.debugs for unit in linked):
                llvm.StripModuleDebugInfo(module.reference)
            self._generate(module.bitcode(), [*line.options, "-c"], output)
        return output


def _merged_copies(context: Context, linked: Sequence[Unit]) -> list[Module]:
    """The whole program, and then its plain copy if any unit has one."""
    has_plain = any(unit.plain for unit in linked)
    bitcodes = ([unit.bitcode, unit.plain or unit.bitcode] if has_plain else [unit.bitcode] for unit in linked)
    merged, *others = ([context.parse(bitcode, "unit") for bitcode in copies] for copies in bitcodes)
    if has_plain:
        eigen.part_namesakes([merged, *others])
    for copies in others:
        for module, copy in zip(merged, copies, strict=True):
            module.absorb(copy)
    return merged


def _speaks_of_enzyme(module: Module) -> bool:
    names = map(name_of, (*module.functions(), *module.variables()))
    is_truncated = any(string_attribute(each, flags.TRUNCATE_ALL) for each in module.functions())
    return is_truncated or any("__enzyme_" in name or name == "llvm.global.annotations" for name in names)


def _program(module: Module) -> Program:
    """Import MLIR only now. Most sources need none, and it takes longer to load than they take to compile."""
    with hidden("numpy"):  # The bindings would load it, though they can do without.
        importlib.import_module("mlir.ir")
    from enzyme_mlir.frontend.clang.program import Program

    return Program(module)


def _must_merge(linked: Sequence[Unit]) -> bool:
    if any(unit.is_deferred for unit in linked):
        return True
    return any(
        unit.requests and (unit.is_open or other.registers) for unit in linked for other in linked if other is not unit
    )
