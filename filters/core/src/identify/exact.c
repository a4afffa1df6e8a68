#include "identify/exact.h"

#include "identify/significance.h"
#include "support/decompose.h"

#include <float.h>
#include <math.h>

enum { STEPS = 5 };              // of refinement, in which an exact fit gains several digits
enum { CANCELLING = 100 };       // times the data: lines that large draw a curve by what is left of them
enum { STRAIGHT = 2, BENT = 3 }; // the terms of a trend's polynomial, with the mean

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

static double freedom_after(const dmd_record* record, size_t terms, dmd_exponents lines) {
  return dmd_freedom_after(record, lines) - (double)(terms * record->clock.run_count);
}

// Enough exponentials pass through any noise, and then the weakest is as weak as what they leave.
static bool could_have_failed(const dmd_record* record, size_t terms, const dmd_projection* fit) {
  const double channels = (double)record->values.columns;
  const dmd_squares weakest = {fit->gains[weakest_of(fit)], 2 * channels * (double)record->clock.run_count};
  const dmd_squares rest = {fit->cost, channels * freedom_after(record, terms, fit->exponents)};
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

// For plain least squares, with a polynomial of so many terms taken out.
static dmd_target exact_target(dmd_scope* scope, const dmd_record* record, size_t terms) {
  const dmd_clock* clock = &record->clock;
  const dmd_target target = {clock, .values = terms > 0 ? dmd_copy(scope, record->values) : record->values,
                             .floor = exact_norm(record), .trend = dmd_zeros(scope, clock->steps, terms)};
  for (size_t run = 0; run < clock->run_count && terms > 0; run++) {
    const dmd_matrix powers = dmd_zeros(scope, dmd_run_length(clock, run), terms);
    for (size_t k = 0; k < powers.rows * terms; k++) {
      const size_t degree = k / powers.rows;
      powers.data[k] =
          pow(clock->times[clock->run_starts[run] + k % powers.rows] / clock->span, (double)degree);
    }
    const dmd_matrix span = dmd_pivoted_qr(scope, powers, 1e-10).q;
    dmd_assign(dmd_columns(dmd_run_rows(clock, target.trend, run), 0, span.columns), span);
  }
  dmd_remove_trend(scope, &target, target.values);
  return target;
}

static bool fit_beside(dmd_scope* scope, const dmd_record* record, size_t terms, dmd_exponents seeds,
                       dmd_lines* lines) {
  const bool is_map = terms == 0 && record->unseen > 0 && dmd_state_count(seeds) <= record->values.columns;
  if (seeds.count + terms == 0 || !dmd_could_be_exact(record, dmd_state_count(seeds) + terms) ||
      freedom_after(record, terms, seeds) < (is_map ? -1e-9 : 1)) {
    return false;
  }
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_target target = exact_target(scope, record, terms);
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
  while (fit.exponents.count > (terms == 0) &&
         adopt_if_exact(scope, &target, without_weakest(scope, &fit), &fit)) {
  }
  if ((!is_map && fit.exponents.count > 0 && !could_have_failed(record, terms, &fit)) ||
      (terms > 0 && dmd_norm(fit.amplitudes) > CANCELLING * dmd_largest_fluctuation(record->values))) {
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

// Rounding scatters the repeated eigenvalue of a polynomial, and a search draws it with what is at hand.
static bool may_draw_a_trend(const dmd_record* record, dmd_exponent line) {
  return cabs(line.rate) * record->clock.span < 0.25;
}

// A slow pair draws a straight trend, and beside the mean a bent one.
static void add_trend(dmd_scope* scope, const dmd_record* record, size_t terms, dmd_lines* lines) {
  const double rate = dmd_slowest_rate(&record->clock, terms - 1);
  const size_t means = terms - STRAIGHT;
  const size_t states = lines->covariance.rows;
  const dmd_matrix covariance = dmd_zeros(scope, states + terms, states + terms);
  dmd_assign(dmd_square(covariance, means, states), lines->covariance);
  dmd_add_doubt(covariance, means + states, true, rate * rate);
  dmd_exponents all = {DMD_NEW(scope, dmd_exponent, lines->exponents.count + 2), means};
  all.at[0].constant = true;
  for (size_t i = 0; i < lines->exponents.count; i++) {
    all.at[all.count++] = lines->exponents.at[i];
  }
  all.at[all.count++] = (dmd_exponent){CMPLX(0, rate), true, false};
  *lines = (dmd_lines){all, covariance, .exact = true, .is_curve = true};
}

static bool fit_beside_trend(dmd_scope* scope, const dmd_record* record, dmd_exponents seeds,
                             dmd_lines* lines) {
  dmd_exponents others = {DMD_NEW(scope, dmd_exponent, seeds.count), 0};
  for (size_t i = 0; i < seeds.count; i++) {
    others.at[others.count] = seeds.at[i];
    others.count += !may_draw_a_trend(record, seeds.at[i]);
  }
  if (!fit_beside(scope, record, BENT, others, lines)) {
    return false;
  }
  dmd_exponents with_mean = dmd_copy_exponents(scope, lines->exponents, 1);
  with_mean.at[with_mean.count++] = (dmd_exponent){.constant = true};
  if (!fit_beside(scope, record, 0, with_mean, lines)) {
    const bool is_straight = fit_beside(scope, record, STRAIGHT, lines->exponents, lines);
    add_trend(scope, record, is_straight ? STRAIGHT : BENT, lines);
  }
  return true;
}

// Lines that have drawn a trend exactly are far larger than the data, by a factor that rounding has chosen.
static bool have_drawn_a_trend(dmd_scope* scope, const dmd_record* record, dmd_exponents lines) {
  const dmd_target target = exact_target(scope, record, 0);
  const dmd_projection fit = dmd_regress(scope, &target, lines);
  const double size = dmd_norm(record->values) / sqrt((double)record->clock.usual_length);
  bool have = false;
  for (size_t i = 0; i < lines.count; i++) {
    have =
        have || (may_draw_a_trend(record, lines.at[i]) &&
                 dmd_cnorm(dmd_amplitudes_of(scope, &fit, i, record->clock.run_count)) > CANCELLING * size);
  }
  return have;
}

bool dmd_fit_exactly(dmd_scope* scope, const dmd_record* record, dmd_exponents seeds, dmd_lines* lines) {
  const bool is_exact = fit_beside(scope, record, 0, seeds, lines);
  seeds = is_exact ? lines->exponents : seeds;
  bool has_slow_line = false;
  for (size_t i = 0; i < seeds.count; i++) {
    has_slow_line |= !seeds.at[i].constant && cabs(seeds.at[i].rate) * record->clock.span < M_PI;
  }
  if (has_slow_line && (!is_exact || have_drawn_a_trend(scope, record, seeds))) {
    return fit_beside_trend(scope, record, seeds, lines) || is_exact;
  }
  return is_exact;
}
