! Coarrays: heat spreads over a plate whose columns are shared out among the images.
! Each step puts the edge columns into the neighbours' halos. The answer is the sum of the squares.
program heat
    implicit none
    integer, parameter :: rows = 128, all_columns = 64, steps = 100000
    double precision, allocatable :: plate(:, :)[:], next(:, :)
    double precision :: squares
    integer :: me, columns, step

    me = this_image()
    columns = (all_columns + me - 1) / num_images()
    allocate (plate(0:rows + 1, 0:all_columns / num_images() + 2)[*], next(rows, columns))
    plate = 0
    plate(0, :) = 1
    sync all

    do step = 1, steps
        if (me > 1) plate(:, (all_columns + me - 2) / num_images() + 1)[me - 1] = plate(:, 1)
        if (me < num_images()) plate(:, 0)[me + 1] = plate(:, columns)
        sync all
        next = 0.96d0 * plate(1:rows, 1:columns) &
            + 0.01d0 * (plate(0:rows - 1, 1:columns) + plate(2:rows + 1, 1:columns) &
                        + plate(1:rows, 0:columns - 1) + plate(1:rows, 2:columns + 1))
        plate(1:rows, 1:columns) = next
        sync all
    end do

    squares = sum(next**2)
    call co_sum(squares)
    if (me == 1) print '(a, f20.10)', 'answer ', squares
end program heat
