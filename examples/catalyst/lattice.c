#include "lattice.h"

#include <math.h>
#include <mpi.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { DIRECTIONS = 9 };
static const int along[DIRECTIONS] = {0, 1, 0, -1, 0, 1, -1, -1, 1};
static const int across[DIRECTIONS] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
static const int opposite[DIRECTIONS] = {0, 3, 4, 1, 2, 7, 8, 5, 6};
static const double weight[DIRECTIONS] = {4. / 9,  1. / 9,  1. / 9,  1. / 9, 1. / 9,
                                          1. / 36, 1. / 36, 1. / 36, 1. / 36};
static const double inflow = 0.1; // cells per step
static const double reynolds = 100;

// Rows -1 and `rows` are the halo.
static ptrdiff_t at(const lattice* flow, int direction, int row, int column) {
  return ((ptrdiff_t)direction * (flow->rows + 2) + row + 1) * flow->columns + column;
}

// The population with this density, momentum j and momentum flux (xx, xy, yy) above the pressure.
static inline double population(int i, double density, double jx, double jy, double xx, double xy,
                                double yy) {
  const double flux = along[i] * along[i] * xx + 2 * along[i] * across[i] * xy + across[i] * across[i] * yy;
  return weight[i] * (density + 3 * (along[i] * jx + across[i] * jy) + 4.5 * flux - 1.5 * (xx + yy));
}

static double equilibrium(int i, double u, double v) {
  return population(i, 1, u, v, u * u, u * v, v * v);
}

// A cell's centre, in diameters from the cylinder's.
static double x_of(const lattice* flow, int column) {
  return (column + 0.5) / flow->diameter - 5;
}
static double y_of(const lattice* flow, int row) {
  return (flow->first_row + row + 0.5) / flow->diameter - 4;
}

typedef struct span {
  int first, end;
} span;

// The columns of a row whose centres lie in the cylinder.
static span solid_cells(const lattice* flow, int row) {
  const double y = y_of(flow, row);
  const int half = (int)lround(flow->diameter * sqrt(fmax(0.25 - y * y, 0)));
  return (span){5 * flow->diameter - half, 5 * flow->diameter + half};
}

bool lattice_create(lattice* flow, int diameter) {
  int rank, size;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  *flow = (lattice){.diameter = diameter, .columns = 20 * diameter, .all_rows = 8 * diameter};
  flow->first_row = flow->all_rows * rank / size;
  flow->rows = flow->all_rows * (rank + 1) / size - flow->first_row;
  const size_t count = at(flow, DIRECTIONS, -1, 0);
  flow->populations = calloc(count, sizeof(double));
  flow->next = calloc(count, sizeof(double));
  if (!flow->populations || !flow->next || size > flow->all_rows)
    return false;

  for (int row = 0; row < flow->rows; row++)
    for (int column = 0; column < flow->columns; column++) {
      // A sideways puff behind the cylinder starts the shedding at once.
      const double x = x_of(flow, column) - 1.5, y = y_of(flow, row);
      const double puff = 0.5 * inflow * exp(-x * x - y * y);
      for (int i = 0; i < DIRECTIONS; i++)
        flow->populations[at(flow, i, row, column)] = equilibrium(i, inflow, puff);
    }
  return true;
}

void lattice_destroy(lattice* flow) {
  free(flow->populations);
  free(flow->next);
}

