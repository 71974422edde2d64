! What the macros of checks.h need. A procedure under test maps 12 numbers to one.
module checks
  use enzyme
  implicit none
  real(8) :: x(12), dx(12), v(12), y, dy, slope
contains
  subroutine start
    integer :: i
    x = [(sin(1.7d0*i) + 0.1d0, i = 1, 12)]
    v = [(cos(2.3d0*i), i = 1, 12)]
    dx = 1; dy = 1
  end subroutine

  subroutine finish(f, name)
    interface
      subroutine f(x, y)
        real(8), intent(in) :: x(:)
        real(8), intent(out) :: y
      end subroutine
    end interface
    character(*), intent(in) :: name
    real(8) :: up, down, middle
    call f(x + 1d-6*v, up); call f(x - 1d-6*v, down); call f(x, middle)
    if (.not. abs(middle - y) <= 1d-12*abs(middle)) error stop name//' has another value in its derivative'
    slope = (up - down)/2d-6
    call compare(dot_product(dx - 1, v), name)
  end subroutine

  subroutine compare(found, name)
    real(8), intent(in) :: found
    character(*), intent(in) :: name
    if (slope /= 0 .and. abs(found - slope) <= 1d-6*abs(slope)) return
    print *, found, slope
    error stop name
  end subroutine
end module
