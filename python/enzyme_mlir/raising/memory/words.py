"""A float that travels unchanged in an integer becomes a float again, and so keeps its derivative.

    %w = bitcast %x : f64 to i64                    call @unbox(%x)
    call @unbox(%w)                        ->
    func @unbox(%w: i64)                            func @unbox(%x: f64)
      %x = bitcast %w : i64 to f64

A *web* is a set of integers that selects, branches, calls and returns tie together. If all its bits come from floats,
from constants, or from loads whose bits go only to floats, the whole web takes the type of those floats. Casts are put
at its edges, where they cancel with the program's own, or merge into loads and stores.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence

from mlir import ir

from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.control import CF_BRANCHES, Use
from enzyme_mlir.ir.passes.pipelines import run_passes
from enzyme_mlir.ir.symbols import Symbols, name_of
from enzyme_mlir.ir.traversal import body_of, defining_op, find, users_of
from enzyme_mlir.raising.memory.byte_flow import Edge, reached
from enzyme_mlir.raising.memory.value_flow import Holder, moves_of

_CAST = "arith.bitcast"
_MOVERS = ("arith.select", "func.return", "func.call", *CF_BRANCHES)
_BLANKS = ("arith.constant", "llvm.mlir.undef", "llvm.mlir.poison", "ub.poison")


def retype_words(functions: Sequence[ir.Operation], entries: Collection[str], symbols: Symbols) -> None:
    """The functions are still control-flow graphs. Those named in `entries` must keep their signatures."""
    casts = [op for function in functions for op in find(function, _CAST) if _float_of(op) is not None]
    if not casts:
        return
    webs, seen = _Webs(functions, entries, symbols), set[Holder]()
    chosen = []
    for cast in casts:
        if (word := cast.operands[0] if cast.result.type == _float_of(cast) else cast.result) not in seen:
            seen |= (web := webs.around(word))
            chosen += [(web, _float_of(cast))] if webs.holds_floats(web) else []
    for web, type_ in chosen:
        webs.retype(web, type_)
    words = {each for web, _ in chosen for each in web}
    changed = [function for function in functions if words and find(function, _CAST)]
    for function in changed:
        _absorb_casts(function, words)
    for function in changed:
        run_passes(function, "canonicalize")


def _float_of(cast: ir.Operation) -> ir.Type | None:
    """The float type, if this is a cast between one float and one integer."""
    types = [cast.operands[0].type, cast.result.type] if cast.name == _CAST else []
    is_of_word = any(isinstance(each, ir.IntegerType) for each in types)
    return next((each for each in types if is_of_word and isinstance(each, ir.F32Type | ir.F64Type)), None)


def _is_access(op: ir.Operation, name: str) -> bool:
    return op.name == name and llvm.is_plain(op)


class _Webs:
    def __init__(self, functions: Sequence[ir.Operation], entries: Collection[str], symbols: Symbols) -> None:
        self._symbols = symbols
        self._sources: dict[Holder, list[Holder]] = defaultdict(list)
        self._targets: dict[Holder, list[Holder]] = defaultdict(list)
        self._setters: dict[Holder, list[Use]] = defaultdict(list)
        """The operands that become each holder. A call's result has none."""
        self._fixed: set[Holder] = set()
        own = {name_of(function) for function in functions} - {*entries}
        for function in functions:
            if name_of(function) not in own:
                self._fixed.update(body_of(function).arguments)
            for op in find(function, *_MOVERS):
                moves = list(moves_of(op, name_of(function), symbols))
                given = sum(isinstance(source, ir.Value) for source, _ in moves)
                for position, (source, target) in enumerate(moves, len(op.operands) - given):
                    self._setters[target] += [(op, position)] if isinstance(source, ir.Value) else []
                    if not isinstance(source, ir.Value) or getattr(source.owner, "name", "") not in _BLANKS:
                        self._targets[source].append(target)
                        self._sources[target].append(source)
                    self._fixed.update(at for at in (source, target) if isinstance(at, tuple) and at[0] not in own)
                    if op.name == "func.call" and llvm.callee_of(op) not in own:
                        self._fixed.add(target)

    def around(self, word: ir.Value) -> set[Holder]:
        """The web of this integer."""
        web: list[Holder] = [word]
        found = {*web}
        for each in web:
            web += (fresh := {*self._sources.get(each, ()), *self._targets.get(each, ())} - found)
            found |= fresh
        return found

    def holds_floats(self, web: set[Holder]) -> bool:
        """A word from memory may be an address, unless the program only ever takes it for a float."""
        makers = [defining_op(each) if isinstance(each, ir.Value) else None for each in web - self._setters.keys()]
        if not self._fixed.isdisjoint(web) or any(maker is None for maker in makers):
            return False
        others = [maker for maker in makers if maker is not None and _float_of(maker) is None]
        loaded = reached((result for maker in others for result in maker.results), self._moves_in(web))
        users = [user for each in loaded if isinstance(each, ir.Value) for user in users_of(each)]
        are_floats = all(_float_of(user) is not None or self._moves(user) for user in users)
        return are_floats and all(_is_access(maker, "llvm.load") for maker in others)

    def _moves_in(self, web: set[Holder]) -> list[Edge]:
        return [(source, target) for source in web for target in self._targets.get(source, ())]

    def _moves(self, op: ir.Operation) -> bool:
        return op.name in _MOVERS and (op.name != "func.call" or bool([*moves_of(op, "", self._symbols)]))

    def retype(self, web: set[Holder], type_: ir.Type) -> None:
        """Give the holders of the web this type, with casts on both sides of each."""
        targets = [each for each in web if each in self._setters]
        for value in (each for each in targets if isinstance(each, ir.Value)):
            word, maker = value.type, defining_op(value)
            value.set_type(type_)
            place = ir.InsertionPoint.at_block_begin(value.owner) if maker is None else ir.InsertionPoint.after(maker)
            with place, value.location:
                back = build.value(_CAST, [value], word)
            value.replace_all_uses_except(back, back.owner.operation)
        for op, position in (use for each in targets for use in self._setters[each]):
            with ir.InsertionPoint(op), op.location:
                op.operands[position] = build.value(_CAST, [op.operands[position]], type_)


def _absorb_casts(function: ir.Operation, words: Collection[Holder]) -> None:
    """Cancel pairs of casts, let loads and stores of these `words` move floats, and bring the signature up to date."""
    for cast in [op for op in find(function, _CAST) if isinstance(op.result.type, ir.FloatType)]:
        maker = defining_op(cast.operands[0])
        if maker is not None and maker.name == _CAST and maker.operands[0].type == cast.result.type:
            cast.result.replace_all_uses_with(maker.operands[0])
        elif maker is not None and _is_access(maker, "llvm.load") and maker.result in words:
            with ir.InsertionPoint(maker), maker.location:
                loaded = llvm.load(maker.operands[0], cast.result.type, **llvm.aligned_like(maker))
            cast.result.replace_all_uses_with(loaded)
    for store in [op for op in find(function, "llvm.store") if llvm.is_plain(op)]:
        cast = defining_op(store.operands[0])
        if cast is not None and _float_of(cast) is not None and isinstance(cast.result.type, ir.IntegerType):
            with ir.InsertionPoint(store), store.location:
                llvm.store(cast.operands[0], store.operands[1], **llvm.aligned_like(store))
            store.erase()
    signature, exits = function.attributes["function_type"].value, find(function, "func.return")
    results = build.types_of(exits[0].operands) if exits else signature.results
    inputs = build.types_of(body_of(function).arguments)
    function.attributes["function_type"] = ir.TypeAttr.get(ir.FunctionType.get(inputs, results))
