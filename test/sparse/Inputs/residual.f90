subroutine residual(u, r, k, nx, ny)
  integer, intent(in) :: nx, ny
  real(8), intent(in) :: u(nx, ny), k
  real(8), intent(out) :: r(nx, ny)
  r = u
  r(2:nx-1, 2:ny-1) = k * (u(1:nx-2, 2:ny-1) + u(3:nx, 2:ny-1) + u(2:nx-1, 1:ny-2) + u(2:nx-1, 3:ny)) - u(2:nx-1, 2:ny-1)**3
end subroutine
