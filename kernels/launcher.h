// What mpirun or Slurm's srun has told this process through its environment.
#pragma once

#include <stdlib.h>

typedef struct {
    int size;       // 0 without a launcher
    int local_rank; // among the ranks on this machine
} Launched;

// Open MPI and MPICH come first, since their mpirun may itself run in a Slurm job. Slurm gives a
// step's size only to what srun starts, and not to a batch script's own commands.
static inline Launched launched_as(void)
{
    static const char *const NAMES[][2] = {
        {"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"},
        {"PMI_SIZE", "MPI_LOCALRANKID"},
        {"SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"},
    };
    Launched launched = {0, 0};
    for (size_t i = 0; !launched.size && i < sizeof NAMES / sizeof *NAMES; i++) {
        const char *size = getenv(NAMES[i][0]), *local_rank = getenv(NAMES[i][1]);
        if (size && local_rank) {
            launched.size = (int)strtol(size, NULL, 10);
            launched.local_rank = (int)strtol(local_rank, NULL, 10);
        }
    }
    return launched;
}
