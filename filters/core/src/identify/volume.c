#include "identify/volume.h"

#include "identify/whitening.h"
#include "support/triangular.h"

#include <cblas.h>
#include <math.h>

// Of the channels after the leading `causes`, given those. Each has a degree of freedom less than the last.
static double log_volume_given(dmd_matrix root, size_t causes, double freedom) {
  double sum = 0;
  for (size_t c = causes; c < root.rows; c++) {
    sum += log(pow(DMD_AT(root, c, c), 2) / (freedom - (double)c - 1));
  }
  return sum;
}

// A row for each step that has one before it: that one's leading channels in reverse, so that the first lie
// beside the step's own, and then those. With two `terms` each cause also comes times the lapse's excess,
// and a row is weighed as kicks would have it. `log_weight` is the mean logarithm of those weights.
static dmd_matrix causes_and_effects(dmd_scope* scope, const dmd_clock* clock, dmd_matrix channels,
                                     size_t causes, size_t terms, double* log_weight) {
  const bool* usable = dmd_unbroken_steps(scope, clock, 1, 0);
  const dmd_matrix both = dmd_zeros(scope, clock->steps - clock->stretch_count, causes + channels.columns);
  for (size_t j = 0, row = 0; j < clock->steps; row += usable[j++]) {
    if (!usable[j]) {
      continue;
    }
    const double lapse = clock->lapses[j] / clock->mean_lapse;
    const double weight = terms > 1 ? 1 / sqrt(fmax(lapse, 0.25)) : 1;
    *log_weight += terms > 1 ? log(weight) / (double)both.rows : 0;
    for (size_t c = 0; c < causes; c++) {
      DMD_AT(both, row, causes - 1 - c) =
          weight * (c % terms == 0 ? 1 : lapse - 1) * DMD_AT(channels, j - 1, c / terms);
    }
    for (size_t c = 0; c < channels.columns; c++) {
      DMD_AT(both, row, causes + c) = weight * DMD_AT(channels, j, c);
    }
  }
  return both;
}

// The least that maps of ever fewer leading channels leave, over that with no map. The first step of a
// stretch cannot gain from one. If it counted as an innovation, a line would gain by cancelling it.
static double change_by_map(dmd_scope* scope, const dmd_clock* clock, dmd_matrix channels, dmd_matrix plain,
                            double freedom, double floor, size_t terms) {
  const size_t mixed = channels.columns;
  const double share = 1 - (double)clock->stretch_count / (double)clock->steps;
  freedom *= share;
  const size_t most = dmd_min(mixed, (size_t)fmax(fmin(freedom / 4, freedom - (double)mixed - 2), 0) / terms);
  double log_weight = 0;
  const dmd_matrix gram = dmd_floored_gram(
      scope, causes_and_effects(scope, clock, channels, terms * most, terms, &log_weight), floor);
  double change = 0;
  for (size_t leading = most; leading > 0; leading = leading * 2 / 3) {
    const size_t causes = terms * leading;
    const size_t effects = leading < most ? leading : mixed;
    const dmd_matrix root = dmd_root(scope, dmd_square(gram, terms * most - causes, causes + effects));
    change = fmin(change, log_volume_given(root, causes, freedom) - 2 * log_weight * (double)effects -
                              log_volume_given(dmd_square(plain, 0, effects), 0, freedom / share) +
                              (double)(causes * effects) / freedom);
  }
  return share * change;
}

// Each channel less what those before it explain, which keeps every volume. A direction that the background
// lacks then lies at the floor, and not at a rounding error that shrinks with the background.
static dmd_matrix orthogonalised(dmd_scope* scope, dmd_matrix channels, double floor) {
  const dmd_matrix root = dmd_root(scope, dmd_floored_gram(scope, channels, floor));
  for (size_t c = 0; c < root.rows; c++) {
    dmd_scale(dmd_rows(root, c, 1), 1 / DMD_AT(root, c, c));
  }
  const dmd_matrix result = dmd_copy(scope, channels);
  cblas_dtrsm(CblasColMajor, CblasRight, CblasUpper, CblasNoTrans, CblasUnit, (int)result.rows,
              (int)result.columns, 1, root.data, (int)root.stride, result.data, (int)result.stride);
  return result;
}

double dmd_least_log_volume(dmd_scope* scope, const dmd_clock* clock, dmd_matrix background, double freedom,
                            double floor, size_t mixed) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  freedom = fmax(freedom, (double)mixed + 2);
  const dmd_matrix channels = orthogonalised(scope, dmd_columns(background, 0, mixed), floor);
  const dmd_matrix plain = dmd_root(scope, dmd_floored_gram(scope, channels, floor));
  // On uneven steps a line would gain all that a fixed map misses by the lapses.
  double volume = log_volume_given(plain, 0, freedom) +
                  fmin(change_by_map(scope, clock, channels, plain, freedom, floor, 1),
                       clock->is_even ? 0 : change_by_map(scope, clock, channels, plain, freedom, floor, 2));
  dmd_scratch_rewind(scope, mark);
  for (size_t c = mixed; c < background.columns; c++) {
    volume += log((pow(dmd_norm(dmd_columns(background, c, 1)), 2) + floor * floor) / (freedom - 1));
  }
  return volume;
}
