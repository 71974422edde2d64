! Maps of two surfaces side by side, as SVG.
module plot
  implicit none
  private
  public :: draw

  character(7), parameter :: shades(-4:4) = ['#2166ac', '#4393c3', '#92c5de', '#d1e5f0', '#f7f7f7', &
                                             '#fddbc7', '#f4a582', '#d6604d', '#b2182b']
contains

  subroutine draw(path, truth, recovered, gauge_spacing)
    character(*), intent(in) :: path
    real(8), intent(in) :: truth(:, :), recovered(:, :)
    integer, intent(in) :: gauge_spacing
    integer :: file, n, i, j
    n = size(truth, 1)
    open (newunit=file, file=path, status='replace')
    write (file, '(a, i0, 1x, i0, a)') '<svg xmlns="http://www.w3.org/2000/svg" width="640" viewBox="0 -5 ', 2*n + 4, &
      n + 5, '" font-family="sans-serif" font-size="2.4"><rect y="-5" width="100%" height="100%" fill="white"/>'
    call map(0, 'The true surface at the start, and the gauges', truth)
    call map(n + 4, 'Recovered from their readings', recovered)
    write (file, '(a, i0, a, i0, a)') (('<circle cx="', i, '.5" cy="', n - 1 - j, '.5" r=".4"/>', &
                                        i = 0, n - 1, gauge_spacing), j = 0, n - 1, gauge_spacing)
    write (file, '(a)') '</svg>'
    close (file)
  contains
    ! One path for each shade, with a stroke for each cell.
    subroutine map(left, title, surface)
      integer, intent(in) :: left
      character(*), intent(in) :: title
      real(8), intent(in) :: surface(:, :)
      integer :: levels(n, n), level
      levels = max(-4, min(4, nint(4*surface/maxval(abs(truth)))))
      write (file, '(a, i0, 3a)') '<g transform="translate(', left, ')" shape-rendering="crispEdges"><text y="-1.5">', &
        title, '</text>'
      write (file, '(2(a, i0), 3a)') '<rect width="', n, '" height="', n, '" fill="', shades(0), '"/>'
      do level = -4, 4
        if (level == 0 .or. all(levels /= level)) cycle
        write (file, '(3a)', advance='no') '<path stroke="', shades(level), '" d="'
        do j = 1, n
          do i = 1, n
            if (levels(i, j) == level) write (file, '(a, i0, 1x, i0, a)', advance='no') 'M', i - 1, n - j, '.5h1'
          end do
        end do
        write (file, '(a)') '"/>'
      end do
      write (file, '(a)') '</g>'
    end subroutine
  end subroutine
end module
