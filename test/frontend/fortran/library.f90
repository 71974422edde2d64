! For Python: scalars that are returned, arrays of rank 2, a module's array, and a call of flang's library.
module library
  implicit none
  real(8), allocatable :: work(:)
contains
  subroutine reserve(n, calls)
    integer :: n, calls
    allocate(work(n))
    call random_number(work)
    calls = calls + 1
  end subroutine

  subroutine cost(a, x, total)
    real(8), intent(in) :: a(:, :), x(:)
    real(8), intent(out) :: total
    work(:) = x**2
    total = sum(matmul(a, work)**2)
  end subroutine

  subroutine square_first_row(a)
    real(8), intent(inout) :: a(3, 2)
    a(1, :) = a(2, :)**2
  end subroutine
end module
