// Each round fills the gaps of every step from the shapes in space, and those of every row from the functions
// of time. Either alone would creep where most of a step or of a row is missing. Directions are let in from
// the strongest down, and only once the next has stopped shrinking: otherwise the errors of the fill would be
// taken for signal, and stay.
#include "basis/completion.h"

#include "basis/axes.h"
#include "basis/fill.h"
#include "support/threads.h"
#include "support/triangular.h"
#include "support/vectorize.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

enum { MOST_ROUNDS = 150, MOST_ROUNDS_OF_A_RANK = 40, SPARE = 6, CHUNK = 128 };
// Misfits show without the weak directions, and without the last digits.
enum { MOST_COARSE_RANK = 64, MOST_ROBUST_ROUNDS = 40, MOST_ROBUST_ROUNDS_OF_A_RANK = 2 };

typedef struct learner {
  const dmd_gappy_rows* data;
  dmd_matrix believed;     // the rows, with NaN for the misfits too
  dmd_matrix filled, last; // with and without the momentum
  dmd_matrix centered,
      steps;     // a round's copies of `filled`, the second transposed. New pages would cost most
  dmd_matrix vt; // the functions in use, and some spare ones
  size_t rank, gaps;
  size_t own_gaps;        // without the misfits
  size_t largest_cluster; // of misfits that count as gaps
  dmd_completion result;
} learner;

dmd_matrix dmd_filling_of(dmd_scope* scope, dmd_matrix constant, dmd_matrix vt, const double* values,
                          double noise) {
  const dmd_matrix filling = dmd_zeros(scope, constant.rows + vt.rows, vt.columns);
  double* gains = DMD_NEW(scope, double, filling.rows);
  for (size_t i = 0; i < filling.rows; i++) {
    gains[i] =
        i < constant.rows ? 1 - 1e-13 : values[i - constant.rows] / hypot(values[i - constant.rows], noise);
  }
  dmd_assign(filling, constant);
  dmd_assign(dmd_rows(filling, constant.rows, vt.rows), vt);
  dmd_scale_rows(filling, gains);
  return filling;
}

typedef struct filling_job {
  dmd_matrix filling, rows;
  const dmd_expectation* expectation; // if not NULL, misfits become gaps first, in `believed` too
  dmd_matrix believed;
  size_t largest_cluster;
} filling_job;

static void fill_chunk(dmd_scope* scope, size_t chunk, void* arguments) {
  const filling_job* job = arguments;
  const size_t first = chunk * CHUNK;
  const dmd_matrix rows = dmd_rows(job->rows, first, dmd_min(CHUNK, job->rows.rows - first));
  if (job->expectation != NULL) {
    const dmd_misfits found = dmd_find_misfits(scope, job->expectation, rows, NULL);
    for (size_t k = 0; k < found.count; k++) {
      const dmd_misfit* misfit = &found.items[k];
      // What hangs together has to be learnt. It is clipped (Huber 1964), or a wild value in it would become
      // a function of time, and blind its step.
      if (misfit->deviations >= DMD_SUSPECT_DEVIATIONS) {
        DMD_AT(rows, misfit->row, misfit->column) -=
            misfit->peak && misfit->cluster <= job->largest_cluster
                ? NAN
                : misfit->excess * (1 - DMD_SUSPECT_DEVIATIONS / misfit->deviations);
      }
    }
    dmd_assign(dmd_rows(job->believed, first, rows.rows), rows);
  }
  dmd_fill_gaps(scope, job->filling, rows, NULL);
}

static void fill_all(dmd_scope* scope, filling_job job) {
  dmd_parallel_for(scope, (job.rows.rows + CHUNK - 1) / CHUNK, fill_chunk, &job);
}

DMD_VECTORIZED static size_t count_gaps(dmd_matrix rows) {
  size_t count = 0;
  for (size_t k = 0; k < rows.rows * rows.columns; k++) {
    count += rows.data[k] != rows.data[k];
  }
  return count;
}

static void fill_rows(dmd_scope* scope, learner* self, dmd_matrix filling) {
  const dmd_gappy_rows* data = self->data;
  dmd_expectation* expectation = &self->result.expectation;
  expectation->filling = filling;
  if (data->robust) {
    dmd_calibrate_expectation(scope, expectation, data->rows, self->filled,
                              DMD_FINEST_WILD_DETAIL * expectation->fluctuation);
  }
  dmd_assign(self->filled, data->rows);
  fill_all(scope, (filling_job){filling, self->filled, data->robust ? expectation : NULL, self->believed,
                                self->largest_cluster});
  self->gaps = count_gaps(self->believed);
  const double values = (double)(data->rows.rows * data->rows.columns);
  self->largest_cluster = dmd_largest_chance_cluster((double)(self->gaps - self->own_gaps) / values, values);
}

