"""Each op of linear algebra against NumPy and SciPy: its value, both modes, second order, and where it is singular."""

import functools

import numpy as np
import pytest
import scipy.linalg

import enzyme_mlir as em

M, V = "tensor<?x?xf64>", "tensor<?xf64>"
SQUARE, ANY = [(4, 4), (1, 1), (0, 0)], [(4, 4), (5, 3), (2, 4), (1, 1), (0, 3), (3, 0)]


def triangular(a, lower, trans, unit):
    return [scipy.linalg.solve_triangular(a, a, trans, lower, unit)]


# The op, its results, what it should give, and the shapes to try.
CASES = {
    "solve": (f"solve(%a, %t) : ({M}, {M})", [M], lambda a: [np.linalg.solve(a, a.T)], SQUARE),
    "vector": (f"solve(%a, %v) : ({M}, {V})", [V], lambda a: [np.linalg.solve(a, a.sum(1) ** 2)], SQUARE),
    "triangular": (
        f"triangular_solve(%a, %a) {{upper = true, transposed = true, unit_diagonal = true}} : ({M}, {M})",
        *([M], lambda a: triangular(a, False, 1, True), SQUARE),
    ),
    "inverse": (f"inverse(%a) : ({M})", [M], lambda a: [np.linalg.inv(a)], SQUARE),
    "det": (f"det(%a) : ({M})", ["f64"], lambda a: [np.linalg.det(a)], SQUARE),
    "slogdet": (f"slogdet(%a) : ({M})", ["f64", "f64"], np.linalg.slogdet, SQUARE),
    "lu": (f"lu(%a) : ({M})", [M, "tensor<?xi64>"], lambda a: scipy.linalg.lu_factor(a)[:1], ANY),
    "cholesky": (f"cholesky(%a) : ({M})", [M], lambda a: [np.linalg.cholesky(a)], SQUARE),
    "qr": (f"qr(%a) : ({M})", [M, M], np.linalg.qr, ANY),
    "eigh": (f"eigh(%a) : ({M})", [V, M], np.linalg.eigh, SQUARE),
    "svd": (f"svd(%a) : ({M})", [M, V, M], lambda a: np.linalg.svd(a, full_matrices=False), ANY),
}
RIGHT_SIDES = f"""
    %c0 = arith.constant 0 : index
    %rows = tensor.dim %a, %c0 : {M}
    %blank = tensor.empty(%rows, %rows) : {M}
    %t = linalg.transpose ins(%a : {M}) outs(%blank : {M}) permutation = [1, 0]
    %zeros = tensor.splat %zero[%rows] : {V}
    %sums = linalg.reduce {{ arith.addf }} ins(%a : {M}) outs(%zeros : {V}) dimensions = [1]
    %v = arith.mulf %sums, %sums : {V}"""


def score(arrays):
    """Every cell counts, and each in another way."""
    return sum(np.sin(x + np.indices(np.shape(x)).T.dot([1, 3][: np.ndim(x)]).T).sum() for x in arrays)


def scoring(name, type_, total):
    """Lines that add the score of `%name` to `total`, as `%name.sum`."""
    if type_ == "f64":
        return f"%{name}.sin = math.sin %{name} : f64\n%{name}.sum = arith.addf {total}, %{name}.sin : f64"
    loops = "i, j" if type_ == M else "i"
    return f"""
    %{name}.start = tensor.from_elements {total} : tensor<f64>
    %{name}.all = linalg.generic {{indexing_maps = [affine_map<({loops}) -> ({loops})>, affine_map<({loops}) -> ()>],
        iterator_types = {'["reduction", "reduction"]' if type_ == M else '["reduction"]'}}}
        ins(%{name} : {type_}) outs(%{name}.start : tensor<f64>) {{
    ^bb0(%x: f64, %s: f64):
      %i = linalg.index 0 : index
      %j = {"linalg.index 1" if type_ == M else "arith.constant 0"} : index
      %k = affine.apply affine_map<(i, j) -> (i + 3 * j)>(%i, %j)
      %n = arith.index_cast %k : index to i64
      %shift = arith.sitofp %n : i64 to f64
      %y = arith.addf %x, %shift : f64
      %z = math.sin %y : f64
      %r = arith.addf %s, %z : f64
      linalg.yield %r : f64
    }} -> tensor<f64>
    %{name}.sum = tensor.extract %{name}.all[] : tensor<f64>"""


def text_of(case, used=None):
    """`f` scores the results of the op, or only the one at the position `used`."""
    op, results, *_ = CASES[case]
    lines, total = [], "%zero"
    for number, type_ in enumerate(results):
        if "f64" in type_ and used in (None, number):
            lines.append(scoring(f"r{number}", type_, total))
            total = f"%r{number}.sum"
    scores = "\n".join(lines)
    return f"""func.func @f(%a: {M}) -> f64 {{
    %zero = arith.constant 0.0 : f64
    {RIGHT_SIDES if "solve" in op else ""}
    {", ".join(f"%r{n}" for n in range(len(results)))} = enzyme.{op} -> ({", ".join(results)})
    {scores}
    return {total} : f64
    }}"""


