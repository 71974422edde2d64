! A damped pendulum, stepped n times; p is (stiffness, damping, first angle).
module kernel
  use enzyme
  implicit none
contains
  function ode(p, n) result(loss)
    real(8), intent(in) :: p(3)
    integer, intent(in) :: n
    real(8) :: x, v, loss
    integer :: t
    x = p(3); v = 0; loss = 0
    do t = 1, n
      v = v - (p(1)*sin(x) + p(2)*v)*1d-3
      x = x + v*1d-3
      loss = loss + x**2
    end do
  end function

  subroutine gradient(p, dp, n) bind(c)
    real(8) :: p(3), dp(3)
    integer, value :: n
    call enzyme_autodiff(ode, p, dp, n)
  end subroutine
end module
