"""The five syntaxes, locations, and text as editors and other tools save it."""

import io
from collections.abc import Iterator

import pytest
from mlir import ir

from enzyme_mlir import dialect
from enzyme_mlir.dialect import reader, segments
from enzyme_mlir.dialect.activity import Activity
from enzyme_mlir.dialect.printer import print_module
from enzyme_mlir.dialect.requests import Request
from enzyme_mlir.ir.traversal import walk
from enzyme_mlir.support.errors import InputError, position_of

ACTIVE, NONEED = "#enzyme.activity<enzyme_active>", "#enzyme.activity<enzyme_activenoneed>"
NEWEST = f"<activity = [{ACTIVE}], ret_activity = [{NONEED}]>"


@pytest.fixture(scope="module")
def context() -> Iterator[ir.Context]:
    with dialect.new_context() as context:
        yield context


def program(line: str) -> str:
    return f"func.func private @f(f64) -> f64\nfunc.func @g(%x: f64) {{\n  {line}\n  return\n}}\n"


def gradient(attributes: str = NEWEST) -> str:
    return program(f"%dx = enzyme.autodiff @f(%x, %x) {attributes} : (f64, f64) -> f64")


def reprint(text: str | bytes, context: ir.Context) -> str:
    module = reader.read(text, "in.mlir", context)
    return print_module(module.operation)


def refusal(text: str | bytes, context: ir.Context) -> str:
    with pytest.raises(InputError) as caught:
        reader.read(text, "in.mlir", context)
    return str(caught.value)


@pytest.mark.parametrize(
    "attributes",
    [
        "{activity=[#enzyme<activity enzyme_out>]}",
        "{activity=[#enzyme<activity enzyme_active>], ret_activity=[#enzyme<activity enzyme_activenoneed>]}",
        f"{{activity=[{ACTIVE}], ret_activity=[{NONEED}], width = 1 : i64, strong_zero = false}}",
        f"<{{activity=[{ACTIVE}], ret_activity=[{NONEED}], width=1}}>",
        f"<ret_activity = [{NONEED}], activity = [#enzyme<activity<enzyme_active>>]>",
        f'<activity = [ // a comment with ] and "\n {ACTIVE} ]> {{"ret_activity" = [{NONEED}]}}',
    ],
)
def test_every_syntax_prints_as_the_newest(attributes: str, context: ir.Context) -> None:
    assert f"enzyme.autodiff @f(%arg0, %arg0) {NEWEST} : (f64, f64) -> f64\n" in reprint(gradient(attributes), context)


def test_the_generic_form_takes_a_plain_dictionary(context: ir.Context) -> None:
    generic = f'%dx = "enzyme.autodiff"(%x, %x) {{fn = @f, {NEWEST[1:-1]}}} : (f64, f64) -> f64'
    assert reprint(program(generic), context) == reprint(gradient(), context)


def test_the_oldest_fwddiff_returns_only_the_tangent(context: ir.Context) -> None:
    line = "%dy = enzyme.fwddiff @f(%x, %x) {activity=[#enzyme<activity enzyme_dup>]} : (f64, f64) -> f64"
    module = reader.read(program(line), "in.mlir", context)
    [op] = [op for op in walk(module.operation) if op.name == "enzyme.fwddiff"]
    assert Request.of(op) == Request("f", False, (Activity.DUP,), (Activity.DUPNONEED,))


def test_older_spellings_of_regions_and_shapes(context: ir.Context) -> None:
    region = "%dx = enzyme.autodiff_region(%x, %x) {{ ^bb0(%y: f64): enzyme.yield %y : f64 }} {} : (f64, f64) -> f64"
    older = program(region.format(f"attributes {{{NEWEST[1:-1]}}}"))
    assert reprint(older, context) == reprint(program(region.format(NEWEST)), context)
    batch = program("%y = enzyme.batch @f(%x) {batch_shape = array<i64: 2, 3>} : (f64) -> tensor<2x3xf64>")
    assert "<batch_shape = [2, 3]>" in reprint(batch, context)


def test_type_aliases(context: ir.Context) -> None:
    text = """
        !row = memref<4 x ? x complex<f32>, 1>
        !buffer = !row
        !unary = (f64) -> f64
        func.func @g(%m: !buffer, %i: index, %x: f64) -> complex<f32> {
          %y = enzyme.dump %x <label = "x"> : !unary
          %z = enzyme.load %m[%i, %i] ([4, %i]) : !buffer
          return %z : complex<f32>
        }"""
    assert "enzyme.load %arg0[%arg1, %arg1] ([4, %arg1]) : memref<4x?xcomplex<f32>, 1>" in reprint(text, context)


