// The per-point priors on a mesh with all that users bring: weights, masks, two units and several ranks.
#include "model_support.h"

#include <pthread.h>

enum { RANKS = 3, STEPS = 40, MASKED = 5, MISSING = 9 };

// Ranks are threads that meet at a barrier.
static pthread_barrier_t meeting;
static const void* offers[RANKS];

static void combine(void* user, double* values, size_t count, bool maximum) {
  offers[*(int*)user] = values;
  pthread_barrier_wait(&meeting);
  double* result = memcpy(malloc(count * sizeof(double)), offers[0], count * sizeof(double));
  for (size_t i = 0; i < count * (RANKS - 1); i++) {
    const double offer = ((const double*)offers[1 + i / count])[i % count];
    result[i % count] = maximum ? fmax(result[i % count], offer) : result[i % count] + offer;
  }
  pthread_barrier_wait(&meeting);
  memcpy(values, result, count * sizeof(double));
  free(result);
}

static void sum(void* user, double* values, size_t count) {
  combine(user, values, count, false);
}

static void maximum(void* user, double* values, size_t count) {
  combine(user, values, count, true);
}

static void broadcast(void* user, void* bytes, size_t count, int root) {
  offers[*(int*)user] = bytes;
  pthread_barrier_wait(&meeting);
  if (*(int*)user != root) {
    memcpy(bytes, offers[root], count);
  }
  pthread_barrier_wait(&meeting);
}

// A velocity (cos, sin) and a pressure of 1e5 cos, of one travelling wave. Point MASKED has weight 0, and
// point MISSING has no data.
typedef struct share {
  int rank, size;
  size_t first, count;
  dmd_mode_prior prior;
  bool aborts;
  dmd_status status;
  dmd_model* model;
  double velocity[3][2 * POINTS],
      pressure[3][POINTS]; // the first mode's real part, imaginary part, deviation
} share;

static bool keep_going(void* user, double fraction) {
  return !((const share*)user)->aborts || fraction == 0;
}

static void append_steps(dmd_context* context, dmd_basis* basis, const share* self) {
  uint64_t noise = 0;
  for (size_t step = 0; step < STEPS; step++) {
    double velocity[2 * POINTS];
    double pressure[POINTS];
    for (size_t i = 0; i < POINTS; i++) {
      const double angle = point_at(i) - 2 * M_PI * 0.13 * (double)step;
      velocity[2 * i] = i == MISSING ? NAN : cos(angle) + 0.02 * noise_normal(&noise);
      velocity[2 * i + 1] = i == MISSING ? NAN : sin(angle) + 0.02 * noise_normal(&noise);
      pressure[i] = i == MISSING ? NAN : 1e5 * (cos(angle) + 0.02 * noise_normal(&noise));
    }
    const dmd_values pieces[] = {{velocity + 2 * self->first, DMD_FLOAT64, NULL},
                                 {pressure + self->first, DMD_FLOAT64, NULL}};
    (void)dmd_basis_append(context, basis, pieces, 0.1 * (double)step, 0);
  }
}

static void* fit_share(void* arguments) {
  share* self = arguments;
  dmd_context context = {.ranks = {self->rank, self->size, &self->rank, sum, maximum, broadcast},
                         .threads = 1,
                         .user = self,
                         .progress = keep_going};
  double weights[POINTS];
  for (size_t i = 0; i < POINTS; i++) {
    weights[i] = i == MASKED ? 0 : 1 + (double)(i % 2);
  }
  const dmd_array arrays[] = {{"U", 2, DMD_FLOAT64}, {"p", 1, DMD_FLOAT64}};
  const dmd_piece pieces[] = {{.array = 0, .tuples = self->count, .weights = weights + self->first},
                              {.array = 1, .tuples = self->count, .weights = weights + self->first}};
  const dmd_layout layout = {
      .arrays = arrays, .array_count = 2, .pieces = pieces, .piece_count = self->count > 0 ? 2 : 0};
  dmd_basis* basis = NULL;
  (void)dmd_basis_create(&context, &layout, &(dmd_basis_settings){0}, &basis);
  append_steps(&context, basis, self);
  const dmd_bayesian_settings settings = {
      .common.rank = 2, .model = DMD_MODEL_PAIRED, .prior = self->prior, .draws = 600};
  self->status = dmd_fit_bayesian(&context, basis, &settings, &self->model);
  if (self->status == DMD_OK) {
    const size_t count = dmd_model_field_count(self->model);
    double** fields = calloc(2 * count, sizeof(double*));
    double spare[2 * POINTS];
    for (size_t field = 0; field < count; field++) {
      fields[field] = field < 3 ? self->velocity[field] : spare;
      fields[count + field] = field < 3 ? self->pressure[field] : spare;
    }
    self->status = dmd_model_lift(&context, self->model, basis, fields);
    free(fields);
  }
  dmd_basis_destroy(basis);
  return NULL;
}

