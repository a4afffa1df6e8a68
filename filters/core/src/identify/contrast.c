#include "identify/contrast.h"

#include "identify/exponentials.h"
#include "identify/sighting.h"
#include "support/decompose.h"
#include "support/sorting.h"

#include <float.h>

enum {
  MOST_PROBES = 16,
  NEAREST = 4,
  MOST_DELAYS = 6,
  // Past so many, the spectrum's own slope may scatter the probes more than chance does, so their scatter
  // counts.
  SAFE_DIRECTIONS = 16
};

// A line with this many times the energy of any channel that the lines leave is no part of a continuum.
static const double ABOVE_CONTINUUM = 300;

static void fill_probe(const dmd_clock* clock, double complex rate, double delay, dmd_matrix parts) {
  for (size_t run = 0; run < clock->run_count; run++) {
    const double anchor =
        dmd_anchor(clock, (dmd_exponent){.rate = rate}, run) + (creal(rate) > 0 ? -delay : delay);
    for (size_t j = clock->run_starts[run]; j < clock->run_starts[run + 1]; j++) {
      const double time = clock->times[j] - anchor;
      const double complex value =
          creal(rate) * time > 0 ? 0 : dmd_power((dmd_exponent){rate, true, false}, time);
      DMD_AT(parts, j, 0) = creal(value);
      DMD_AT(parts, j, 1) = cimag(value);
    }
  }
}

static double spacing_of(const dmd_clock* clock, dmd_exponent line) {
  return fmax(2 * M_PI / clock->span, 6 * fabs(creal(line.rate)));
}

// Copies of a line, moved in frequency and time until they hardly overlap it or each other. Two columns each.
static dmd_matrix probes_beside(dmd_scope* scope, const dmd_clock* clock, dmd_exponent line) {
  const double growth = fabs(creal(line.rate));
  const double spacing = spacing_of(clock, line);
  const double highest = M_PI / clock->usual_lapse;
  const size_t delays =
      (size_t)fmin(fmax(clock->span * growth / 1.5, 1), MOST_DELAYS * fmax(4 * spacing / highest, 1));
  dmd_matrix probes = dmd_zeros(scope, clock->steps, 2 * MOST_PROBES);
  size_t count = 0;
  for (int turn = 0; turn < 2 * MOST_PROBES + 1; turn++) {
    const int place = turn % 2 == 0 ? -turn / 2 : (turn + 1) / 2;
    const double frequency = cimag(line.rate) + place * spacing;
    const bool is_inside = place == 0 || (frequency > spacing / 4 && frequency < highest - spacing / 4);
    for (size_t k = place == 0; is_inside && k < dmd_min(delays, MOST_PROBES) && count < MOST_PROBES; k++) {
      fill_probe(clock, CMPLX(creal(line.rate), frequency), (double)k * clock->span / (double)delays,
                 dmd_columns(probes, 2 * count++, 2));
    }
  }
  probes.columns = 2 * count;
  return probes;
}

// Whitens the probes, takes `lines` and the probes before out of each, and scales it to norm 1. One of which
// less than `least_left` remains tells nothing new, and is dropped.
static dmd_matrix orthonormal(dmd_scope* scope, const dmd_target* data, dmd_exponents lines,
                              dmd_matrix probes, double least_left) {
  dmd_whiten_in_time(scope, data->clock, data->colour, probes);
  const dmd_target target = {data->clock, data->colour, probes, .ridge = DBL_EPSILON};
  const dmd_matrix left = dmd_regress(scope, &target, lines).misfit;
  size_t kept = 0;
  for (size_t k = 0; k < probes.columns; k += 2) {
    const dmd_matrix own = dmd_columns(left, kept, 2);
    dmd_assign(own, dmd_columns(left, k, 2));
    if (kept > 0) {
      const dmd_matrix before = dmd_columns(left, 0, kept);
      dmd_gemm(-1, before, 'N',
               dmd_solve_damped(scope, dmd_gram(scope, before, 'T'), 1e-9,
                                dmd_product(scope, before, 'T', own, 'N')),
               'N', 1, own);
    }
    if (dmd_norm(own) > least_left * dmd_norm(dmd_columns(probes, k, 2))) {
      dmd_scale(own, 1 / dmd_norm(own));
      kept += 2;
    }
  }
  return dmd_columns(left, 0, kept);
}

