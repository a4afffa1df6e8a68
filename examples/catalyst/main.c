#include "adaptor.h"
#include "lattice.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char usage[] = "usage: wake_solver [-d CELLS_PER_DIAMETER] [-n SNAPSHOTS] [-r RESTART_FILE] "
                            "[CATALYST_SCRIPT]\nCELLS_PER_DIAMETER is from 8 to 256.";

// The script's SolveEvery divides this, so the decomposition's checkpoint is never older than the solver's.
enum { SNAPSHOTS_PER_RESTART = 50 };

static void require(bool condition, const char* problem) {
  if (condition)
    return;
  fprintf(stderr, "%s\n", problem);
  MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int diameter = 32, snapshots = 200;
  const char* restart = NULL;
  for (int option; (option = getopt(argc, argv, "d:n:r:")) != -1;) {
    require(option != '?', usage);
    if (option == 'd')
      diameter = atoi(optarg);
    else if (option == 'n')
      snapshots = atoi(optarg);
    else
      restart = optarg;
  }
  require(diameter >= 8 && diameter <= 256 && snapshots > 0, usage);
  const char* script = argv[optind];

  lattice flow;
  require(lattice_create(&flow, diameter), "Out of memory, or more ranks than rows of cells.");
  require(!restart || lattice_restore(&flow, restart), "The restart file is not of this lattice.");
  adaptor* catalyst = script ? adaptor_create(&flow, script) : NULL;
  require(!script || catalyst, "The Catalyst script cannot be read.");

  const int steps_per_snapshot = 4 * diameter; // 0.4 time units: some 14 snapshots to a shedding period
  for (int snapshot = flow.step / steps_per_snapshot + 1; snapshot <= snapshots; snapshot++) {
    const double start = MPI_Wtime();
    for (int step = 0; step < steps_per_snapshot; step++)
      lattice_advance(&flow);
    const double solved = MPI_Wtime();
    require(!catalyst || adaptor_process(catalyst, &flow, snapshot), "The Catalyst script failed.");
    if (flow.first_row == 0) {
      printf("snapshot %d  time %.1f  solver %.2f ms  Catalyst %.2f ms\n", snapshot, lattice_time(&flow),
             1e3 * (solved - start), 1e3 * (MPI_Wtime() - solved));
      fflush(stdout);
    }
    if (restart && snapshot % SNAPSHOTS_PER_RESTART == 0)
      require(lattice_save(&flow, restart), "The restart file cannot be written.");
  }

  if (catalyst)
    adaptor_destroy(catalyst);
  lattice_destroy(&flow);
  MPI_Finalize();
  return EXIT_SUCCESS;
}