// The first rank is empty, and the second has three points.
static void fit_on_ranks(share shares[RANKS], dmd_mode_prior prior, int aborting_rank) {
  const size_t starts[] = {0, 0, 3, POINTS};
  pthread_t threads[RANKS];
  pthread_barrier_init(&meeting, NULL, RANKS);
  for (int rank = 0; rank < RANKS; rank++) {
    shares[rank] = (share){.rank = rank,
                           .size = RANKS,
                           .first = starts[rank],
                           .count = starts[rank + 1] - starts[rank],
                           .prior = prior,
                           .aborts = rank == aborting_rank};
    assert_int_equal(pthread_create(&threads[rank], NULL, fit_share, &shares[rank]), 0);
  }
  for (int rank = 0; rank < RANKS; rank++) {
    pthread_join(threads[rank], NULL);
  }
  pthread_barrier_destroy(&meeting);
}

static void check_fields(const share* self) {
  assert_int_equal(self->status, DMD_OK);
  assert_near(table_entry(self->model, DMD_TABLE_EIGENVALUES, "Amplitude", 0), M_SQRT2, 0.02);
  for (size_t i = 0; i < self->count; i++) {
    if (self->first + i == MISSING) {
      assert_true(isnan(self->velocity[0][2 * i]) && isnan(self->pressure[2][i]));
      continue;
    }
    const double complex mode = cexp(-I * point_at(self->first + i)) * M_SQRT1_2;
    assert_near(cabs(self->velocity[0][2 * i] + I * self->velocity[1][2 * i] - mode), 0, 0.02);
    assert_near(cabs(self->velocity[0][2 * i + 1] + I * self->velocity[1][2 * i + 1] - I * mode), 0, 0.02);
    assert_near(cabs((self->pressure[0][i] + I * self->pressure[1][i]) / 1e5 - mode), 0, 0.02);
    // The noise, over the root of the pairs and of the mode's strength.
    assert_near(log(self->velocity[2][2 * i] / 0.0032), 0, 0.6);
    assert_near(log(self->pressure[2][i] / 320), 0, 0.6);
  }
}

static void ranks_agree_with_one_process(void** state) {
  (void)state;
  for (dmd_mode_prior prior = 0; prior <= DMD_PRIOR_SPARSE; prior++) {
    share whole = {.size = 1, .count = POINTS, .prior = prior};
    fit_share(&whole);
    check_fields(&whole);
    const double real = table_entry(whole.model, DMD_TABLE_EIGENVALUES, "Real", 0);
    const double variance = table_entry(whole.model, DMD_TABLE_EIGENVALUES, "VarReal", 0);
    share shares[RANKS];
    fit_on_ranks(shares, prior, -1);
    const double shared_real = table_entry(shares[0].model, DMD_TABLE_EIGENVALUES, "Real", 0);
    assert_near(shared_real, real, 0.3 * sqrt(variance));
    assert_near(table_entry(shares[0].model, DMD_TABLE_EIGENVALUES, "VarReal", 0) / variance, 1, 0.35);
    for (int rank = 0; rank < RANKS; rank++) {
      check_fields(&shares[rank]);
      assert_near(table_entry(shares[rank].model, DMD_TABLE_EIGENVALUES, "Real", 0), shared_real, 0);
      dmd_model_destroy(shares[rank].model);
    }
    dmd_model_destroy(whole.model);
  }
}

static void an_abort_on_one_rank_stops_all(void** state) {
  (void)state;
  share shares[RANKS];
  fit_on_ranks(shares, DMD_PRIOR_PER_POINT, 1);
  for (int rank = 0; rank < RANKS; rank++) {
    assert_int_equal(shares[rank].status, DMD_ABORTED);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(ranks_agree_with_one_process),
      cmocka_unit_test(an_abort_on_one_rank_stops_all),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
