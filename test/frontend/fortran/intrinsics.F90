#include "checks.h"
module intrinsics
  implicit none
contains
  ! Each element counts differently, so that a wrong order shows.
  real(8) function weigh(a)
    real(8), intent(in) :: a(:, :)
    integer :: i, j
    weigh = 0
    do concurrent (i = 1:size(a, 1), j = 1:size(a, 2))
      weigh = weigh + a(i, j)**2*(i + 3*j)
    end do
  end function

  subroutine rearranged(x, y)
    real(8), intent(in) :: x(:)
    real(8), intent(out) :: y
    real(8) :: a(3, 4)
    integer :: axis
    axis = size(x)/6
    a = reshape(x(:7), [3, 4], pad=x(11:), order=[2, 1])
    y = weigh(cshift(a, [1, -5, 2], dim=axis)) + weigh(eoshift(a, [1, -1, 2], x(:3), dim=axis))
    y = y + weigh(spread(pack(x, x > 0, x(12:1:-1)), axis, 2)) + weigh(transpose(unpack(x, a > 0, a)))
  end subroutine

  subroutine reduced(x, y)
    real(8), intent(in) :: x(:)
    real(8), intent(out) :: y
    real(8) :: a(3, 4)
    integer :: axis
    axis = size(x)/6
    a = reshape(x, [3, 4])
    y = dot_product(sum(a, axis, a > -0.5), product(a, axis)) + sum(maxval(a, axis)*minval(a, axis)*norm2(a, axis))
    y = y + norm2(x) + norm2(0*x) + maxval(x) + x(findloc(x > 1, .true., 1)) + weigh(matmul(transpose(a), a))
  end subroutine

  subroutine scalars(x, y)
    real(8), intent(in) :: x(:)
    real(8), intent(out) :: y
    complex(8) :: z(3)
    z = cmplx(x(1:3), x(4:6), 8)
    y = abs(dot_product(z, exp(z))/z(1)**size(z)) + sum(z%im**2)
    y = y + modulo(x(7), x(8)) + scale(x(9), 3) + fraction(x(10)) + erfc_scaled(x(11) + 7) + x(12)**size(x)
  end subroutine

  subroutine sections(x, y)
    real(8), intent(in) :: x(:)
    real(8), intent(out) :: y
    real(8), allocatable, target :: a(:)
    real(8), pointer :: grid(:, :), odd(:)
    integer(8) :: i
    a = x
    a = [a(2:), a(1)**2]
    a(2:) = a(:11)
    grid(0:2, 1:4) => a
    odd => a(11:1:-2)
    where (odd > 0) odd = odd**2
    call square(4, grid(1, :))
    y = weigh(grid)
    do i = 3, -3, -2
      y = y + a(max(i, 0_8)*size(x, kind=8)/12 + 1)
    end do
  end subroutine

  subroutine saved_sides(x, y)
    real(8), intent(in) :: x(:)
    real(8), intent(out) :: y
    real(8) :: m(3, 4)
    integer :: j
    m = reshape(x, [3, 4])
    forall (j = 2:4) m(:j - 1, j) = m(:j - 1, j - 1)**2
    y = weigh(m)
  end subroutine

  subroutine square(n, a)
    integer, intent(in) :: n
    real(8), intent(inout) :: a(n)
    a = a**2
  end subroutine
end module

program main
  use checks
  use intrinsics
  CHECK(rearranged)
  CHECK(reduced)
  CHECK(scalars)
  CHECK(sections)
  CHECK(saved_sides)
end program