def test_words_that_only_look_like_our_ops_are_left_alone(context: ir.Context) -> None:
    text = """// enzyme.autodiff @f( {
        func.func @enzyme.load(%enzyme.yield: f64 {enzyme.tag = "enzyme.init", enzyme.load})
            attributes {enzyme.inactive, note = "\\"enzyme.get\\"(%x) #enzyme.activity<a>"} {
          return loc("enzyme.init"("model.py":1:2))
        }"""
    assert reprint(text, context) == str(ir.Module.parse(text))


def test_every_location_is_the_users(context: ir.Context) -> None:
    text = program(
        f'%a = enzyme.dump %x <label = "é"> : (f64) -> f64 %b = enzyme.autodiff_region(%a, %x) {{ ^bb0(%y: f64):\n'
        f"%c = math.sin %y : f64 enzyme.yield %c : f64 }}\n{NEWEST}\n: (f64, f64) -> f64 %d = math.cos %b : f64"
    )
    module = reader.read(text, "a b.mlir", context, first_line=11)
    lines = text.encode().split(b"\n")

    def text_at(location: ir.Location) -> bytes:
        position = position_of(location)
        assert position is not None and position.file == "a b.mlir"
        return lines[position.line - 11][position.column - 1 :]

    ops = walk(module.operation)[1:]
    written_as = {"ub.unreachable": "enzyme.yield", "func.return": "return"}
    assert [
        op.name for op in ops if not text_at(op.location).startswith(written_as.get(op.name, op.name).encode())
    ] == []
    [region] = [op for op in ops if op.name == "enzyme.autodiff_region"]
    assert text_at(region.regions[0].blocks[0].arguments[0].location).startswith(b"%y: f64")


def test_written_locations_are_kept(context: ir.Context) -> None:
    text = program(
        '%a = enzyme.ignore_derivatives %x : f64 -> f64 loc("model.py":7:8) %b = math.sin %a : f64 loc("-":90:9)'
    )
    module = reader.read(text, "in.mlir", context)
    assert [str(position_of(op.location)) for op in walk(module.operation)[3:5]] == ["model.py:7:8", "<stdin>:90:9"]


def test_mlirs_errors_point_into_the_users_text(context: ir.Context) -> None:
    text = gradient().replace("(%x, %x)", "(%x, %missing)")
    assert refusal(text, context) == "in.mlir:3:32: error: use of undeclared SSA value name"
    text = gradient().replace("(f64, f64) -> f64", "(f64, f65) -> f64")
    column = text.splitlines()[2].index("f65") + 1
    assert refusal(text, context).startswith(f"in.mlir:3:{column}: error: expected non-function type")


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + gradient().encode(),
        gradient().replace("\n", "\r\n"),
        gradient().replace(" ", "\t").rstrip(),
        "// Größe 重み\n" + gradient().replace(", ", " , // and\r\n"),
    ],
    ids=["byte-order mark", "CRLF", "tabs", "comments"],
)
def test_text_as_editors_save_it(saved: str | bytes, context: ir.Context) -> None:
    assert reprint(saved, context) == reprint(gradient(), context)


@pytest.mark.parametrize("name", ["重み", "a b(c)", 'say \\"enzyme.init\\" // no'])
def test_quoted_symbols(name: str, context: ir.Context) -> None:
    printed = reprint(gradient().replace("@f", f'@"{name}"'), context)
    module = reader.read(printed, "in.mlir", context)
    [op] = [op for op in walk(module.operation) if op.name == "enzyme.autodiff"]
    assert Request.of(op).function == name.replace("\\", "")


@pytest.mark.parametrize("text", ["", "\n", "// Nothing.", "\ufeff"])
def test_an_empty_file_is_an_empty_module(text: str, context: ir.Context) -> None:
    assert reprint(text, context) == "module {\n}\n"


def test_bytecode_and_the_bindings_own_text_read_back(context: ir.Context) -> None:
    module, bytecode = reader.read(gradient(), "in.mlir", context), io.BytesIO()
    module.operation.write_bytecode(bytecode)
    assert (
        reprint(bytecode.getvalue(), dialect.new_context())
        == reprint(str(module), context)
        == reprint(gradient(), context)
    )
    assert refusal(bytecode.getvalue()[:-20], context).startswith("in.mlir:1:1: error: ")


