/* What can only be refused at run time. The argument says which misuse to commit; one rank talks to itself. */

#include <enzyme.h>
#include <mpi.h>
#include <stdlib.h>

static void talk(double *x, MPI_Datatype type, MPI_Op op, int source, int tag, int waits, int sends, MPI_Datatype placed) {
  MPI_Request request;
  MPI_Allreduce(MPI_IN_PLACE, x, 1, MPI_DOUBLE, op, MPI_COMM_WORLD);
  MPI_Irecv(x + 1, 1, type, source, tag, MPI_COMM_WORLD, &request);
  if (sends) MPI_Send(x, 1, type, 0, 0, MPI_COMM_WORLD);
  if (waits) MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (placed) MPI_Bcast(MPI_BOTTOM, 1, placed, 0, MPI_COMM_WORLD);
}

static void unpacked(double *x) {
  char bytes[8];
  MPI_Sendrecv(x, 1, MPI_DOUBLE, 0, 0, bytes, 8, MPI_PACKED, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int count, char **words) {
  int misuse = atoi(words[1]);
  double x[2] = {1, 2}, dx[2] = {0, 1};
  MPI_Request request;
  MPI_Init(&count, &words);
  if (misuse == 5) MPI_Isend(x, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &request);
  if (misuse == 7) __enzyme_autodiff(unpacked, x, dx);
  MPI_Aint address;
  MPI_Datatype placed;
  MPI_Get_address(x, &address);
  MPI_Type_create_hindexed(1, &(int){1}, &address, MPI_DOUBLE, &placed), MPI_Type_commit(&placed);
  __enzyme_autodiff(talk, x, dx, enzyme_const, misuse == 1 ? MPI_BYTE : MPI_DOUBLE, enzyme_const,
                    misuse == 2 ? MPI_MAX : MPI_SUM, MPI_ANY_SOURCE, misuse == 3 ? MPI_ANY_TAG : 0, misuse != 4,
                    misuse != 5, enzyme_const, misuse == 6 ? placed : 0);
  MPI_Type_free(&placed);
  MPI_Finalize();
  return dx[0] != 1 || dx[1] != 0;
}