// Appends, as a column of `parts`, what each probe picks up of the data in each run.
static void pick_up(dmd_scope* scope, const dmd_target* data, dmd_matrix probes, dmd_cmatrix* parts) {
  const dmd_clock* clock = data->clock;
  const size_t channels = data->values.columns;
  const dmd_matrix sums = dmd_zeros(scope, parts->rows, probes.columns);
  for (size_t run = 0; run < clock->run_count; run++) {
    dmd_gemm(1, dmd_run_rows(clock, data->values, run), 'T', dmd_run_rows(clock, probes, run), 'N', 0,
             dmd_rows(sums, run * channels, channels));
  }
  for (size_t k = 0; k < probes.columns; k += 2, parts->columns++) {
    for (size_t row = 0; row < sums.rows; row++) {
      DMD_AT(*parts, row, parts->columns) = CMPLX(DMD_AT(sums, row, k), DMD_AT(sums, row, k + 1));
    }
  }
}

// Each column's energy outside what the others explain: Hotelling's statistic, with a ridge. That follows the
// usual energy down, since a few directions may hold nearly all of it.
static double* novelties(dmd_scope* scope, dmd_cmatrix gram) {
  enum { PASSES = 4 };
  double* sizes = DMD_NEW(scope, double, gram.rows);
  for (size_t k = 0; k < gram.rows; k++) {
    sizes[k] = creal(DMD_AT(gram, k, k));
  }
  const dmd_cmatrix identity = dmd_complex(scope, dmd_identity(scope, gram.rows));
  for (int pass = 0; pass < PASSES; pass++) {
    const double ridge = dmd_quantile(scope, sizes, gram.rows, 0.5) + DBL_MIN;
    const dmd_cmatrix ridged = dmd_ccopy(scope, gram);
    dmd_add(dmd_interleaved(ridged), ridge, dmd_interleaved(identity));
    const dmd_cmatrix inverse = dmd_cleast_squares(scope, ridged, identity, DBL_EPSILON);
    for (size_t k = 0; k < gram.rows; k++) {
      sizes[k] = fmax(1 / creal(DMD_AT(inverse, k, k)) - ridge, DBL_MIN);
    }
  }
  return sizes;
}

// Random vectors of n equal directions have squared cosines of 1 / n.
static double effective_directions(dmd_cmatrix gram) {
  double cosines = DBL_MIN;
  for (size_t k = 0; k < gram.rows; k++) {
    for (size_t i = 0; i < k; i++) {
      cosines += dmd_squared_magnitude(DMD_AT(gram, i, k)) /
                 fmax(creal(DMD_AT(gram, i, i) * DMD_AT(gram, k, k)), DBL_MIN);
    }
  }
  return (double)(gram.rows * (gram.rows - 1)) / 2 / cosines;
}

static double relative_variance(const double* sizes, size_t count) {
  double sum = 0;
  double squares = 0;
  for (size_t k = 0; k < count; k++) {
    sum += sizes[k];
    squares += sizes[k] * sizes[k];
  }
  return fmax((double)count * squares / (sum * sum) - 1, DBL_EPSILON);
}

// Whether the last of `lines` stands out, with the others taken as given.
static bool stands_out(dmd_scope* scope, const dmd_target* data, dmd_exponents lines) {
  const dmd_clock* clock = data->clock;
  const dmd_exponent line = lines.at[lines.count - 1];
  // Less than a cycle is what the first direction of any red crowd looks like.
  if (cabs(line.rate) * clock->span < 2 * M_PI) {
    return data->colour.columns == 0;
  }
  dmd_cmatrix parts =
      dmd_ccolumns(dmd_czeros(scope, data->values.columns * clock->run_count, MOST_PROBES + 1), 0, 0);
  const dmd_matrix own = dmd_zeros(scope, clock->steps, 2);
  fill_probe(clock, line.rate, 0, own);
  pick_up(scope, data, orthonormal(scope, data, (dmd_exponents){lines.at, lines.count - 1}, own, 0), &parts);
  const bool is_new = parts.columns > 0;
  pick_up(scope, data, orthonormal(scope, data, lines, probes_beside(scope, clock, line), 0.5), &parts);
  if (!is_new || parts.columns <= NEAREST) {
    return is_new;
  }
  const size_t count = parts.columns - 1;
  const dmd_cmatrix gram = dmd_cproduct(scope, parts, 'H', parts, 'N');
  const double in_space = effective_directions(dmd_cblock(gram, 1, count, 1, count));
  const double* sizes = novelties(scope, gram);
  const double directions = fmin(in_space, fmax(SAFE_DIRECTIONS, 0.5 / relative_variance(sizes + 1, count)));
  // Medians, since other lines may be among the probes. The nearest count if the spectrum rises towards the
  // line.
  const double usual = dmd_quantile(scope, sizes + 1, count, 0.5);
  double level = fmax(usual, dmd_quantile(scope, sizes + 1, NEAREST, 0.5));
  if (cimag(line.rate) < 2 * spacing_of(clock, line)) {
    // Below the slowest lines there is little to probe, so a red spectrum is taken to rise on.
    level = fmax(level, dmd_quantile(scope, sizes + 1, NEAREST, 1)) * level / usual;
  }
  const double freedom = directions * (1 + line.paired);
  const double probed = 2 * directions * NEAREST;
  return dmd_surprise((dmd_squares){sizes[0] / level * freedom, freedom}, (dmd_squares){probed, probed}) >
         dmd_least_surprise(dmd_line_looks(clock));
}

