! For two ranks, in the Fortran binding that MPIF_H, USE_MPI or USE_MPI_F08 names.
#ifdef USE_MPI_F08
#define HANDLE(kind) type(kind)
#define STATUS(name) type(MPI_Status) :: name
#define STATUSES(name, count) type(MPI_Status) :: name(count)
#define FIELD(name, field) name%field
#define FIELD_AT(name, index, field) name(index)%field
#else
#define HANDLE(kind) integer
#define STATUS(name) integer :: name(MPI_STATUS_SIZE)
#define STATUSES(name, count) integer :: name(MPI_STATUS_SIZE, count)
#define FIELD(name, field) name(field)
#define FIELD_AT(name, index, field) name(field, index)
#endif

module cases
#if defined(USE_MPI_F08)
    use mpi_f08
#elif defined(USE_MPI)
    use mpi
#endif
    use, intrinsic :: iso_c_binding
    implicit none
#ifdef MPIF_H
    include 'mpif.h'
#endif
    integer, parameter :: large = 30000, tag = 5
    integer :: me, peer, error

contains

    subroutine check(holds, what)
        logical, intent(in) :: holds
        character(*), intent(in) :: what
        if (.not. holds) error stop what
    end subroutine

    subroutine nonblocking_messages()
        integer, asynchronous :: sent(large), received(large)
        integer :: which, count
        HANDLE(MPI_Request) :: requests(2)
        STATUS(status)
        sent = me
        call MPI_Isend(sent, large, MPI_INTEGER, peer, tag, MPI_COMM_WORLD, requests(1), error)
        call MPI_Irecv(received, large, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &
                       requests(2), error)
        call MPI_Wait(requests(1), MPI_STATUS_IGNORE, error)
        call MPI_Waitany(2, requests, which, status, error)
        call MPI_Get_count(status, MPI_INTEGER, count, error)
        call check(count == large .and. all(received == peer), 'a nonblocking receive')
        call check(FIELD(status, MPI_SOURCE) == peer .and. FIELD(status, MPI_TAG) == tag, 'a status')
        call check(requests(1) == MPI_REQUEST_NULL .and. requests(2) == MPI_REQUEST_NULL, 'handles')
    end subroutine

    subroutine persistent_requests()
        integer, asynchronous :: sent(large), received(large)
        integer :: round
        HANDLE(MPI_Request) :: requests(2)
        STATUSES(statuses, 2)
        call MPI_Send_init(sent, large, MPI_INTEGER, peer, tag, MPI_COMM_WORLD, requests(1), error)
        call MPI_Recv_init(received, large, MPI_INTEGER, peer, tag, MPI_COMM_WORLD, requests(2), &
                           error)
        do round = 1, 3
            sent = round + me
            call MPI_Startall(2, requests, error)
            call MPI_Waitall(2, requests, statuses, error)
            call check(all(received == round + peer), 'a persistent receive')
            call check(FIELD_AT(statuses, 2, MPI_SOURCE) == peer, 'a persistent status')
        end do
        call MPI_Request_free(requests(1), error)
        call MPI_Request_free(requests(2), error)
        call check(requests(2) == MPI_REQUEST_NULL, 'a freed request')
    end subroutine

    subroutine matched_probe()
        integer, asynchronous :: sent(2), received(2)
        HANDLE(MPI_Request) :: request
        HANDLE(MPI_Message) :: message
        STATUS(status)
        sent = me
        call MPI_Isend(sent, 2, MPI_INTEGER, peer, tag, MPI_COMM_WORLD, request, error)
        call MPI_Mprobe(peer, MPI_ANY_TAG, MPI_COMM_WORLD, message, status, error)
        call check(FIELD(status, MPI_TAG) == tag, 'a probed status')
        call MPI_Mrecv(received, 2, MPI_INTEGER, message, status, error)
        call check(all(received == peer) .and. message == MPI_MESSAGE_NULL, 'a matched receive')
        call MPI_Wait(request, MPI_STATUS_IGNORE, error)
    end subroutine

    subroutine reductions_in_place()
        double precision, asynchronous :: sums(large)
        logical :: flags(2)
        HANDLE(MPI_Comm) :: copy
        HANDLE(MPI_Request) :: request
        call MPI_Comm_dup(MPI_COMM_WORLD, copy, error)
        sums = 1 + me
        flags = [me == 0, .true.]
        call MPI_Iallreduce(MPI_IN_PLACE, sums, large, MPI_DOUBLE_PRECISION, MPI_SUM, copy, &
                            request, error)
        call MPI_Allreduce(MPI_IN_PLACE, flags, 2, MPI_LOGICAL, MPI_LAND, copy, error)
        call MPI_Wait(request, MPI_STATUS_IGNORE, error)
        call check(all(nint(sums) == 3) .and. flags(2) .and. .not. flags(1), 'reductions in place')
        call MPI_Comm_free(copy, error)
    end subroutine

    ! Open MPI's bindings keep the arrays of these in the request.
    subroutine varying_blocks()
        integer, asynchronous :: sent(2), received(2), counts(2), starts(2), byte_starts(2)
        HANDLE(MPI_Datatype), asynchronous :: types(2)
        HANDLE(MPI_Request) :: request
        sent = [10 * me, 10 * me + 1]
        counts = 1
        starts = [0, 1]
        byte_starts = starts * storage_size(sent) / 8
        types = MPI_INTEGER
        call MPI_Ialltoallv(sent, counts, starts, MPI_INTEGER, received, counts, starts, &
                            MPI_INTEGER, MPI_COMM_WORLD, request, error)
        call MPI_Wait(request, MPI_STATUS_IGNORE, error)
        call check(all(received == [me, 10 + me]) .and. request == MPI_REQUEST_NULL, 'a v call')
        received = -1
        call MPI_Ialltoallw(sent, counts, byte_starts, types, received, counts, byte_starts, &
                            types, MPI_COMM_WORLD, request, error)
        call MPI_Wait(request, MPI_STATUS_IGNORE, error)
        call check(all(received == [me, 10 + me]), 'a w call')
    end subroutine

    ! Does not commute.
    subroutine append_digit(left, right, count, datatype)
        integer :: count
        HANDLE(MPI_Datatype) :: datatype