def test_other_encodings_are_refused(context: ir.Context) -> None:
    assert refusal("// ok\n// Größe".encode("latin-1"), context).startswith("in.mlir:2:6: error: this is neither UTF-8")
    assert refusal(gradient().encode("utf-16"), context).startswith("in.mlir:1:1: error: this is neither UTF-8")
    assert "do not spell UTF-8" in refusal('func.func private @"\\FF"()', context)
    assert "to be a string in UTF-8" in refusal(program('enzyme.dump %x <label = "\\FF"> : (f64) -> f64'), context)
    assert '"\\FF"' in reprint('llvm.mlir.global constant @data("\\FF")', context)


def test_limits(context: ir.Context, monkeypatch: pytest.MonkeyPatch) -> None:
    def nested(depth: int) -> str:
        return "module {\n" * depth + "}" * depth

    assert reprint(nested(reader.MAX_NESTING), context).count("module") == reader.MAX_NESTING
    assert refusal(nested(100_000), context) == "in.mlir:201:8: error: brackets nest more than 200 deep"
    assert "nest more than" in refusal("!t = " + "tuple<" * 100_000, context)
    monkeypatch.setattr(reader, "MAX_BYTES", 1 << 20)
    assert refusal(" " * (1 << 20) + "\n", context) == "in.mlir:1:1: error: the input is larger than 1 MiB"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("#map = affine_map<(d0) -> (" + "- " * 100_000 + "d0)>", "more than 1000 terms"),
        ("!type = memref<" + "1x" * 100_000 + "f64>", "more than 1000 terms"),
        ("".join(f"!t{n + 1} = (f64) -> !t{n}\n" for n in range(1000)), "aliases nest more than 200 deep"),
        ("".join(f"#a{n + 1} = [#a{n}, #a{n}]\n" for n in range(60)), "larger than 256 MiB"),
    ],
    ids=["expression", "shape", "chain of aliases", "doubling aliases"],
)
def test_depth_that_brackets_do_not_show(text: str, expected: str, context: ir.Context) -> None:
    assert expected in refusal(text, context)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('"tensor"() : () -> ()', "1:1: error: 'tensor' is a dialect"),
        ('"\\61rith."() : () -> ()', "1:1: error: 'arith' is a dialect"),
        ("module attributes {a.b = array<i24: 1>} {}", "1:26: error: a dense array cannot hold 'i24'"),
        ("!i = index module attributes {a.b = array<!i>} {}", "1:37: error: a dense array cannot hold '!i'"),
        ('func.func private @""()', "1:1: error: 'func.func' has an empty name"),
    ],
)
def test_what_mlir_or_its_bindings_would_fail_on(text: str, expected: str, context: ir.Context) -> None:
    assert expected in refusal(text, context)


def test_a_call_may_have_the_name_of_a_dialect(context: ir.Context) -> None:
    assert "call @tensor()" in reprint('func.func @"tensor"() { call @"tensor"() : () -> () return }', context)


def test_long_comments_and_constants_are_within_the_limits(context: ir.Context) -> None:
    constant = f"%c = arith.constant dense<[{', '.join(['-1.5e-3'] * 2000)}]> : tensor<2000xf64> // {'-' * 5000}"
    assert "tensor<2000xf64>" in reprint(program(constant), context)


def test_an_error_that_mlirs_parser_survives_is_still_an_error(context: ir.Context) -> None:
    assert refusal(gradient().replace(ACTIVE, ACTIVE + "@"), context).startswith("in.mlir:3:")


def test_long_lists_of_mixed_types(context: ir.Context) -> None:
    def call(types: list[str]) -> str:
        values, listed = ", ".join(f"%{type_}" for type_ in types), ", ".join(types)
        request = f"enzyme.batch @f({values}) <batch_shape = [2]> : ({listed}) -> ()"
        return f"func.func private @f({listed})\nfunc.func @g(%f64: f64, %i8: i8) {{\n{request}\nreturn }}"

    assert reprint(call(["f64"] * 1000 + ["i8"] * 1000), context).count("%arg1") == 1001
    assert reprint(call(["f64", "i8"] * (segments.GROUPS // 2)), context).count("%arg1") == 129
    assert refusal(call(["f64", "i8"] * segments.GROUPS), context) == f"in.mlir:3:1: error: {segments.TOO_MANY}"


def test_registering_twice_is_harmless() -> None:
    context = ir.Context()
    dialect.register(context)
    dialect.register(context)
    assert str(ir.Type.parse("!enzyme.Cache<!enzyme.Gradient<f64>>", context)) == "!enzyme.Cache<!enzyme.Gradient<f64>>"