@functools.cache
def program(case):
    """Most of the work is LAPACK's, and tuning takes time."""
    return em.parse(text_of(case), tuned=case == "cholesky")


def slope(function, a, direction, step=1e-6):
    return (function(a + step * direction) - function(a - step * direction)) / (2 * step)


@pytest.mark.parametrize("case", CASES)
def test_rule(case):
    *_, reference, shapes = CASES[case]
    jvp, grad, hvp = (getattr(program(case), method)("f") for method in ("jvp", "grad", "hvp"))
    for shape in shapes:
        a, v = np.random.default_rng(1).normal(size=(2, *shape))
        a += 4 * np.eye(*shape) * (case == "cholesky")
        value, tangent = jvp(a, v)
        assert value == pytest.approx(score(reference(a)))
        assert tangent == pytest.approx(slope(lambda a: score(reference(a)), a, v), rel=1e-5, abs=1e-8)
        assert np.vdot(grad(a), v) == pytest.approx(tangent, rel=1e-10)
        np.testing.assert_allclose(hvp(a, v), slope(grad, a, v), rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize(
    ("case", "a", "message"),
    [
        ("solve", [[1, 2], [2, 4]], "the matrix is singular"),
        ("inverse", [[0, 0], [0, 1]], "the matrix is singular"),
        ("det", [[0, 0], [2, 4]], "determinant here, because the matrix is singular"),
        ("cholesky", [[1, 2], [2, 1]], "not positive definite"),
        ("qr", [[0.1, 0.3], [0.2, 0.6], [0.7, 2.1]], "columns of the matrix are not independent"),
        ("eigh", np.eye(3) + 1, "two eigenvalues are equal"),
        ("eigh", [[1, 0], [np.nan, 1]], "an infinity or a NaN"),
        ("svd", [[0, 2], [2, 0]], "equal or zero"),
        ("svd", np.ones((3, 2)), "equal or zero"),
        ("svd", [[np.inf, 1], [1, 1]], "an infinity or a NaN"),
        ("det", np.ones((2, 3)), "needs a square matrix"),
    ],
)
def test_where_there_is_no_derivative_both_modes_say_why(case, a, message):
    a = np.array(a, float)
    with pytest.raises(em.EnzymeError, match=rf"<text>:\d+:\d+: .*{message}"):
        program(case).grad("f")(a)
    with pytest.raises(em.EnzymeError, match=message):
        program(case).jvp("f")(a, np.random.default_rng(0).normal(size=a.shape))


@pytest.mark.parametrize(("case", "position"), [("eigh", 0), ("svd", 1)])
def test_equal_values_have_derivatives_without_their_vectors(case, position):
    text = text_of(case, position).replace("(i + 3 * j)", "(0)")  # The sum of their sines is smooth.
    loaded, a, v = em.parse(text, tuned=False), np.eye(3) + 1, np.arange(9.0).reshape(3, 3) ** 2 / 9
    expected = slope(lambda a: np.sin(CASES[case][2](a)[position]).sum(), a, v)
    assert loaded.jvp("f")(a, v)[1] == pytest.approx(expected)
    assert np.vdot(loaded.grad("f")(a), v) == pytest.approx(expected)


def test_a_determinant_of_zero_has_the_cofactors_for_its_gradient():
    np.testing.assert_allclose(program("det").grad("f")(np.array([[1.0, 2], [2, 4]])), [[4, -2], [-2, 1]])


def test_static_shapes_in_single_precision_in_a_loop_and_in_lanes():
    loaded = em.parse("""func.func @f(%a: tensor<3x3xf32>, %b: tensor<3xf32>, %n: index) -> tensor<3xf32> {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %x = scf.for %i = %c0 to %n step %c1 iter_args(%y = %b) -> tensor<3xf32> {
        %z = enzyme.solve(%a, %y) : (tensor<3x3xf32>, tensor<3xf32>) -> tensor<3xf32>
        scf.yield %z : tensor<3xf32>
      }
      return %x : tensor<3xf32>
    }""")
    a, b = np.float32([[0, 2, 1], [1, 0, 0], [1, 1, 3]]), np.float32([1, 2, 3])
    for mode in ("forward", "reverse"):
        np.testing.assert_allclose(
            loaded.jacobian("f", 1, mode=mode)(a, b, 3), np.linalg.matrix_power(a, -3), atol=1e-6
        )


def test_lu_gives_the_order_of_the_rows():
    loaded = em.parse(f"""func.func @f(%a: {M}) -> ({M}, tensor<?xi64>) {{
      %lu, %order = enzyme.lu(%a) : ({M}) -> ({M}, tensor<?xi64>)
      return %lu, %order : {M}, tensor<?xi64>
    }}""")
    a = np.random.default_rng(2).normal(size=(5, 3))
    factors, order = loaded.function("f")(a)
    np.testing.assert_allclose((np.tril(factors, -1) + np.eye(5, 3)) @ np.triu(factors[:3]), a[order])


@pytest.mark.parametrize(("inverse", "real", "rank"), [(False, "f64", 2), (True, "f32", 1)])
def test_fft(inverse, real, rank):
    type_ = f"tensor<{'?x' * rank}complex<{real}>>"
    loaded = em.parse(f"""func.func @f(%x: {type_}) -> {type_} {{
      %y = enzyme.fft(%x) {{inverse = {str(inverse).lower()}}} : ({type_}) -> {type_}
      return %y : {type_}
    }}""")
    jvp, vjp, reference = loaded.jvp("f"), loaded.vjp("f"), np.fft.ifft if inverse else np.fft.fft
    parts = np.random.default_rng(3).normal(size=(3, *(2, 7)[-rank:], 2))
    x, v, w = (parts @ [1, 1j]).astype({"f64": np.complex128, "f32": np.complex64}[real])
    np.testing.assert_allclose(jvp(x, v), [reference(x), reference(v)], atol=1e-6)
    assert np.vdot(vjp.pullback(x, w), v) == pytest.approx(np.vdot(w, reference(v)), rel=1e-5)
    assert vjp.pullback(x[..., :0], w[..., :0]).size == 0


def test_wrong_types_are_refused():
    text = "func.func @f(%a: tensor<2x3xf64>) { %d = enzyme.det(%a) : (tensor<2x3xf64>) -> f64 \n return }"
    with pytest.raises(em.EnzymeError, match=r"1:42: .* must have the type \(tensor<n x n x T>\) -> \(T\)"):
        em.parse(text)


def test_the_lowered_form_runs_but_has_no_derivative(tmp_path):
    program("det").function("f").export(tmp_path / "f.mlir")
    lowered = em.load(tmp_path / "f.mlir", tuned=False)
    assert lowered.function("f")(np.eye(2)) == np.sin(1)
    with pytest.raises(em.EnzymeError, match="cannot follow a pointer through an integer"):
        lowered.grad("f")


def applying(op, operands, results, flags=""):
    """A program whose `f` is one op."""
    names = [f"%x{n}" for n in range(len(operands))]
    parameters, types = ", ".join(map("{}: {}".format, names, operands)), ", ".join(results)
    text = f"""func.func @f({parameters}) -> ({types}) {{
      %r:{len(results)} = enzyme.{op}({", ".join(names)}) {flags} : ({", ".join(operands)}) -> ({types})
      return {", ".join(f"%r#{n}" for n in range(len(results)))} : {types}
    }}"""
    return em.parse(text, tuned=False)


def check_both_modes(loaded, reference, points, directions):
    """Of the first result."""
    everything, first = range(len(points)), lambda results: results[0] if isinstance(results, tuple) else results
    value, tangent = map(first, loaded.jvp("f", tuple(everything))(*points, *directions))
    expected = slope(lambda t: first(reference(*(x + t * v for x, v in zip(points, directions, strict=True)))), 0, 1)
    np.testing.assert_allclose(value, first(reference(*points)), atol=1e-12)
    np.testing.assert_allclose(tangent, expected, atol=1e-6)
    results = loaded.function("f")(*points)
    others = map(np.zeros_like, results[1:] if isinstance(results, tuple) else ())
    adjoints = loaded.vjp("f", tuple(everything)).pullback(*points, value, *others)
    assert sum(map(np.vdot, adjoints, directions)).real == pytest.approx(np.vdot(value, tangent).real)


Z = "complex<f64>"


@pytest.mark.parametrize(
    ("op", "flags", "reference", "shapes", "element", "results"),
    [
        ("solve", "", lambda a, b: np.linalg.solve(a, b[..., None])[..., 0], [(2, 3, 3), (2, 3)], Z, ["?x?"]),
        ("inverse", "", np.linalg.inv, [(3, 3)], Z, ["3x?"]),
        ("cholesky", "", np.linalg.cholesky, [(3, 3)], Z, ["?x?"]),
        (
            "triangular_solve",
            "{upper = true, transposed = true}",
            *(functools.partial(scipy.linalg.solve_triangular, trans=1), [(3, 3), (3, 2)], Z, ["?x?"]),
        ),
        ("det", "", np.linalg.det, [(2, 3, 2, 2)], "f64", ["?x3"]),
        ("qr", "", np.linalg.qr, [(2, 4, 3)], "f64", ["?x?x?", "2x3x3"]),
        ("fft", "", np.fft.fft, [(2, 3, 4)], Z, ["?x?x?"]),
    ],
)
def test_stacks_and_complex_matrices(op, flags, reference, shapes, element, results):
    operands = [f"tensor<{'?x' * len(shape)}{element}>" for shape in shapes]
    loaded, random = (
        applying(op, operands, [f"tensor<{x}x{element}>" for x in results], flags),
        np.random.default_rng(4),
    )
    points, directions = ([random.normal(size=(*x, 2)) @ [1, 1j if element == Z else 0] for x in shapes] for _ in "xv")
    points[0] += 5 * np.eye(*shapes[0][-2:])
    check_both_modes(loaded, reference, points, directions)
