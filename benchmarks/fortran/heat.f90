! n explicit steps of the heat equation with conductivity k and fixed ends; the energy left.
module kernel
  use enzyme
  implicit none
  integer, parameter :: cells = 2048
contains
  real(8) function heat(start, k, n)
    real(8), intent(in) :: start(:), k(:)
    integer, intent(in) :: n
    real(8) :: u(cells), next(2:cells - 1)
    integer :: t
    u = start
    do t = 1, n
      next = u(2:cells - 1) + k(2:cells - 1)*(u(:cells - 2) + u(3:) - u(2:cells - 1)*2)
      u(2:cells - 1) = next
    end do
    heat = sum(u**2)
  end function

  subroutine gradient(start, dstart, k, dk, n) bind(c)
    real(8) :: start(cells), dstart(cells), k(cells), dk(cells)
    integer, value :: n
    call enzyme_autodiff(heat, start, dstart, k, dk, n)
  end subroutine
end module
