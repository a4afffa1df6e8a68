#include "basis/spikes.h"

#include "basis/markers.h"
#include "support/sorting.h"

#include <math.h>

// In spreads of the errors above their median. For a lone channel of Gaussian noise these are 4, 5.5 and 10
// deviations.
enum { RAISED = 6, SUSPECT = 8, GROSS = 16 };
enum { MOST_PASSES = 8, MOST_SAMPLED = 256 };

typedef struct search {
  dmd_matrix raw;
  dmd_matrix mended; // with the suspects replaced by their predictions
  const bool* missing;
  bool* suspects;
  size_t* centres; // steps to fit the predictor on
  size_t centre_count;
  dmd_predictor predictor;
  dmd_stencil whole; // on all neighbours
  double* error;     // of one step
  double* sizes;     // the norms of the errors
  double* ratios;    // and those over their deviations
  double median, spread;
} search;

// As far as there are enough windows without a gap to fit a predictor on. Lists a sample of their centres.
static size_t choose_reach(dmd_scope* scope, search* self) {
  const size_t count = self->raw.columns;
  unsigned char* rooms = DMD_NEW(scope, unsigned char, count);
  size_t windows[DMD_MOST_REACH + 2] = {0};
  for (size_t j = 1; j + 1 < count; j++) {
    rooms[j] = self->missing[j] || self->missing[j - 1]
                   ? 0
                   : (unsigned char)dmd_min(rooms[j - 1] + 1U, DMD_MOST_REACH);
  }
  for (size_t j = count - 1; j-- > 0;) {
    rooms[j] = self->missing[j + 1] ? 0 : (unsigned char)dmd_min(rooms[j], rooms[j + 1] + 1U);
    windows[rooms[j]]++;
  }
  size_t reach = DMD_MOST_REACH;
  while (reach > 0 && (windows[reach] += windows[reach + 1]) < (self->raw.rows > 1 ? 4 : 12) * reach) {
    reach--;
  }
  size_t* all = DMD_NEW(scope, size_t, count);
  size_t found = 0;
  for (size_t j = 0; j < count; j++) {
    all[found] = j;
    found += rooms[j] >= reach && reach > 0;
  }
  self->centre_count = dmd_min(found, dmd_max(48, 4 * (size_t)MOST_SAMPLED / self->raw.rows));
  self->centres = DMD_NEW(scope, size_t, self->centre_count);
  for (size_t k = 0; k < self->centre_count; k++) {
    self->centres[k] = all[k * found / self->centre_count];
  }
  return reach;
}

static bool is_trusted(const search* self, size_t j) {
  return j < self->raw.columns && !self->missing[j] && !self->suspects[j];
}

static dmd_neighbours trusted_around(const search* self, size_t j) {
  dmd_neighbours found = 0;
  for (size_t bit = 0; bit < 2 * self->predictor.reach; bit++) {
    found |= (dmd_neighbours)is_trusted(self, j + (size_t)dmd_neighbour_lag(bit)) << bit;
  }
  return found;
}

// Leaves the error in self->error and its norm in `size`, and returns that over its deviation.
static double error_from(const search* self, size_t j, dmd_neighbours neighbours, double* size) {
  if (neighbours == dmd_neighbours_within(self->predictor.reach)) {
    *size = dmd_stencil_error(&self->whole, self->raw, j, self->error);
    return *size / self->whole.deviation;
  }
  // A long channel with gaps needs a stencil for each step.
  const dmd_stencil stencil =
      dmd_stencil_for(&self->predictor, neighbours, self->raw.rows > 1 ? DMD_MOST_NEIGHBOURS : 10);
  *size = dmd_stencil_error(&stencil, self->raw, j, self->error);
  return *size / stencil.deviation;
}

static void measure_errors(dmd_scope* scope, search* self) {
  const size_t count = self->raw.columns;
  // The neighbours of one step are those of the last, moved along.
  dmd_neighbours around = trusted_around(self, 0);
  const size_t reach = self->predictor.reach;
  for (size_t j = 0; j < count; j++) {
    self->ratios[j] = self->missing[j] ? 0 : error_from(self, j, around, &self->sizes[j]);
    around = ((around & DMD_BEFORE) << 2 | is_trusted(self, j) | (around & DMD_AFTER) >> 2 |
              (is_trusted(self, j + 1 + reach) ? dmd_neighbours_within(reach) / 2 + 1 : 0)) &
             dmd_neighbours_within(reach);
  }
  double sample[MOST_SAMPLED + 1] = {0};
  size_t sampled = 0;
  for (size_t k = 0; k < dmd_min(count, MOST_SAMPLED); k++) {
    const size_t j = count > MOST_SAMPLED ? dmd_sample_place(k, 0, count) : k;
    sample[sampled] = self->ratios[j];
    sampled += is_trusted(self, j);
  }
  self->median = dmd_quantile(scope, sample, dmd_max(sampled, 1), 0.5);
  for (size_t k = 0; k < sampled; k++) {
    sample[k] = fabs(sample[k] - self->median);
  }
  // The errors of whole frames hardly scatter, and one must still be a multiple of the usual to matter.
  self->spread = fmax(1.4826 * dmd_quantile(scope, sample, dmd_max(sampled, 1), 0.5), self->median / 8);
}