static void exchange_halo(lattice* flow) {
  int rank, size;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  for (int i = 0; i < DIRECTIONS; i++) {
    if (!across[i])
      continue;
    const int leaving = across[i] > 0 ? flow->rows - 1 : 0, arriving = across[i] > 0 ? -1 : flow->rows;
    MPI_Sendrecv(flow->populations + at(flow, i, leaving, 0), flow->columns, MPI_DOUBLE,
                 (rank + size + across[i]) % size, i, flow->populations + at(flow, i, arriving, 0),
                 flow->columns, MPI_DOUBLE, (rank + size - across[i]) % size, i, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
  }
}

static void stream_and_collide(lattice* flow, int row) {
  const double viscosity = inflow * flow->diameter / reynolds;
  const double kept = 1 - 1 / (3 * viscosity + 0.5); // share of the flux that a collision does not relax
  const double* from[DIRECTIONS];
  double* to[DIRECTIONS];
  for (int i = 0; i < DIRECTIONS; i++) {
    from[i] = flow->populations + at(flow, i, row - across[i], -along[i]);
    to[i] = flow->next + at(flow, i, row, 0);
  }

  const int last = flow->columns - 1;
#pragma omp simd
  for (int c = 1; c < last; c++) {
    const double rising = from[5][c] + from[7][c], falling = from[6][c] + from[8][c];
    const double level = from[1][c] + from[3][c], upright = from[2][c] + from[4][c];
    const double density = from[0][c] + level + upright + rising + falling;
    const double jx = from[1][c] - from[3][c] + from[5][c] - from[7][c] + from[8][c] - from[6][c];
    const double jy = from[2][c] - from[4][c] + from[5][c] - from[7][c] + from[6][c] - from[8][c];
    const double relaxed = (1 - kept) / density;
    const double xx = kept * (level + rising + falling - density / 3) + relaxed * jx * jx;
    const double yy = kept * (upright + rising + falling - density / 3) + relaxed * jy * jy;
    const double xy = kept * (rising - falling) + relaxed * jx * jy;
#pragma GCC unroll 9
    for (int i = 0; i < DIRECTIONS; i++)
      to[i][c] = population(i, density, jx, jy, xx, xy, yy);
  }

  // The free stream at both ends, which lets sound waves out; the cylinder sends back what reaches it.
  for (int i = 0; i < DIRECTIONS; i++)
    to[i][0] = to[i][last] = equilibrium(i, inflow, 0);
  const span solid = solid_cells(flow, row);
  for (int i = 0; i < DIRECTIONS; i++)
    for (int c = solid.first; c < solid.end; c++)
      to[i][c] = from[opposite[i]][c];
}

void lattice_advance(lattice* flow) {
  exchange_halo(flow);
  for (int row = 0; row < flow->rows; row++)
    stream_and_collide(flow, row);
  double* previous = flow->populations;
  flow->populations = flow->next;
  flow->next = previous;
  flow->step++;
}

double lattice_time(const lattice* flow) {
  return flow->step * inflow / flow->diameter;
}

void lattice_sample(const lattice* flow, float* velocity) {
  for (int row = 0; row < flow->rows; row++, velocity += 2 * flow->columns) {
    const double* f[DIRECTIONS];
    for (int i = 0; i < DIRECTIONS; i++)
      f[i] = flow->populations + at(flow, i, row, 0);
    const int columns = flow->columns;
#pragma omp simd
    for (int c = 0; c < columns; c++) {
      const double right = f[1][c] + f[5][c] + f[8][c], left = f[3][c] + f[6][c] + f[7][c];
      const double up = f[2][c] + f[5][c] + f[6][c], down = f[4][c] + f[7][c] + f[8][c];
      const double scale = 1 / (inflow * (f[0][c] + f[2][c] + f[4][c] + right + left));
      velocity[2 * c] = (float)(scale * (right - left));
      velocity[2 * c + 1] = (float)(scale * (up - down));
    }
    const span solid = solid_cells(flow, row);
    memset(velocity + 2 * solid.first, 0, 2 * sizeof(float) * (solid.end - solid.first));
  }
}

// A restart file is the step, as a double, then direction x all rows x columns.
static MPI_Offset file_offset(const lattice* flow, int direction, int row) {
  return (MPI_Offset)sizeof(double) * (1 + ((MPI_Offset)direction * flow->all_rows + row) * flow->columns);
}

bool lattice_save(const lattice* flow, const char* path) {
  char unfinished[FILENAME_MAX];
  snprintf(unfinished, sizeof unfinished, "%s.new", path);
  MPI_File file;
  if (MPI_File_open(MPI_COMM_WORLD, unfinished, MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file))
    return false;
  const double step = flow->step;
  int failed = MPI_File_write_at(file, 0, &step, flow->first_row == 0, MPI_DOUBLE, MPI_STATUS_IGNORE);
  for (int i = 0; i < DIRECTIONS; i++)
    failed |=
        MPI_File_write_at(file, file_offset(flow, i, flow->first_row), flow->populations + at(flow, i, 0, 0),
                          flow->rows * flow->columns, MPI_DOUBLE, MPI_STATUS_IGNORE);
  failed |= MPI_File_close(&file);
  MPI_Allreduce(MPI_IN_PLACE, &failed, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
  return !failed && (flow->first_row > 0 || rename(unfinished, path) == 0);
}

bool lattice_restore(lattice* flow, const char* path) {
  MPI_File file;
  if (MPI_File_open(MPI_COMM_WORLD, path, MPI_MODE_RDONLY, MPI_INFO_NULL, &file))
    return access(path, F_OK) != 0;
  MPI_Offset size = 0;
  double step = 0;
  int failed = MPI_File_get_size(file, &size) || size != file_offset(flow, DIRECTIONS, 0) ||
               MPI_File_read_at(file, 0, &step, 1, MPI_DOUBLE, MPI_STATUS_IGNORE);
  for (int i = 0; i < DIRECTIONS && !failed; i++)
    failed =
        MPI_File_read_at(file, file_offset(flow, i, flow->first_row), flow->populations + at(flow, i, 0, 0),
                         flow->rows * flow->columns, MPI_DOUBLE, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
  flow->step = (int)step;
  return !failed;
}
