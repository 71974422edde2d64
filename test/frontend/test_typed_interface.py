"""What `<enzyme/enzyme>` refuses. `programs/typed_interface.cpp` runs what it accepts."""

from enzyme_mlir.cli.cc import run as enzyme_cc

MISUSE = """
#include <enzyme/enzyme>
using namespace enzyme;
struct Span { double *data; };
double first(Span span), sq(double);
Span view(double *);
void user(double x) {
  autodiff<Reverse>(first, Active{Span{&x}});
  autodiff<Reverse>(sq, Duplicated{x, x});
  autodiff<Forward>(sq, Active{x});
  autodiff<Reverse>(view, Duplicated{&x, &x});
}
"""


def test_an_activity_that_would_lose_a_derivative(tmp_path, capfd):
    (tmp_path / "user.cpp").write_text(MISUSE)
    assert enzyme_cc(["-fsyntax-only", str(tmp_path / "user.cpp")]) == 1
    printed = capfd.readouterr().err
    for message in ("plain structs", "gradient to a copy", "no Active arguments", "a function that returns a number"):
        assert message in printed
