// Flow past a cylinder at Re = 100 by the lattice Boltzmann method (D2Q9, regularised collisions).
// The channel is 20 by 8 diameters and periodic across; each MPI rank holds a strip of its rows.
#ifndef LATTICE_H
#define LATTICE_H

#include <stdbool.h>

typedef struct lattice {
  int diameter; // of the cylinder, in cells
  int columns;
  int all_rows;
  int first_row; // of this rank's strip
  int rows;
  int step;
  double* populations; // direction x (rows + 2 halo rows) x columns
  double* next;
} lattice;

// All but lattice_time and lattice_sample are collective over MPI_COMM_WORLD.
bool lattice_create(lattice* flow, int diameter);
void lattice_destroy(lattice* flow);
void lattice_advance(lattice* flow);

// Time and velocity are in units of the diameter and the inflow speed.
double lattice_time(const lattice* flow);
void lattice_sample(const lattice* flow, float* velocity); // rows x columns x 2

// A missing file leaves the flow at its start. Both return false if the file is of no use.
bool lattice_save(const lattice* flow, const char* path);
bool lattice_restore(lattice* flow, const char* path);

#endif