static double score(const search* self, double ratio) {
  return (ratio - self->median) / fmax(self->spread, 1e-30);
}

// A spike shows in the errors of its neighbours too, so only the largest nearby is new. Returns how many
// changed.
static size_t update_suspects(search* self) {
  const size_t count = self->raw.columns;
  const size_t reach = self->predictor.reach;
  size_t changed = 0;
  for (size_t j = 0; j < count; j++) {
    if (self->suspects[j] && score(self, self->ratios[j]) < RAISED) {
      self->suspects[j] = false;
      changed++;
    }
    self->ratios[j] *= self->suspects[j] ? -1 : 1;
  }
  for (size_t j = 0; j < count; j++) {
    bool largest = score(self, self->ratios[j]) >= SUSPECT;
    for (size_t k = j - dmd_min(j, reach); largest && k <= dmd_min(j + reach, count - 1); k++) {
      largest = self->ratios[k] <= (dmd_max(j, k) - dmd_min(j, k) > 2 ? 1.5 : 1) * self->ratios[j];
    }
    self->suspects[j] = self->suspects[j] || largest;
    changed += largest;
  }
  return changed;
}

static void mend_suspects(const search* self) {
  dmd_assign(self->mended, self->raw);
  for (size_t j = 0; j < self->raw.columns; j++) {
    if (self->suspects[j]) {
      error_from(self, j, trusted_around(self, j), &(double){0});
      dmd_add(dmd_columns(self->mended, j, 1), -1, dmd_matrix_view(self->error, self->raw.rows, 1));
    }
  }
}

static double distance(const search* self, size_t j, size_t other) {
  const dmd_stencil difference = {.count = 1, .lags = {(ptrdiff_t)other - (ptrdiff_t)j}, .weights = {1}};
  return dmd_stencil_error(&difference, self->raw, j, self->error);
}

// A step beside a jump is badly predicted too, but is like the step on its other side.
static bool stands_apart(const search* self, size_t j) {
  return (!is_trusted(self, j - 1) || distance(self, j, j - 1) > self->sizes[j] / 4) &&
         (!is_trusted(self, j + 1) || distance(self, j, j + 1) > self->sizes[j] / 4);
}

static double fluctuation_of(dmd_scope* scope, const search* self) {
  enum { PAIRS = 128 };
  double distances[PAIRS] = {0};
  size_t count = 0;
  for (size_t k = 0; k < PAIRS; k++) {
    const size_t j = dmd_sample_place(k, 0, self->raw.columns);
    const size_t other = dmd_sample_place(k, 1, self->raw.columns);
    if (is_trusted(self, j) && is_trusted(self, other)) {
      distances[count++] = distance(self, j, other);
    }
  }
  return dmd_quantile(scope, distances, dmd_max(count, 1), 0.6) / sqrt(2);
}

// Whether the first trusted step to one side of j is what the other side alone predicts, and what both do.
// Adds the suspects on the way there to `length`.
static bool leaves_no_trace(const search* self, size_t j, int side, size_t* length) {
  size_t beyond = j + (size_t)side;
  for (; beyond < self->raw.columns && !is_trusted(self, beyond); beyond += (size_t)side) {
    *length += self->suspects[beyond];
  }
  if (beyond >= self->raw.columns) {
    return true;
  }
  const dmd_neighbours around = trusted_around(self, beyond);
  // A step among nothing but suspects is predicted from nothing, and vouches for none of them.
  if (around == 0) {
    return false;
  }
  const dmd_neighbours choices[] = {around, around & (side > 0 ? DMD_BEFORE : DMD_AFTER)};
  for (size_t k = 0; k < 2; k++) {
    double size = 0;
    if (score(self, error_from(self, beyond, choices[k], &size)) >= RAISED && size > 0.03 * self->sizes[j]) {
      return false;
    }
  }
  return true;
}

