"""What cannot be compiled is refused at its line, with a way out; and what Python raises is raised at its line."""

import inspect

import numpy as np
import pytest

import enzyme_mlir as em
from enzyme_mlir.support.errors import InputError

REFUSED = []
COUNTER = 0


def refused(words):
    def register(function):
        REFUSED.append(pytest.param(function, words, id=function.__name__))
        return function

    return register


def marked_line(function):
    lines, first = inspect.getsourcelines(function)
    return first + next(number for number, line in enumerate(lines) if "# here" in line)


@refused("cannot compile `try`")
def handler(a):
    try:  # here
        return a[9]
    except IndexError:
        return 0.0


@refused("may still have another name")
def reshaped_after_a_reduction_of_columns(a):
    b = np.sum((a[:, None, None] * np.ones((2, 3))).T, axis=0)
    b.reshape(-1)[0] = 1  # here
    return b


@refused("may still have another name")
def reshaped_after_columns_come_round_a_loop(a):
    b = np.outer(a, a)
    for _ in range(len(a)):
        b.reshape(-1)[1] = 1  # here
        b = 2 * b.T
    return b


@refused("may still have another name")
def reshaped_after_columns_are_gathered(a):
    b = np.outer(a, a)[:, [1, 0]]
    b.reshape(-1)[1] = 1  # here
    return b


class Opaque:
    pass


OPAQUE, GENERATOR, POLYNOMIAL = Opaque(), np.random.default_rng(0), np.poly1d([1.0, 2.0])


@refused("draw the numbers outside")
def method_of_a_generator(a):
    return a + GENERATOR.normal()  # here


@refused("cannot compile a call of")
def cell_of_a_librarys_object(a):
    return a * POLYNOMIAL[0]  # here


@refused("'Opaque' and 'int'")
def operator_of_an_object(a):
    return OPAQUE * len(a)  # here


@refused("a generator")
def generator_function(a):
    yield a  # here


@refused("'COUNTER', which is outside")
def assigned_global(a):
    global COUNTER
    COUNTER += 1  # here


@refused(r"history.append\(u.copy\(\)\)")
def history_of_one_array(a):
    history = []
    for i in range(len(a)):
        a[i] += 1
        history.append(a)  # here
    return np.array(history)


@refused(r"history.append\(u.copy\(\)\)")
def item_that_the_next_iteration_writes(a):
    history = []
    for i in range(len(a)):
        a[i] += 1
        a = a * 2
        history.append(a)  # here
    return np.array(history)


@refused("keeps another name")
def item_that_is_written_through_its_list(a):
    rows, total = [], 0.0
    for i in range(len(a)):
        row = a * i
        rows.append(row)  # here
        rows[-1][0] = 1
        total += row[0]
    return total


@refused("both replaces and writes into")
def item_that_is_there_twice(a):
    rows = [a * v for v in a]
    rows[1] = rows[0]  # here
    rows[0][0] = 5
    return rows[1]


@refused("may also have another name")
def two_names_of_a_new_list(a):
    if a[0] > 0:
        one = other = [1.0]
    else:
        one = other = [2.0]
    one[0] = 5.0  # here
    return other[0]


@refused("may also have another name")
def older_name_of_a_changing_dict(a):
    now, before, total = {"t": 0.0}, {"t": 0.0}, 0.0
    for v in a:  # here
        now["t"] += v
        total += before["t"]
        before = now
    return total


@refused("must be alike")
def list_of_unlike_items(a):
    items = []
    while a[0] < 9:  # here
        a = a + 1
        items += [a, "next"]
    return len(items)


@refused("depending on a condition")
def key_on_one_path(a):
    found = {}
    if a[0] > 0:  # here
        found["first"] = a[0]
    return found


@refused("changes the length of its own list")
def list_that_grows_under_its_loop(a):
    items = list(a)
    for item in items:  # here
        if item > 9:
            items.append(item - 1)
    return len(items)


@refused("other than as a message")
def float_in_a_key(a):
    return {"0.5": 1.0}[f"{a[0]}"]  # here


@refused("second use of one zip")
def spent_iterator(a):
    pairs, total = zip(a, a, strict=True), 0.0
    for _ in a:
        for x, y in pairs:  # here
            total += x * y
    return total


@refused("write the recursion of 'halving' as a loop")
def halving(a):
    return a if a[0] < 1e-3 else halving(a / 2)  # here


@pytest.mark.parametrize(("function", "words"), REFUSED)
def test_refusal(function, words):
    with pytest.raises(InputError, match=words) as caught:
        em.jit(function)(np.linspace(0.5, 1, 20))
    assert f"test_refusals.py:{marked_line(function)}:" in str(caught.value)


def test_exponential_inlining_is_refused(monkeypatch):
    monkeypatch.setattr("enzyme_mlir.frontend.python.language.statements._MOST_STATEMENTS", 200)

    def fibonacci(x, depth=30):
        return x if depth < 2 else fibonacci(x, depth - 1) + fibonacci(x, depth - 2)

    with pytest.raises(InputError, match="write a recursion as a loop"):
        em.jit(fibonacci)(1.0)


def test_errors_are_raised_at_their_lines():
    def failing(a, case):
        if a[0] == 1:
            return a[case]
        if a[0] == 2:
            return 1.0 / (case - 7)
        assert a[0] != 3, f"three, and {case}"
        if a[0] == 4:
            late = 1.0
        return late

    compiled, first = em.jit(failing, tuned=False), failing.__code__.co_firstlineno
    for number, error, line in (
        (1, IndexError, 2),
        (2, ZeroDivisionError, 4),
        (3, AssertionError, 5),
        (5, NameError, 8),
    ):
        with pytest.raises(error, match=f"test_refusals.py:{first + line}:"):
            compiled(np.full(2, number), 7)


def test_print_warns_that_it_does_nothing(capsys):
    def noisy(x):
        print(f"x is {x:.2f}", "or %g" % x)  # noqa: UP031
        return x

    with pytest.warns(UserWarning, match="print does nothing"):
        assert em.jit(noisy, tuned=False)(1.0) == 1.0
    assert not capsys.readouterr().out


def test_an_attribute_of_a_class_is_not_served_stale():
    class Settings:
        scale = 2.0

    compiled = em.jit(lambda x: Settings.scale * x, tuned=False)
    assert compiled(1.0) == 2.0
    Settings.scale = 3.0
    assert compiled(1.0) == 3.0
