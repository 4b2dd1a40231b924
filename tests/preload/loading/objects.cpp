// C++: MPI starts before main and ends after it, and an error handler throws.
#define OMPI_SKIP_MPICXX
#define MPICH_SKIP_MPICXX
#include <mpi.h>

#include <complex>
#include <cstdio>
#include <vector>

namespace
{

struct Environment {
    int rank = 0;

    Environment()
    {
        MPI_Init(nullptr, nullptr);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    }

    ~Environment()
    {
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Finalize();
    }
} environment;

void throw_error(MPI_Comm *, int *error, ...)
{
    throw *error;
}

bool truncation_is_thrown()
{
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(throw_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Errhandler_free(&handler);
    const int peer = 1 - environment.rank;
    int error_class = MPI_SUCCESS;
    try {
        char bytes[2] = {};
        MPI_Send(bytes, 2, MPI_CHAR, peer, 0, MPI_COMM_WORLD);
        MPI_Recv(bytes, 1, MPI_CHAR, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } catch (int error) {
        MPI_Error_class(error, &error_class);
    }
    return error_class == MPI_ERR_TRUNCATE;
}

} // namespace

int main()
{
    using Number = std::complex<double>;
    const int count = 10000, peer = 1 - environment.rank;
    const bool is_thrown = truncation_is_thrown();
    std::vector<Number> numbers(count, Number(environment.rank, 1));
    MPI_Sendrecv_replace(numbers.data(), count, MPI_CXX_DOUBLE_COMPLEX, peer, 0, peer, 0,
                         MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    Number product;
    MPI_Allreduce(&numbers.back(), &product, 1, MPI_CXX_DOUBLE_COMPLEX, MPI_PROD, MPI_COMM_WORLD);
    if (!is_thrown || numbers.back() != Number(peer, 1) || product != Number(-1, 1))
        return 1;
    std::puts("passed");
}
