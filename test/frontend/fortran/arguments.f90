! The forms in which a request may be given its arguments. The slopes are exact.
module arguments
  use enzyme
  implicit none
  type cell
    real(8), allocatable :: mass(:)
  end type
contains
  subroutine all_kinds(a, by, c, grown, word, y, missing)
    real(8), intent(in) :: a(0:, :)
    real(8), value :: by
    class(cell), intent(in) :: c
    real(8), allocatable, intent(inout) :: grown(:)
    character(*), intent(in) :: word
    real(8), intent(out) :: y
    real(8), optional :: missing
    y = by*a(1, 2) + len(word)*c%mass(2) + 5*grown(lbound(grown, 1))
    if (present(missing)) y = 0
  end subroutine

  real(8) function weighed(a, z, weights)
    real(8), intent(in) :: a(:)
    complex(8), intent(in) :: z(:, :)
    real(8), intent(in), optional :: weights(:)
    weighed = sum(a) + aimag(z(2, 2))
    if (present(weights)) weighed = weighed + sum(a*weights)
  end function

  subroutine handed_on(a, da, z, dz, weights, dweights)
    real(8) :: a(:, :), da(:, :)
    complex(8) :: z(3, 2), dz(3, 2)
    real(8), optional :: weights(:), dweights(:)
    call enzyme_autodiff(weighed, a(1, :2), da(1, :2), z(2:, :), dz(2:, :), weights, dweights)
  end subroutine

  subroutine sections
    real(8) :: a(2, 3) = 2, da(2, 3) = 1
    complex(8) :: z(3, 2) = 0, dz(3, 2) = 1
    real(8), allocatable :: none(:)
    call handed_on(a, da, z, dz)
    if (any(da(1, :) /= [2, 2, 1]) .or. dz(3, 2) /= (1, 1) .or. sum(dz) /= (6, 1)) error stop 'absent'
    call enzyme_autodiff(weighed, a(1, :2), da(1, :2), enzyme_const, z, a(1, 2:), da(1, 2:))
    if (any(da(1, :) /= [5, 7, 3]) .or. any(da(2, :) /= 1)) error stop 'overlapping'
    call enzyme_autodiff(weighed, a(:, 1), da(:, 1), enzyme_const, z, enzyme_const, none)
    if (any(da(:, 1) /= [6, 2])) error stop 'not allocated'
  end subroutine

  function squares(x)
    real(8), intent(in) :: x(:)
    real(8) :: squares(size(x))
    squares = x**2
  end function

  real(8) function stepped(x, steps)
    real(8), intent(in) :: x
    integer, intent(in) :: steps
    real(8) :: u(100), noise(1)
    integer :: t
    call random_number(noise)
    u = x
    do t = 1, steps
      u = (u*u/x + x)/2 + 0*noise(1)
      if (t == steps/2) print *, 'halfway', u(:1)
    end do
    stepped = u(1)
  end function

  subroutine cube(x, y)
    real(8), pointer :: x(:)
    real(8), intent(out) :: y
    x(1) = x(1)**3
    y = x(1)
  end subroutine

  real(8) function slope(f, x)
    procedure(cube) :: f
    real(8), pointer :: x(:)
    real(8), pointer :: dx(:)
    real(8) :: y, dy
    allocate(dx(size(x)), source=1d0)
    call enzyme_fwddiff(f, x, dx, y, dy)
    call f(x, y)
    slope = dy
    deallocate(dx)
  end function
end module

program main
  use enzyme
  use arguments
  implicit none
  real(8) :: a(4, 2) = 3, da(2, 2) = 0, by = 2, dby = 0, y, dy = 1, x(2) = [1, 3], out(2), first(2), second(2), dx = 0
  real(8), allocatable :: grown(:), dgrown(:)
  class(cell), allocatable :: c, dc
  real(8), pointer :: whole(:), part(:)
  c = cell([1d0, 2d0]); dc = cell([0d0, 0d0])
  allocate(grown(3:4), dgrown(3:4), source=0d0)
  call enzyme_autodiff(all_kinds, a(::2, :), da, by, dby, c, dc, grown, dgrown, 'four', y, dy)
  if (any([da, dby, dc%mass, dgrown] /= [0, 0, 0, 2, 3, 0, 4, 5, 0])) error stop 'all_kinds'

  call sections

  call enzyme_fwddiff(squares, enzyme_width, 2, x, [1d0, 0d0], [1d0, 2d0], out, first, second)
  if (any([out, first, second] /= [1, 9, 2, 0, 2, 12])) error stop 'squares'

  call enzyme_autodiff(stepped, enzyme_max_tape, 100000, 1d0, dx, 1000)
  if (dx /= 1) error stop 'stepped'

  allocate(whole(4), source=2d0)
  part => whole(2:3)
  if (slope(cube, part) /= 12 .or. whole(2) /= 512) error stop 'slope'

  dx = 0
  call enzyme_autodiff(scaled, by, dx)
  if (dx /= 4) error stop 'scaled'
contains
  ! It keeps active data in a variable of its host.
  real(8) function scaled(t)
    real(8), intent(in) :: t
    dby = t*a(1, 1)
    scaled = dby + t + enzyme_ignore_derivatives(t)
  end function
end program
