"""What `programs/catching.cpp` cannot show by its own numbers."""

import subprocess

from enzyme_mlir.cli.cc import run as enzyme_cc


def test_the_handlers_of_the_library_alone_cost_nothing(tmp_path):
    """A vector of a local type has private copies of the functions that tidy up and throw again."""
    (tmp_path / "user.cpp").write_text(
        """#include <enzyme.h>
        #include <vector>
        namespace { struct Cell { double x; Cell(double x) : x(x) {} Cell(const Cell &o) : x(o.x) {} }; }
        double f(double x) { std::vector<Cell> v; for (int i = 0; i < 9; i++) v.push_back(x); return v[3].x; }
        double user(double x) { return __enzyme_autodiff<double>((void *)f, x); }"""
    )
    assert enzyme_cc(["-S", "-w", str(tmp_path / "user.cpp"), "-o", str(tmp_path / "user.s")]) == 0
    assert "enzyme.catch_" not in (tmp_path / "user.s").read_text()


def test_active_data_in_the_exception(tmp_path, capsys):
    (tmp_path / "user.cpp").write_text(
        """#include <enzyme.h>
        double f(double x) { try { throw x * x; } catch (double square) { return square * x; } }
        int main() { return __enzyme_autodiff<double>((void *)f, 2.0)
                          + __enzyme_fwddiff<double>((void *)f, 3.0, 1.0); }"""
    )
    assert enzyme_cc([str(tmp_path / "user.cpp"), "-o", str(tmp_path / "user")], cxx=True) == 0
    assert "an exception holds active data" in capsys.readouterr().err
    assert subprocess.run([tmp_path / "user"], timeout=60, check=False).returncode == 12 + 27
