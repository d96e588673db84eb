/* Rounds of fast tests that find nothing, every second one in a pause. */
#include <mpi.h>
#include <stddef.h>

enum {
    ROUNDS = 400,
    POLLS = 2000
};

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Request request = MPI_REQUEST_NULL;
    int done = 0;
    MPI_Irecv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < POLLS; i++)
            MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        MPI_Pcontrol(round % 2);
    }
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Finalize();
    return done;
}
