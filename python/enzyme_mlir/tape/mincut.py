"""A minimum cut, by Dinic's algorithm: saturate all shortest paths, and repeat."""

from __future__ import annotations

from collections.abc import Iterable

UNCUTTABLE = 1 << 60
SOURCE, SINK = 0, 1


def source_side(vertices: int, edges: Iterable[tuple[int, int, int]]) -> list[bool]:
    """For each vertex, whether the cheapest cut leaves it with `SOURCE`. Of equal cuts, the nearest to the source."""
    leaving: list[list[int]] = [[] for _ in range(vertices)]
    heads: list[int] = []
    room: list[int] = []
    for tail, head, capacity in edges:  # Edge `e ^ 1` runs against edge `e`.
        leaving[tail].append(len(heads))
        leaving[head].append(len(heads) + 1)
        heads += (head, tail)
        room += (capacity, 0)
    while (levels := _levels(leaving, heads, room))[SINK] >= 0:
        _saturate(leaving, heads, room, levels)
    return [level >= 0 for level in levels]


def _levels(leaving: list[list[int]], heads: list[int], room: list[int]) -> list[int]:
    """Each vertex's distance from the source along edges with room, or -1."""
    levels = [-1] * len(leaving)
    levels[SOURCE] = 0
    queue = [SOURCE]
    for vertex in queue:
        onward = levels[vertex] + 1
        for edge in leaving[vertex]:
            if room[edge] and levels[head := heads[edge]] < 0:
                levels[head] = onward
                queue.append(head)
    return levels


def _saturate(leaving: list[list[int]], heads: list[int], room: list[int], levels: list[int]) -> None:
    untried = list(map(len, leaving))
    path: list[int] = []
    vertex = SOURCE
    while True:
        if vertex == SINK:
            flow = min([room[edge] for edge in path])
            for edge in path:
                room[edge] -= flow
                room[edge ^ 1] += flow
            path.clear()
            vertex = SOURCE
        edges, left, onward = leaving[vertex], untried[vertex], levels[vertex] + 1
        while left and not (room[edge := edges[left - 1]] and levels[heads[edge]] == onward):
            left -= 1
        untried[vertex] = left
        if left:
            path.append(edge)
            vertex = heads[edge]
        elif path:
            vertex = heads[path.pop() ^ 1]
            untried[vertex] -= 1
        else:
            return
