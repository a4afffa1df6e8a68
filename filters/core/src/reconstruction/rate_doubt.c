// What the doubt about the eigenvalues does to a snapshot. A line was fitted to the whole record, so most of
// a change in its rate is made up by its own shape and by those of the other lines. Only the rest counts: for
// the large lines that draw a trend, that is next to nothing.
#include "model/expansion.h"
#include "reconstruction/reconstruction.h"
#include "support/decompose.h"

#include <math.h>
#include <string.h>

// Enough for a deviation to a few percent.
enum { SAMPLED_DRAWS = 1024 };

// How far some of the draws lie from a mode's logarithm, over the root of their number.
static void fill_shifts(const dmd_model* model, size_t index, dmd_cmatrix shifts) {
  const dmd_mode* mode = &model->dynamics.modes[index];
  const dmd_cmatrix draws = model->posterior.draws;
  for (size_t k = 0; k < shifts.columns; k++) {
    const double complex draw = DMD_AT(draws, k * draws.rows / shifts.columns, index);
    // A real eigenvalue may change its sign.
    DMD_AT(shifts, 0, k) = (mode->paired ? dmd_logarithm_near(draw, mode->logarithm) - mode->logarithm
                                         : creal(draw / dmd_mode_power(mode, 1)) - 1) /
                           sqrt((double)shifts.columns);
  }
}

// NULL for a method that does not tell lines from driven modes.
static const double* driven_shares(const dmd_model* model) {
  const dmd_named_columns* columns = &model->dynamics.columns;
  return columns->values.columns > 0 && strcmp(columns->names[0], "Driven") == 0 ? columns->values.data
                                                                                 : NULL;
}

// The triangular factor of the lines' coefficients at all steps, beside that of their derivatives by the
// rate.
static dmd_matrix factor_of_lines(dmd_scope* scope, const dmd_model* model, const dmd_rate_doubt* doubt) {
  const size_t count = doubt->lines.count;
  const dmd_matrix factor = dmd_zeros(scope, 2 * count, 4 * count);
  const dmd_mark mark = dmd_scratch_mark(scope);
  for (size_t run = 0; run < model->run_count; run++) {
    const size_t end = model->run_starts[run + 1];
    for (size_t first = model->run_starts[run]; first < end; first += DMD_STEP_BLOCK) {
      const dmd_cmatrix all = dmd_czeros(scope, model->expansion.count, dmd_min(DMD_STEP_BLOCK, end - first));
      const dmd_cmatrix rows = dmd_czeros(scope, 2 * count, all.columns);
      dmd_run_freely(model, run, first, all);
      for (size_t j = 0; j < all.columns; j++) {
        const double steps = dmd_model_steps_between(model, model->run_starts[run], first + j);
        for (size_t k = 0; k < count; k++) {
          DMD_AT(rows, k, j) = DMD_AT(all, doubt->lines.modes[k], j) / doubt->sizes[doubt->lines.modes[k]];
          DMD_AT(rows, count + k, j) = steps * DMD_AT(rows, k, j);
        }
      }
      dmd_absorb_rows(scope, factor, dmd_transpose(scope, dmd_interleaved(rows)));
      dmd_scratch_rewind(scope, mark);
    }
  }
  return factor;
}

