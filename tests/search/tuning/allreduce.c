/* For each count given, an all-reduce. Rank 0 prints how many elements each of its reductions combined. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static int rank;

static void add(void *from, void *to, int *count, MPI_Datatype *type) {
    if (rank == 0) printf("%d ", *count);
    for (int i = 0; i < *count; i++) ((int *)to)[i] += ((int *)from)[i];
}

int main(int argc, char **argv) {
    int ranks, wrong = 0;
    MPI_Op sum;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Op_create(add, 1, &sum);
    for (int argument = 1; argument < argc; argument++) {
        int count = atoi(argv[argument]);
        int *values = malloc(count * sizeof(int));
        for (int i = 0; i < count; i++) values[i] = rank + i;
        MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_INT, sum, MPI_COMM_WORLD);
        for (int i = 0; i < count; i++) wrong |= values[i] != ranks * (ranks - 1) / 2 + ranks * i;
        if (rank == 0) printf("\n");
        free(values);
    }
    MPI_Finalize();
    return wrong;
}