static double strongest_channel(dmd_matrix values) {
  double strongest = 0;
  for (size_t c = 0; c < values.columns; c++) {
    strongest = fmax(strongest, pow(dmd_norm(dmd_columns(values, c, 1)), 2));
  }
  return strongest;
}

// What is left by the mean, and by the lines that each have so many times the energy of any channel of it.
static dmd_matrix misfit_of_the_plain(dmd_scope* scope, const dmd_target* data, dmd_exponents lines,
                                      double times) {
  lines = dmd_copy_exponents(scope, lines, 0);
  for (const dmd_mark mark = dmd_scratch_mark(scope);; dmd_scratch_rewind(scope, mark)) {
    const dmd_projection fit = dmd_regress(scope, data, lines);
    const double least = times * strongest_channel(fit.misfit);
    const size_t count = lines.count;
    lines.count = 0;
    for (size_t i = 0; i < count; i++) {
      lines.at[lines.count] = lines.at[i];
      lines.count += lines.at[i].constant || fit.gains[i] > least;
    }
    if (lines.count == count) {
      return fit.misfit;
    }
  }
}

dmd_exponents dmd_contrasting_lines(dmd_scope* scope, const dmd_record* record, dmd_exponents lines,
                                    bool* is_kept) {
  const dmd_matrix crowd = record->whole.columns > 0 ? record->whole : record->values;
  dmd_target data = {&record->clock, .values = crowd, .ridge = DBL_EPSILON};
  // The colour would learn to cancel a strong line, and the holes that a weak one leaves would flatter it.
  const dmd_matrix room = misfit_of_the_plain(scope, &data, lines, 10);
  data.colour = dmd_common_colour(scope, record, room);
  data.values = room;
  dmd_assign(data.values, crowd);
  dmd_whiten_in_time(scope, data.clock, data.colour, data.values);
  const dmd_projection fit = dmd_regress(scope, &data, lines);
  const double strongest_left = strongest_channel(fit.misfit);
  dmd_exponents kept = {DMD_NEW(scope, dmd_exponent, lines.count), 0};
  for (size_t i = 0; i < lines.count; i++) {
    is_kept[i] |= lines.at[i].constant || fit.gains[i] > ABOVE_CONTINUUM * strongest_left;
    kept.at[kept.count] = lines.at[i];
    kept.count += is_kept[i];
  }
  // A few loud directions drown a line that lies in the quiet ones, and levelling weakens one that is loud
  // itself. So both views count.
  dmd_target level = data;
  level.values = fit.misfit;
  dmd_assign(level.values, data.values);
  dmd_level_directions(scope, record, dmd_squared_column_norms(scope, data.values), 1, level.values);
  const dmd_mark mark = dmd_scratch_mark(scope);
  // Each line that is taken out clears the view of the others.
  for (size_t i = 0, untried = lines.count; untried > 0; untried--, i = (i + 1) % lines.count) {
    if (!is_kept[i]) {
      kept.at[kept.count] = lines.at[i];
      const dmd_exponents tried = {kept.at, kept.count + 1};
      is_kept[i] = stands_out(scope, &data, tried) || stands_out(scope, &level, tried);
      kept.count += is_kept[i];
      untried = is_kept[i] ? lines.count : untried;
      dmd_scratch_rewind(scope, mark);
    }
  }
  return kept;
}