// Gaps that follow the signal cut off its peaks. A row's mean would put a false peak of the other sign there,
// and so more into the harmonics than into the wave.
static void bridge_gaps(const learner* self) {
  const dmd_matrix rows = self->filled;
  for (size_t i = 0; i < rows.rows; i++) {
    for (size_t j = self->data->first_snapshot, last = SIZE_MAX; j < rows.columns; j++) {
      if (isnan(DMD_AT(self->believed, i, j))) {
        continue;
      }
      for (size_t gap = last + 1; last != SIZE_MAX && gap < j; gap++) {
        const double share = (double)(gap - last) / (double)(j - last);
        DMD_AT(rows, i, gap) = (1 - share) * DMD_AT(rows, i, last) + share * DMD_AT(rows, i, j);
      }
      last = j;
    }
  }
}

typedef struct directions {
  dmd_matrix ut, vt;
  double* values;
} directions;

static directions directions_in(dmd_scope* scope, dmd_matrix ut, dmd_matrix products) {
  const dmd_svd svd = dmd_singular_decomposition(scope, products);
  return (directions){dmd_product(scope, svd.u, 'T', ut, 'N'), svd.vt, svd.values};
}

// One step of subspace iteration, with enough spare functions to show the next direction.
static directions improve(dmd_scope* scope, const learner* self) {
  const dmd_matrix centered = self->centered;
  const size_t wanted = self->rank + SPARE > self->vt.rows ? 2 * (self->rank + SPARE) : self->vt.rows;
  const dmd_matrix vt =
      dmd_random_signs(scope, dmd_min(wanted, dmd_min(centered.rows, centered.columns)), centered.columns);
  dmd_remove_span(scope, dmd_rows(vt, self->vt.rows, vt.rows - self->vt.rows), self->vt);
  dmd_assign(vt, self->vt);
  const dmd_matrix ut = dmd_product(scope, vt, 'N', centered, 'T');
  dmd_orthonormalize_rows(scope, ut);
  dmd_orthonormalize_rows(scope, ut);
  return directions_in(scope, ut, dmd_product(scope, ut, 'N', centered, 'N'));
}

static directions fill_steps(dmd_scope* scope, learner* self, directions found) {
  const dmd_matrix centered = self->centered;
  const dmd_matrix steps = self->steps;
  const double noise =
      fmax(sqrt(self->result.noise * (double)centered.columns), DMD_LEAST_NOISE * found.values[0]);
  self->result.shapes =
      dmd_filling_of(scope, (dmd_matrix){0}, dmd_rows(found.ut, 0, self->rank), found.values, noise);
  if (self->rank == 0) {
    return found;
  }
  dmd_assign_transposed(steps, centered);
  for (size_t j = 0; j < centered.columns; j++) {
    for (size_t i = 0; i < centered.rows; i++) {
      if (isnan(DMD_AT(self->believed, i, j))) {
        DMD_AT(steps, j, i) = NAN;
      }
    }
  }
  fill_all(scope, (filling_job){.filling = self->result.shapes, .rows = steps});
  const dmd_matrix products = dmd_product(scope, found.ut, 'N', steps, 'T');
  // A wild value in a step that shows only a narrow band would be magnified into the strongest direction.
  const double usual = dmd_norm(centered) / sqrt((double)centered.columns);
  for (size_t j = 0; j < centered.columns && self->data->robust; j++) {
    const dmd_matrix before = dmd_columns(centered, j, 1);
    if (dmd_norm(dmd_columns(products, j, 1)) > 1.5 * fmax(dmd_norm(before), usual)) {
      dmd_gemm(1, found.ut, 'N', before, 'N', 0, dmd_columns(products, j, 1));
    }
  }
  dmd_remove_span(scope, products, self->data->constant);
  return directions_in(scope, found.ut, products);
}

// Sets the noise from what the directions in use leave of the data, and the threshold from the noise.
static void measure_noise(learner* self, const double* values) {
  dmd_completion* result = &self->result;
  const double rows = (double)self->filled.rows;
  const double columns = (double)self->filled.columns;
  const double rank = (double)self->rank;
  const double seen = rows * columns - (double)self->gaps;
  const double rest = result->energy - pow(dmd_norm(dmd_matrix_view((double*)values, self->rank, 1)), 2);
  result->noise = fmax(rest / fmax(seen - rows - rank * (rows + columns - rank), seen / 10),
                       pow(DMD_LEAST_NOISE * values[0], 2) / rows);
  result->expectation.fluctuation = sqrt(result->energy / (rows * columns));
  const double finest = self->data->coarse ? DMD_FINEST_WILD_DETAIL * result->expectation.fluctuation : 0;
  // The edge of Marchenko and Pastur, with room for its scatter.
  result->threshold =
      1.15 * fmax(sqrt(result->noise * seen / (rows * columns)), finest) * (sqrt(rows) + sqrt(columns));
}