void dmd_learn_rate_doubt(dmd_scope* scope, dmd_reconstruction* self) {
  const dmd_model* model = self->model;
  const size_t count = model->expansion.count;
  dmd_rate_doubt* doubt = &self->rates;
  doubt->sizes = dmd_arena_allocate(scope, &self->arena, count, sizeof(double));
  doubt->deviations = dmd_arena_allocate(scope, &self->arena, count, sizeof(double));
  doubt->is_line = dmd_arena_allocate(scope, &self->arena, count, sizeof(bool));
  doubt->lines.modes = dmd_arena_allocate(scope, &self->arena, count, sizeof(size_t));
  const double* driven = driven_shares(model);
  doubt->by_misfit =
      driven != NULL && model->fields.misfit != SIZE_MAX && dmd_has_field(self, model->fields.misfit);
  // Under a forcing, the rate shapes the response too.
  const bool has_lines = doubt->by_misfit && !dmd_model_has(model, DMD_PART_CONTROL);
  const dmd_cmatrix shifts = dmd_czeros(scope, count, dmd_min(model->posterior.draws.rows, SAMPLED_DRAWS));
  for (size_t i = 0; i < count; i++) {
    const dmd_cmatrix own = dmd_crows(shifts, doubt->lines.count, 1);
    fill_shifts(model, i, own);
    doubt->deviations[i] = dmd_cnorm(own);
    doubt->sizes[i] =
        dmd_cnorm(dmd_crows(model->expansion.coefficients, i, 1)) / sqrt((double)model->step_count);
    doubt->is_line[i] = has_lines && driven[i] == 0 && self->chosen[i] && isnormal(doubt->sizes[i]);
    doubt->lines.modes[doubt->lines.count] = i;
    doubt->lines.count += doubt->is_line[i];
  }
  const size_t size = 2 * doubt->lines.count;
  if (size == 0) {
    return;
  }
  doubt->lines.covariance =
      dmd_keep(scope, &self->arena, dmd_gram(scope, dmd_rows(dmd_interleaved(shifts), 0, size), 'N'));
  const dmd_matrix factor = factor_of_lines(scope, model, doubt);
  const dmd_matrix inverse =
      dmd_least_squares(scope, dmd_columns(factor, 0, size), dmd_identity(scope, size), 1e-10);
  doubt->inverse_factor = dmd_keep(scope, &self->arena, inverse);
  doubt->derivatives = dmd_keep(scope, &self->arena, dmd_columns(factor, size, size));
}

// Once its phase is lost, a coefficient's error grows no more.
static double saturation(const dmd_rate_doubt* doubt, size_t index, double complex derivative,
                         double complex value) {
  const double most = M_SQRT2 * fmax(cabs(value), doubt->sizes[index]);
  return most > 0 ? most / hypot(most, doubt->deviations[index] * cabs(derivative)) : 0;
}

double dmd_rate_error(const dmd_reconstruction* self, size_t index, double steps, double complex value) {
  return self->rates.deviations[index] * steps * cabs(value) *
         saturation(&self->rates, index, steps * value, value);
}

// Multiplies two rows, which are a rate's growth and frequency, by the derivatives of two fields' weights.
static void carry_to_weights(dmd_matrix rows, double complex derivative) {
  for (size_t c = 0; c < rows.columns; c++) {
    const double complex change = derivative * CMPLX(DMD_AT(rows, 0, c), DMD_AT(rows, 1, c));
    DMD_AT(rows, 0, c) = creal(change);
    DMD_AT(rows, 1, c) = -cimag(change);
  }
}

dmd_mode_covariance dmd_doubt_of_lines(dmd_scope* scope, const dmd_reconstruction* self, double steps,
                                       double* leverage) {
  const dmd_model* model = self->model;
  const dmd_rate_doubt* doubt = &self->rates;
  const size_t* modes = doubt->lines.modes;
  const dmd_cmatrix values = dmd_czeros(scope, doubt->lines.count, 1);
  for (size_t k = 0; k < values.rows; k++) {
    values.data[k] = dmd_model_free_run(model, modes[k], self->run, steps) / doubt->sizes[modes[k]];
  }
  const dmd_matrix in_basis = dmd_product(scope, doubt->inverse_factor, 'T', dmd_interleaved(values), 'N');
  *leverage += pow(dmd_norm(in_basis), 2);
  const dmd_cmatrix derivatives = dmd_ccopy(scope, values);
  dmd_gemm(-1, doubt->derivatives, 'T', in_basis, 'N', steps, dmd_interleaved(derivatives));
  for (size_t k = 0; k < values.rows; k++) {
    const double size = doubt->sizes[modes[k]];
    derivatives.data[k] *=
        size * saturation(doubt, modes[k], size * derivatives.data[k], size * values.data[k]);
  }
  dmd_matrix covariance = doubt->lines.covariance;
  for (size_t side = 0; side < 2; side++) {
    covariance = dmd_transpose(scope, covariance);
    for (size_t k = 0; k < values.rows; k++) {
      carry_to_weights(dmd_rows(covariance, 2 * k, 2), derivatives.data[k]);
    }
  }
  return (dmd_mode_covariance){values.rows, doubt->lines.modes, covariance};
}
