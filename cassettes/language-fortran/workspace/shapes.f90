module shapes
  implicit none
contains
  !> The area of a tile.
  integer function measure(side)
    integer, intent(in) :: side
    measure = side * side
  end function measure
  subroutine show()
    print *, measure(2)
  end subroutine show
end module shapes
