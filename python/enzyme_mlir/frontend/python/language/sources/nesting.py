"""From a graph of blocks to nested `if`, `for`, `while` and `with`.

The arms of a fork run up to the first block that both can reach, and the text goes on from there. A loop is a block
that a later one leads back to. Inside it, an edge to its head is a `continue`, and one to its end is a `break`. A block
that fits nowhere else is written out twice, which is still right.
"""

from __future__ import annotations

import ast
import copy
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from enzyme_mlir.frontend.python.language.sources.blocks import Block, negation
from enzyme_mlir.frontend.python.language.sources.bytecode import Unreadable, in_order

_MOST_COPIES = 16


class _Place(NamedTuple):
    """Where the text being written stops, and the head and end of the loop around it."""

    stop: Block | None = None
    head: Block | None = None
    end: Block | None = None


def nested(first: Block) -> list[ast.stmt]:
    return _Writer(first).write(first, _Place())


class _Writer:
    def __init__(self, first: Block) -> None:
        self._rank = {block: rank for rank, block in enumerate(in_order(first, lambda block: block.after))}
        self._before: dict[Block, list[Block]] = {block: [] for block in self._rank}
        for block in self._rank:
            for following in block.after:
                self._before[following].append(block)
        self._copies = Counter[Block]()

    def write(self, block: Block | None, place: _Place) -> list[ast.stmt]:
        text: list[ast.stmt] = []
        while block and block is not place.stop:
            if block in place:
                return [*text, ast.Continue() if block is place.head else ast.Break()]
            is_for = isinstance(block.header, ast.For)
            write = self._for if is_for else self._while if self._latches(block) else self._plain
            statements, block = write(block, place)
            text += statements
        return text

    def _own(self, block: Block) -> Any:
        """Its statements, test and header. No node may be in the tree twice."""
        self._copies[block] += 1
        if self._copies[block] > _MOST_COPIES:
            raise Unreadable("its control flow")
        parts = block.statements, block.test, copy.copy(block.header)
        return parts if self._copies[block] == 1 else copy.deepcopy(parts)

    def _plain(self, block: Block, place: _Place) -> tuple[list[ast.stmt], Block | None]:
        statements, test, header = self._own(block)
        if header:  # Of a `with`.
            body, done = block.after
            end = done if done.statements or len(done.after) != 1 else done.after[0]
            header.body = self.write(body, place._replace(stop=end)) or [ast.Pass()]
            return [*statements, header], end
        if test is None:
            return statements, next(iter(block.after), None)
        join = self._meeting(block.after, place)
        join = place.stop if join is None or join in place else join
        return [*statements, *_if(test, *(self.write(arm, place._replace(stop=join)) for arm in block.after))], join

    def _for(self, head: Block, place: _Place) -> tuple[list[ast.stmt], Block | None]:
        (body, done), loop = head.after, self._own(head)[2]
        end = head.after_break or done
        loop.body = self.write(body, _Place(head, head, end)) or [ast.Pass()]
        loop.orelse = self.write(done, place._replace(stop=end))
        return [loop], end

    def _while(self, head: Block, place: _Place) -> tuple[list[ast.stmt], Block | None]:
        inside = in_order(head, lambda block: self._latches(head) if block is head else self._before[block])
        exits = [each for block in inside for each in block.after if each not in inside]
        done = None if head.statements else next((each for each in head.after if each in exits), None)
        end = self._end_of_while(done, [each for each in exits if each is not done], place)
        within = _Place(head, head, end)
        if done is None:
            first, following = self._plain(head, within)
            body = first + self.write(following, within) or [ast.Pass()]
            return [ast.copy_location(ast.While(ast.Constant(True), body, []), body[0])], end
        test, goes_on = self._own(head)[1], head.after[1] is done
        body = self.write(head.after[not goes_on], within) or [ast.Pass()]
        loop = ast.While(test if goes_on else negation(test), body, self.write(done, place._replace(stop=end)))
        return [ast.copy_location(loop, test)], end

    def _end_of_while(self, done: Block | None, exits: list[Block], place: _Place) -> Block | None:
        """`done` follows a false test. Another exit is a `break` if it joins other code, and else a `return`."""
        reached = {each: _reached(each, place) for each in [*exits, done] if each}
        shared = Counter([*place, *(block for blocks in reached.values() for block in blocks)])
        breaks = [each for each in exits if any(shared[block] > 1 for block in reached[each])]
        end = self._meeting([*breaks, done] if done else breaks, place) or self._meeting(breaks, place)
        return end or done or max(exits, key=lambda each: len(reached[each]), default=None)

    def _latches(self, head: Block) -> list[Block]:
        return [each for each in self._before[head] if self._rank[each] >= self._rank[head]]

    def _meeting(self, starts: Iterable[Block], place: _Place) -> Block | None:
        """The first block that all can reach without leaving the place."""
        reached = [_reached(each, place) for each in starts]
        common = set.intersection(*reached) if reached else ()
        return min(common, key=lambda each: (each in place, each is not place.stop, self._rank[each]), default=None)


def _reached(start: Block, bounds: Collection[Block | None]) -> set[Block]:
    """A bare `return` is left out: all of a function's are one block, which says nothing of how they nest."""
    blocks = in_order(start, lambda block: [] if block in bounds else block.after)
    return {block for block in blocks if block in bounds or not _only_returns(block)}


def _only_returns(block: Block) -> bool:
    match block.statements:
        case [ast.Return(ast.Constant(None))]:
            return True
    return False


def _if(test: ast.expr, yes: list[ast.stmt], no: list[ast.stmt]) -> list[ast.stmt]:
    match yes, no:
        case _, [ast.Assert(ast.Constant(False), message) as failure]:
            return [ast.copy_location(ast.Assert(test, message), failure), *yes]
        case ([ast.Assert(ast.Constant(False))], _) | ([], [_, *_]):
            return _if(negation(test), no, yes)
    return [ast.copy_location(ast.If(test, yes or [ast.Pass()], no), test)]
