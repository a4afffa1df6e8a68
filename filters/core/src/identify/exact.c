#include "identify/exact.h"

#include "identify/significance.h"

#include <float.h>
#include <math.h>

enum { STEPS = 5 }; // of refinement, in which an exact fit gains several digits

static bool reaches_floor(dmd_scope* scope, const dmd_target* target, dmd_projection* fit) {
  for (double before = INFINITY; fit->cost < before / 10;) {
    before = fit->cost;
    *fit = dmd_refine(scope, target, fit->exponents, STEPS);
  }
  return sqrt(fit->cost) < target->floor;
}

static bool adopt_if_exact(dmd_scope* scope, const dmd_target* target, dmd_exponents simpler,
                           dmd_projection* fit) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  dmd_projection trial = dmd_project(scope, target, simpler);
  if (sqrt(trial.cost) < sqrt(target->floor) && reaches_floor(scope, target, &trial)) {
    *fit = trial;
    return true;
  }
  dmd_scratch_rewind(scope, mark);
  return false;
}

static size_t weakest_of(const dmd_projection* fit) {
  size_t weakest = 0;
  for (size_t i = 1; i < fit->exponents.count; i++) {
    weakest = fit->gains[i] < fit->gains[weakest] ? i : weakest;
  }
  return weakest;
}

static dmd_exponents without_weakest(dmd_scope* scope, const dmd_projection* fit) {
  dmd_exponents fewer = dmd_copy_exponents(scope, fit->exponents, 0);
  fewer.at[weakest_of(fit)] = fewer.at[fewer.count - 1];
  fewer.count--;
  return fewer;
}

// Enough exponentials pass through any noise, and then the weakest is as weak as what they leave.
static bool could_have_failed(const dmd_record* record, const dmd_projection* fit) {
  const double channels = (double)record->values.columns;
  const dmd_squares weakest = {fit->gains[weakest_of(fit)], 2 * channels * (double)record->clock.run_count};
  const dmd_squares rest = {fit->cost, channels * dmd_freedom_after(record, fit->exponents)};
  return dmd_surprise(weakest, rest) > dmd_least_surprise((double)dmd_state_count(fit->exponents));
}

// The floor is the errors' usual norm, and no bound.
static double exact_norm(const dmd_record* record) {
  return 10 * record->floor;
}

bool dmd_could_be_exact(const dmd_record* record, size_t states) {
  const dmd_matrix values = record->unseen == 0 && record->whole.columns > 0 ? record->whole : record->values;
  return states * record->clock.run_count >= values.columns ||
         dmd_norm(dmd_columns(values, values.columns - 1, 1)) < exact_norm(record);
}

bool dmd_fit_exactly(dmd_scope* scope, const dmd_record* record, dmd_exponents seeds, dmd_lines* lines) {
  const bool is_map = record->unseen > 0 && dmd_state_count(seeds) <= record->values.columns;
  if (seeds.count == 0 || !dmd_could_be_exact(record, dmd_state_count(seeds)) ||
      dmd_freedom_after(record, seeds) < (is_map ? -1e-9 : 1)) {
    return false;
  }
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_target target = {&record->clock, .values = record->values, .floor = exact_norm(record)};
  dmd_projection fit = dmd_project(scope, &target, seeds);
  // On a grid, seeds from exact data have half its digits at worst.
  const double farthest = sqrt(record->clock.on_grid ? target.floor : sqrt(target.floor));
  // With a mode for each direction, a negligible misfit is in the modes' own shapes, as from rounded stamps.
  const bool is_one_each = is_map && dmd_state_count(seeds) == record->values.columns;
  const double allowed = fmax(target.floor, is_one_each * record->negligible);
  if (sqrt(fit.cost) < fmax(farthest, 10 * allowed)) {
    reaches_floor(scope, &target, &fit);
  }
  if (!(sqrt(fit.cost) < allowed)) {
    dmd_scratch_rewind(scope, mark);
    return false;
  }
  while (fit.exponents.count > 1 && adopt_if_exact(scope, &target, without_weakest(scope, &fit), &fit)) {
  }
  if (!is_map && !could_have_failed(record, &fit)) {
    dmd_scratch_rewind(scope, mark);
    return false;
  }
  for (size_t i = 0; i < fit.exponents.count; i++) {
    if (fit.exponents.at[i].paired && cimag(fit.exponents.at[i].rate) * record->clock.span < 1) {
      const dmd_exponents real = dmd_copy_exponents(scope, fit.exponents, 0);
      real.at[i] = (dmd_exponent){.rate = creal(real.at[i].rate)};
      adopt_if_exact(scope, &target, real, &fit);
    }
    const dmd_exponent line = fit.exponents.at[i];
    if (!line.paired && !line.constant && cabs(line.rate) * record->clock.span < sqrt(target.floor)) {
      const dmd_exponents steady = dmd_copy_exponents(scope, fit.exponents, 0);
      steady.at[i] = (dmd_exponent){.constant = true};
      adopt_if_exact(scope, &target, steady, &fit);
    }
  }
  // Rounding errors are not independent, and average out less than noise.
  const double rounding = fmin(10 * (sqrt(fit.cost) + DBL_EPSILON), allowed);
  *lines = (dmd_lines){fit.exponents, dmd_inverse_curvature(scope, &fit), .exact = true};
  for (size_t i = 0; i < fit.exponents.count; i++) {
    dmd_scale_deviations(lines->covariance, fit.exponents, i, rounding / sqrt((double)record->clock.steps));
  }
  return true;
}