#ifdef USE_MPI_F08
        type(c_ptr), value :: left, right
        integer, pointer :: first(:), second(:)
        call c_f_pointer(left, first, [count])
        call c_f_pointer(right, second, [count])
        second = 10 * first + second
#else
        integer :: left(count), right(count)
        right = 10 * left + right
#endif
        call check(datatype == MPI_INTEGER, 'the type that an operation gets')
    end subroutine

    subroutine user_operation()
        integer :: digits(3), numbers(3)
        HANDLE(MPI_Op) :: op
        digits = 1 + me
        call MPI_Op_create(append_digit, .false., op, error)
        call MPI_Allreduce(digits, numbers, 3, MPI_INTEGER, op, MPI_COMM_WORLD, error)
        call check(all(numbers == 12), 'a user operation')
        call MPI_Op_free(op, error)
    end subroutine

    ! Each host's bindings read attributes past its C functions.
    subroutine allocated_window()
        integer(MPI_ADDRESS_KIND), parameter :: bytes = 8, second = 1
        integer(MPI_ADDRESS_KIND) :: value, address
        integer, pointer, asynchronous :: own(:)
        integer, asynchronous :: fetched
        logical :: is_found
        type(c_ptr) :: base
        HANDLE(MPI_Win) :: window
        HANDLE(MPI_Request) :: request
#ifdef USE_MPI_F08
        call MPI_Win_allocate(bytes, 4, MPI_INFO_NULL, MPI_COMM_WORLD, base, window, error)
        address = transfer(base, address)
#else
        call MPI_Win_allocate(bytes, 4, MPI_INFO_NULL, MPI_COMM_WORLD, address, window, error)
        base = transfer(address, base)
#endif
        call c_f_pointer(base, own, [2])
        call MPI_Win_get_attr(window, MPI_WIN_BASE, value, is_found, error)
        call check(is_found .and. value == address, 'the base of a window')
        call MPI_Win_get_attr(window, MPI_WIN_SIZE, value, is_found, error)
        call check(is_found .and. value == bytes, 'the size of a window')
        own = 10 + me
        call MPI_Barrier(MPI_COMM_WORLD, error)
        call MPI_Win_lock_all(0, window, error)
        call MPI_Rget(fetched, 1, MPI_INTEGER, peer, second, 1, MPI_INTEGER, window, request, error)
        call MPI_Wait(request, MPI_STATUS_IGNORE, error)
        call check(fetched == 10 + peer, 'a get')
        call MPI_Win_unlock_all(window, error)
        call MPI_Win_free(window, error)
    end subroutine
end module

program bindings
    use cases
    implicit none
    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, me, error)
    peer = 1 - me
    call nonblocking_messages()
    call persistent_requests()
    call matched_probe()
    call reductions_in_place()
    call varying_blocks()
    call user_operation()
    call allocated_window()
    call MPI_Finalize(error)
    print '(a)', 'passed'
end program
