// Some of the modes. Those that noise drives are broad in frequency, and nearly parallel ones are large and
// cancel, so their plain sum can be many times the signal. Each coefficient is split into its free run,
// which has one frequency and is taken or left whole, and the rest, which is filtered.
#include "model/expansion.h"
#include "model/resample.h"
#include "reconstruction/reconstruction.h"
#include "support/fourier.h"

#include <math.h>

// The inner product of two sums of modes, about their means over time.
static double overlap(dmd_scope* scope, dmd_matrix in_space, dmd_cmatrix first, dmd_cmatrix second) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_matrix a = dmd_interleaved(first);
  const dmd_matrix b = dmd_interleaved(second);
  const dmd_matrix in_time = dmd_product(scope, dmd_centered(scope, a), 'N', dmd_centered(scope, b), 'T');
  double sum = 0;
  for (size_t k = 0; k < in_time.rows * in_time.columns; k++) {
    sum += in_space.data[k] * in_time.data[k];
  }
  dmd_scratch_rewind(scope, mark);
  return sum;
}

static dmd_cmatrix chosen_rows(dmd_scope* scope, const dmd_reconstruction* self, dmd_cmatrix coefficients) {
  const dmd_cmatrix rows = dmd_ccopy(scope, coefficients);
  for (size_t i = 0; i < rows.rows; i++) {
    dmd_scale(dmd_interleaved(dmd_crows(rows, i, 1)), self->chosen[i]);
  }
  return rows;
}

// One mode's coefficient on an even grid, filtered. It goes on by its eigenvalue past both ends, fading, so
// that the filter meets no edge.
static void filter_row(dmd_scope* scope, size_t length, dmd_mode mode, double spacing, const double band[2],
                       dmd_cmatrix row) {
  const size_t padding = length - row.columns;
  double complex* values = DMD_NEW(scope, double complex, length);
  dmd_cassign(dmd_cmatrix_view(values, 1, row.columns), row);
  mode.logarithm = CMPLX(-fabs(creal(mode.logarithm)), cimag(mode.logarithm));
  for (size_t j = 1; j <= padding; j++) {
    const double complex power =
        dmd_mode_power(&mode, spacing * (double)j) * pow(cos(M_PI / 2 * (double)j / (double)padding), 2);
    values[row.columns - 1 + j] += values[row.columns - 1] * power;
    values[length - j] += values[0] * conj(power);
  }
  // The inverse transform is the conjugate of the conjugate's.
  dmd_fourier_transform(scope, values, length);
  for (size_t k = 0; k < length; k++) {
    const double frequency = (double)dmd_min(k, length - k) / ((double)length * spacing);
    values[k] = frequency >= band[0] && frequency <= band[1] ? conj(values[k]) / (double)length : 0;
  }
  dmd_fourier_transform(scope, values, length);
  for (size_t j = 0; j < row.columns; j++) {
    DMD_AT(row, 0, j) = mode.paired ? conj(values[j]) : creal(values[j]);
  }
}

static void pass_band(dmd_scope* scope, const dmd_reconstruction* self, const double band[2],
                      dmd_cmatrix coefficients) {
  const dmd_model* model = self->model;
  const double spacing = dmd_grid_spacing(model);
  const double per_step[2] = {band[0] * model->time_step, band[1] * model->time_step};
  const dmd_instants steps = dmd_run_instants(scope, model, self->run);
  const dmd_instants grid = dmd_even_instants(scope, steps, spacing);
  const size_t length = dmd_fast_fourier_length(2 * grid.count);
  const dmd_mark mark = dmd_scratch_mark(scope);
  for (size_t i = 0; i < coefficients.rows; i++) {
    dmd_progress(scope, (double)i / (double)coefficients.rows);
    const dmd_matrix row = dmd_interleaved(dmd_crows(coefficients, i, 1));
    const dmd_matrix even = dmd_resample(scope, row, steps, grid);
    filter_row(scope, length, model->dynamics.modes[i], spacing, per_step,
               dmd_cmatrix_view((double complex*)even.data, 1, grid.count));
    dmd_assign(row, dmd_resample(scope, even, grid, steps));
    dmd_scratch_rewind(scope, mark);
  }
}

// Zero for a mode that noise mostly drives: its free run is no line, and cancels against those of others.
static dmd_cmatrix lasting_free_runs(dmd_scope* scope, const dmd_reconstruction* self) {
  const dmd_cmatrix free_run = dmd_czeros(scope, self->steps.rows, self->steps.columns);
  dmd_run_freely(self->model, self->run, self->model->run_starts[self->run], free_run);
  const dmd_cmatrix rest = dmd_ccopy(scope, self->steps);
  dmd_add(dmd_interleaved(rest), -1, dmd_interleaved(free_run));
  for (size_t i = 0; i < rest.rows; i++) {
    const dmd_cmatrix row = dmd_crows(free_run, i, 1);
    dmd_scale(dmd_interleaved(row), dmd_cnorm(row) > dmd_cnorm(dmd_crows(rest, i, 1)));
  }
  return free_run;
}

double dmd_filter_chosen_modes(dmd_scope* scope, dmd_reconstruction* self, const double* band) {
  const dmd_model* model = self->model;
  const dmd_cmatrix whole = self->steps;
  const dmd_matrix modes = dmd_mode_columns(scope, model);
  // In multiples of the coefficients' size, so that squares stay in range.
  dmd_scale(modes, 1 / dmd_cnorm(whole));
  const dmd_matrix in_space = dmd_gram(scope, modes, 'T');
  const double signal = overlap(scope, in_space, whole, whole);
  const dmd_cmatrix plain = chosen_rows(scope, self, whole);
  const double plain_share = overlap(scope, in_space, plain, plain) / signal;
  const double shown_share = overlap(scope, in_space, plain, whole) / signal;

  const dmd_cmatrix free_run = lasting_free_runs(scope, self);
  dmd_cmatrix rest = dmd_ccopy(scope, whole);
  dmd_add(dmd_interleaved(rest), -1, dmd_interleaved(free_run));
  const dmd_cmatrix result = chosen_rows(scope, self, free_run);
  // Modes that are not quite orthogonal over the record exceed it a little without cancelling.
  const double tolerated = 1.1;
  const double most_cancelled = 0.25;
  if (band != NULL) {
    if (overlap(scope, in_space, result, result) > tolerated * signal) {
      dmd_cassign(rest, whole);
      dmd_scale(dmd_interleaved(result), 0);
    }
    pass_band(scope, self, band, rest);
    self->band_passed = true;
  } else if (plain_share > tolerated || plain_share - shown_share > most_cancelled) {
    dmd_warn(scope,
             "The chosen modes cancel against others: alone they would have %.0f%% of the variance of all "
             "together. What noise adds to their free run is cut to the part that shows in the signal. "
             "Choose their partners too, or use FrequencyBand in place of Modes.",
             100 * plain_share);
    rest = chosen_rows(scope, self, rest);
    const double shown = overlap(scope, in_space, rest, whole) / overlap(scope, in_space, rest, rest);
    dmd_scale(dmd_interleaved(rest), fmin(fmax(shown, 0), 1));
  } else {
    return plain_share;
  }
  dmd_add(dmd_interleaved(result), 1, dmd_interleaved(rest));
  self->steps.data =
      dmd_arena_copy(scope, &self->arena, result.data, result.rows * result.columns, sizeof(double complex));
  return overlap(scope, in_space, result, result) / signal;
}
