"""Seeded random programs on tensors of three elements, with loops and branches that carry several at once.

The derivative of each op is simple. What they try is bufferization: which adjoints share memory, and which are updated
in place.
"""

import random

from harness.arrays import Snippet


class _Writer:
    def __init__(self, seed):
        self.random, self.lines, self.count = random.Random(seed), [], 0
        self.type = self.random.choice(["T3", "T?"])

    def name(self):
        self.count += 1
        return f"%v{self.count}"

    def let(self, text):
        self.lines.append(f"{(name := self.name())} = {text}")
        return name

    def block(self, tensors, indices, depth):
        """Returns the tensors in scope at the end."""
        tensors = list(tensors)
        for _ in range(self.random.randint(2, 4)):
            nests = depth < 2 and self.random.random() < 0.5 - 0.2 * depth
            tensors += self.nest(tensors, indices, depth) if nests else [self.step(tensors, indices)]
        return tensors

    def pick(self, tensors):
        return self.random.choice(tensors[-4:] if self.random.random() < 0.8 else tensors)

    def step(self, tensors, indices):
        t, (x, y), (i, j) = self.type, map(self.pick, [tensors] * 2), self.random.choices(indices, k=2)
        match self.random.randrange(8):
            case 0:
                return self.let(f"math.sin {x} : {t}")
            case 1:
                return self.let(f"arith.addf {x}, {y} : {t}")
            case 2:
                return self.let(
                    f"linalg.mul ins({x}, {self.let(f'math.cos {y} : {t}')} : {t}, {t}) outs({x} : {t}) -> {t}"
                )
            case 3:
                element = self.let(f"math.sin {self.let(f'tensor.extract {x}[{i}] : {t}')} : f64")
                return self.let(f"tensor.insert {element} into {y}[{j}] : {t}")
            case 4:
                part = self.let(f"tensor.extract_slice {x}[{i}] [2] [1] : {t} to T2")
                return self.let(f"tensor.insert_slice {part} into {y}[{j}] [2] [1] : T2 into {t}")
            case 5:
                return self.let(
                    f"linalg.matvec ins(%w, {self.let(f'math.sin {x} : {t}')} : T3x3, {t}) outs({y} : {t}) -> {t}"
                )
            case 6:
                return self.let(f"arith.select {self.condition(indices)}, {x}, {y} : {t}")
        return self.let(f"linalg.fill ins({self.let(f'tensor.extract {x}[{i}] : {t}')} : f64) outs({y} : {t}) -> {t}")

    def condition(self, indices):
        return self.let(f"arith.cmpi eq, {self.random.choice(indices[2:])}, %c{self.random.randrange(2)} : index")

    def nest(self, tensors, indices, depth):
        count, name = self.random.randint(2, 3), self.name()
        types = ", ".join([self.type] * count)

        def arm(tensors, indices):
            inside = self.block(tensors, indices, depth + 1)
            self.lines.append(f"scf.yield {', '.join(self.pick(inside) for _ in range(count))} : {types}")

        if self.random.random() < 0.6:
            counter, carried = self.name(), [self.name() for _ in range(count)]
            starts = ", ".join(f"{each} = {self.pick(tensors)}" for each in carried)
            self.lines.append(
                f"{name}:{count} = scf.for {counter} = %c0 to %n step %c1 iter_args({starts}) -> ({types}) {{"
            )
            arm(tensors + carried, [*indices, counter])
        else:
            self.lines.append(f"{name}:{count} = scf.if {self.condition(indices)} -> ({types}) {{")
            arm(tensors, indices)
            self.lines.append("} else {")
            arm(tensors, indices)
        self.lines.append("}")
        return [f"{name}#{n}" for n in range(count)]


def random_program(seed):
    writer = _Writer(seed)
    tensors = writer.block(["%a", "%b"], ["%c0", "%c1", "%k"], 0)
    tensors += writer.nest(tensors, ["%c0", "%c1", "%k"], 0)
    writer.lines.append(f"%r = arith.mulf {tensors[-1]}, {writer.pick(tensors)} : {writer.type}")
    type_ = writer.type.replace("?", "?:3")
    parameters = f"%a: {type_}, %b: {type_}, %w: T3x3, %n: index = 2, %k: index = 1"
    return Snippet(f"seed {seed}", parameters, "\n".join(writer.lines), type_)