static double gap_share(const learner* self) {
  return (double)self->gaps / (double)(self->filled.rows * self->filled.columns);
}

// How many directions stand above the noise, up to as many as the rows and steps can bear.
static size_t count_signal(const learner* self, const directions* found) {
  const size_t most = dmd_min(found->vt.rows, dmd_min(self->filled.rows, self->filled.columns) / 2);
  return dmd_count_above(
      found->values,
      self->data->coarse ? dmd_min(dmd_min(most, self->filled.columns / 4 + 1), MOST_COARSE_RANK) : most,
      self->result.threshold);
}

static size_t raised_rank(const learner* self, const directions* found) {
  // The errors of a fill are at most a few times the share of gaps. Misfits must be found before their turn.
  const double fall = fmin(0.85, fmax(2 * gap_share(self), self->data->robust ? 0.2 : 0.05));
  const size_t signal = count_signal(self, found);
  return dmd_max(dmd_count_above(found->values, signal, fall * found->values[self->rank]),
                 dmd_min(signal, 5 * self->rank / 4));
}

static double peak_of(dmd_matrix a, size_t row) {
  return DMD_AT(a, row, cblas_idamax((int)a.columns, &DMD_AT(a, row, 0), (int)a.stride));
}

// Whether one value makes up much of a direction.
static bool is_one_value(const directions* found, size_t index) {
  return pow(peak_of(found->ut, index) * peak_of(found->vt, index), 2) > 0.03;
}

// A function that lives in one row, or in a step or two, may be made of their wild values. It would blind all
// rows to those steps.
static bool may_be_wild(const learner* self, const directions* found, size_t index) {
  const size_t first = self->data->first_snapshot;
  const dmd_matrix snapshots = dmd_columns(found->vt, first, found->vt.columns - first);
  const bool in_one_row = pow(peak_of(found->ut, index), 2) >= 0.5;
  const bool brief = pow(peak_of(snapshots, index), 2) > 0.25 + 2 / (double)snapshots.columns;
  return self->data->robust ? in_one_row || brief : in_one_row && is_one_value(found, index);
}

// Returns whether the gaps have settled. Where they creep along a valley, they are carried further the way
// that they went (Nesterov 1983).
static bool refill(dmd_scope* scope, learner* self, directions* found, double momentum) {
  *found = fill_steps(scope, self, *found);
  const dmd_matrix filling =
      dmd_filling_of(scope, self->data->constant, dmd_rows(found->vt, 0, self->rank), found->values,
                     sqrt(self->result.noise * (double)self->filled.rows));
  for (size_t k = 0; k < self->rank && self->data->coarse; k++) {
    dmd_scale(dmd_rows(filling, self->data->constant.rows + k, 1), !may_be_wild(self, found, k));
  }
  fill_rows(scope, self, filling);
  double squares = 0;
  for (size_t k = 0; k < self->filled.rows * self->filled.columns; k++) {
    const double change = isnan(self->believed.data[k]) ? self->filled.data[k] - self->last.data[k] : 0;
    self->last.data[k] = self->filled.data[k];
    self->filled.data[k] += momentum * change;
    squares += change * change;
  }
  return squares <= 0.003 * self->result.noise * (double)self->gaps;
}