// What mostly comes back after the same interval as the last time is part of the dynamics.
static bool is_periodic(const double* sizes, size_t count) {
  size_t intervals = 0;
  size_t repeats = 0;
  for (size_t j = 0, last = SIZE_MAX, previous = 0; j < count; j++) {
    if (sizes[j] > 0 && last != SIZE_MAX && j > last + 1) {
      const size_t interval = j - last;
      repeats += intervals++ > 0 && dmd_max(interval, previous) <= dmd_min(interval, previous) + 1;
      previous = interval;
    }
    last = sizes[j] > 0 ? j : last;
  }
  return repeats >= 2 && 2 * repeats > intervals;
}

// All but those that are far larger than the rest.
static void keep_periodic(dmd_scope* scope, dmd_spikes* found, size_t count) {
  double* sizes = DMD_NEW(scope, double, found->lesser_count + 1);
  for (size_t j = 0, k = 0; j < count; j++) {
    sizes[k] = found->lesser[j];
    k += found->lesser[j] > 0;
  }
  const double largest = 4 * dmd_quantile(scope, sizes, found->lesser_count, 0.75);
  found->gross_count = 0;
  for (size_t j = 0; j < count; j++) {
    found->gross[j] = found->lesser[j] = found->gross[j] > largest ? found->gross[j] : 0;
    found->gross_count += found->gross[j] > 0;
  }
  found->lesser_count = found->gross_count;
}

static void judge(dmd_scope* scope, const search* self, dmd_spikes* found) {
  enum { LONGEST_BY_CHANCE = 3 };
  double fluctuation = NAN;
  for (size_t j = 0; j < self->raw.columns; j++) {
    const double deviations = score(self, fabs(self->ratios[j]));
    size_t length = 1;
    if (!self->suspects[j] || deviations < SUSPECT) {
      continue;
    }
    if (!leaves_no_trace(self, j, 1, &length) || !leaves_no_trace(self, j, -1, &length) ||
        length > LONGEST_BY_CHANCE) {
      found->lasting[j] = true;
      found->lasting_count++;
      continue;
    }
    fluctuation = isnan(fluctuation) ? fluctuation_of(scope, self) : fluctuation;
    found->lesser[j] = fluctuation > 0 ? self->sizes[j] / fluctuation : 0;
    found->gross[j] =
        length == 1 && deviations >= GROSS && stands_apart(self, j) && found->lesser[j] >= DMD_LEAST_WILD_SIZE
            ? found->lesser[j]
            : 0;
    found->lesser_count += found->lesser[j] > 0;
    found->gross_count += found->gross[j] > 0;
  }
}

dmd_spikes dmd_find_spikes(dmd_scope* scope, dmd_matrix steps, const bool* missing) {
  const size_t count = steps.columns;
  dmd_spikes found = {.gross = DMD_NEW(scope, double, count),
                      .lesser = DMD_NEW(scope, double, count),
                      .lasting = DMD_NEW(scope, bool, count)};
  if (count < DMD_LEAST_JUDGED_STEPS) {
    return found;
  }
  search self = {.raw = steps,
                 .mended = dmd_copy(scope, steps),
                 .missing = missing,
                 .suspects = DMD_NEW(scope, bool, count),
                 .error = DMD_NEW(scope, double, steps.rows),
                 .sizes = DMD_NEW(scope, double, count),
                 .ratios = DMD_NEW(scope, double, count)};
  const size_t reach = choose_reach(scope, &self);
  // The first passes take the steps for a random walk, so that no spike can bend the fit.
  self.predictor = (dmd_predictor){dmd_min(reach, 1), {{1, 0}, {0, 1}}};
  for (size_t pass = 0, fitted = 0; reach > 0; pass++) {
    self.whole = dmd_stencil_for(&self.predictor, dmd_neighbours_within(reach), DMD_MOST_NEIGHBOURS);
    measure_errors(scope, &self);
    const size_t changed = fitted < MOST_PASSES ? update_suspects(&self) : 0;
    if (fitted > 0 && changed == 0) {
      break;
    }
    if (changed == 0 || pass >= 2) {
      mend_suspects(&self);
      self.predictor = dmd_fit_predictor(scope, self.mended, self.centres, self.centre_count, reach);
      fitted++;
    }
  }
  judge(scope, &self, &found);
  found.predictor = self.predictor;
  if (is_periodic(found.gross, count) || is_periodic(found.lesser, count)) {
    keep_periodic(scope, &found, count);
  }
  return found;
}
