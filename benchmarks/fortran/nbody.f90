! Softened pair potential of unit masses; its gradient is the forces.
module kernel
  use enzyme
  implicit none
contains
  real(8) function nbody(x, y, z)
    real(8), intent(in) :: x(:), y(:), z(:)
    integer :: i, j
    nbody = 0
    do i = 1, size(x)
      do j = 1, i - 1
        nbody = nbody + 1/sqrt((x(i) - x(j))**2 + 0.01d0 + (y(i) - y(j))**2 + (z(i) - z(j))**2)
      end do
    end do
  end function

  subroutine gradient(x, dx, y, dy, z, dz, n) bind(c)
    integer, value :: n
    real(8), dimension(n) :: x, dx, y, dy, z, dz
    call enzyme_autodiff(nbody, x, dx, y, dy, z, dz)
  end subroutine
end module