static void learn(dmd_scope* scope, learner* self) {
  double* previous = DMD_NEW(scope, double, self->filled.columns + 1);
  for (size_t round = 0, rounds_of_rank = 0, gaining = 0;; round++) {
    const dmd_mark mark = dmd_scratch_mark(scope);
    dmd_progress(scope, (double)round / MOST_ROUNDS);
    dmd_assign(self->centered, self->filled);
    dmd_remove_span(scope, self->centered, self->data->constant);
    self->result.energy = pow(dmd_norm(self->centered), 2);
    directions found = improve(scope, self);
    const double last_noise = self->result.noise;
    measure_noise(self, found.values);
    const size_t rank = self->rank;
    const size_t signal = count_signal(self, &found);
    const double next = rank < found.vt.rows ? found.values[rank] : 0;
    const bool overdue =
        rounds_of_rank >= (self->data->robust ? MOST_ROBUST_ROUNDS_OF_A_RANK : MOST_ROUNDS_OF_A_RANK);
    const bool steady =
        fabs(next - previous[rank]) <= 0.02 * next && fabs(last_noise / self->result.noise - 1) <= 0.01;
    const bool finished = signal == rank && rounds_of_rank > 0 && next <= 1.05 * previous[rank];
    if (signal < rank) {
      self->rank = signal;
    } else if (signal > rank && (steady || overdue)) {
      self->rank = raised_rank(self, &found);
    }
    for (size_t i = rank; i < self->rank && self->data->wary; i++) {
      if (is_one_value(&found, i)) {
        self->result.gave_up = true;
        return;
      }
    }
    rounds_of_rank = self->rank == rank ? rounds_of_rank + 1 : 0;
    gaining = rounds_of_rank > 2 && !self->data->robust && self->result.noise < last_noise ? gaining + 1 : 0;
    measure_noise(self, found.values);
    memcpy(previous, found.values, found.vt.rows * sizeof *previous);
    const bool settled = round > 0 && refill(scope, self, &found, (double)gaining / (double)(gaining + 3));
    if (round == (self->data->robust ? MOST_ROBUST_ROUNDS : MOST_ROUNDS) ||
        (finished && (settled || overdue))) {
      return;
    }
    self->vt = dmd_matrix_view(self->vt.data, found.vt.rows, found.vt.columns);
    dmd_assign(self->vt, found.vt);
    dmd_scratch_rewind(scope, mark);
  }
}

dmd_completion dmd_complete(dmd_scope* scope, const dmd_gappy_rows* data) {
  const dmd_matrix rows = data->rows;
  learner self = {
      .data = data,
      .own_gaps = count_gaps(rows),
      .largest_cluster = 1,
      .believed = dmd_copy(scope, rows),
      .filled = dmd_copy(scope, rows),
      .vt = dmd_rows(dmd_zeros(scope, dmd_min(rows.rows, rows.columns), rows.columns), 0, 0),
      .result.expectation = {.first_snapshot = data->first_snapshot, .components = data->components}};
  const dmd_matrix means = dmd_filling_of(scope, data->constant, self.vt, &(double){0}, 0);
  self.result.expectation.filling = means;
  if (rows.rows == 0) {
    return self.result;
  }
  dmd_fill_gaps(scope, means, self.filled, NULL);
  // The first misfits may have been large enough to hide the others.
  for (int pass = 0; pass <= 2 * data->robust; pass++) {
    fill_rows(scope, &self, means);
  }
  bridge_gaps(&self);
  self.last = dmd_copy(scope, self.filled);
  self.centered = dmd_zeros(scope, rows.rows, rows.columns);
  self.steps = dmd_zeros(scope, rows.columns, rows.rows);
  learn(scope, &self);
  return self.result;
}

double* dmd_variance_inflations(dmd_scope* scope, const dmd_completion* completion, dmd_matrix rows) {
  enum { LEADING = 32 };
  const dmd_matrix shapes = dmd_rows(completion->shapes, 0, dmd_min(LEADING, completion->shapes.rows));
  const dmd_matrix functions = completion->expectation.filling;
  bool brief[LEADING];
  for (size_t k = 0; k < shapes.rows; k++) {
    brief[k] = pow(peak_of(functions, 1 + k), 2) >= 0.5;
  }
  double* inflations = DMD_NEW(scope, double, rows.columns);
  const dmd_matrix at_gaps = dmd_zeros(scope, shapes.rows, rows.rows);
  const dmd_mark mark = dmd_scratch_mark(scope);
  for (size_t j = 0; j < rows.columns; j++) {
    size_t count = 0;
    for (size_t i = 0; i < rows.rows && shapes.rows > 0; i++) {
      if (isnan(DMD_AT(rows, i, j))) {
        dmd_assign(dmd_columns(at_gaps, count++, 1), dmd_columns(shapes, i, 1));
      }
    }
    inflations[j] = 1;
    if (count > 0) {
      // What lives in one step is known to be absent from the others.
      for (size_t k = 0; k < shapes.rows; k++) {
        const size_t column = functions.columns - rows.columns + j;
        dmd_scale(dmd_block(at_gaps, k, 1, 0, count),
                  !brief[k] || pow(DMD_AT(functions, 1 + k, column), 2) >= 0.5);
      }
      const dmd_matrix information = dmd_identity(scope, shapes.rows);
      dmd_add(information, -1, dmd_gram(scope, dmd_columns(at_gaps, 0, count), 'N'));
      const dmd_matrix inverse = dmd_identity(scope, shapes.rows);
      dmd_solve_upper(dmd_root(scope, information), 'N', inverse);
      inflations[j] = pow(dmd_norm(inverse), 2) / (double)shapes.rows;
    }
    dmd_scratch_rewind(scope, mark);
  }
  return inflations;
}
