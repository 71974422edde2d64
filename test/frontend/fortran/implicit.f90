! Solvers and fixed-point loops, started at their solutions.
module equations
  use enzyme
  implicit none
contains
  subroutine excess(u, p, r)
    real(8), intent(in) :: u(:), p(:)
    real(8), intent(out) :: r(:)
    r = u**3 + u - p
  end subroutine

  subroutine newton(u, p)
    real(8), intent(inout) :: u(:)
    real(8), intent(in) :: p(:)
    real(8) :: r(size(u))
    do
      call excess(u, p, r)
      if (maxval(abs(r)) < 1d-13) exit
      u = u - r / (3 * u**2 + 1)
    end do
  end subroutine

  real(8) function by_solver(p)
    real(8), intent(in) :: p(:)
    real(8), allocatable :: u(:)
    u = [1d0, 2d0]
    call enzyme_implicit(newton, excess, u, p, enzyme_cg, enzyme_tolerance, 1d-12)
    by_solver = sum(u)
  end function

  real(8) function by_loop(p)
    real(8), intent(in) :: p(:)
    real(8), allocatable :: u(:), next(:)
    integer :: k
    allocate (u(2), next(2))
    u(:) = [1, 2]
    do k = 1, 100
      call enzyme_fixed_point(u, next)
      next(:) = u - (u**3 + u - p) / 20
      print *, k
      if (maxval(abs(next - u)) < 1d-13) exit
      u(:) = next
    end do
    by_loop = sum(u)
  end function
end module

program implicit
  use equations
  real(8) :: p(2) = [2, 10], dp(2)
  dp = 0
  call enzyme_autodiff(by_solver, p, dp)
  if (any(abs(dp * [4, 13] - 1) > 1d-9)) stop 1
  dp = 0
  call enzyme_autodiff(by_loop, p, dp)
  if (any(abs(dp * [4, 13] - 1) > 1d-9)) stop 2
end program
