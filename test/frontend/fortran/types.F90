#include "checks.h"
module types
  implicit none
  type, abstract :: law
    real(8) :: factor = 2
  contains
    procedure(at_of), deferred :: at
  end type
  abstract interface
    real(8) function at_of(self, x)
      import
      class(law), intent(in) :: self
      real(8), intent(in) :: x
    end function
  end interface
  type, extends(law) :: line
  contains
    procedure :: at => line_at
  end type
  type, extends(law) :: table
    real(8), allocatable :: values(:)
    character(:), allocatable :: name
  contains
    procedure :: at => table_at
    final :: count_table
  end type
  type link
    real(8) :: value
    type(link), pointer :: next => null()
  end type
  type state
    real(8), allocatable :: field(:), history(:)
  end type
  type tracer
    real(8), allocatable :: mass(:)
    character(8) :: name = 'salt'
  end type
  type ocean
    type(tracer), allocatable :: tracers(:)
  end type
  type(state) :: now
  integer :: finalised
contains
  real(8) function line_at(self, x)
    class(line), intent(in) :: self
    real(8), intent(in) :: x
    line_at = self%factor*x
  end function

  real(8) function table_at(self, x)
    class(table), intent(in) :: self
    real(8), intent(in) :: x
    table_at = self%factor*sum(self%values*x)*len(self%name)
  end function

  subroutine count_table(self)
    type(table), intent(inout) :: self
    finalised = finalised + 1
  end subroutine

  subroutine classes(x, y)
    real(8), intent(in) :: x(:)
    real(8), intent(out) :: y
    class(law), allocatable :: one, other
    finalised = 0
    allocate(table :: one)
    select type (one)
    type is (table)
      one%values = x(:3); one%name = 'abc'
    end select
    other = one
    one = line(x(4))
    y = one%at(other%at(x(5)))*(1 + finalised)
  end subroutine

  subroutine list(x, y)
    real(8), intent(in) :: x(:)
    real(8), intent(out) :: y
    type(link), pointer :: head, new
    integer :: i
    nullify(head)
    do i = 1, size(x)
      allocate(new)
      new = link(x(i), head); head => new
    end do
    y = 1
    do while (associated(head))
      y = sin(y)*head%value + 1
      new => head%next; deallocate(head); head => new
    end do
  end subroutine

  ! One array is there on entry, and the other is replaced.
  subroutine module_variables(x, y)
    real(8), intent(in) :: x(:)
    real(8), intent(out) :: y
    now%field(:) = x**2
    now%history = [real(8) ::]
    now%history = [now%history, sum(now%field*x), x(1)]
    y = product(now%history)
  end subroutine

  subroutine named_parts(x, y)
    real(8), intent(in) :: x(:)
    real(8), intent(out) :: y
    type(ocean) :: old, new
    allocate(old%tracers(2))
    old%tracers(2)%mass = x
    new = old
    y = sum(new%tracers(2)%mass**2)
  end subroutine

  subroutine closure(x, y)
    real(8), intent(in) :: x(:)
    real(8), intent(out) :: y
    y = series(term, size(x))
  contains
    real(8) function term(i)
      integer, intent(in) :: i
      term = x(i)**i
    end function
  end subroutine

  recursive real(8) function series(term, n) result(total)
    real(8), external :: term
    integer, intent(in) :: n
    total = 0
    if (n > 0) total = term(n) + series(term, n - 1)
  end function
end module

program main
  use checks
  use types
  allocate(now%field(12))
  CHECK(classes)
  CHECK(list)
  CHECK_BOTH(module_variables)
  CHECK(named_parts)
  CHECK(closure)
end program
