// Each derivative of the fit is a course in time times a vector of the channels, or a sum of two such. So the
// normal equations need only the products of the courses and those of the vectors.
#include "control/likelihood.h"

#include "identify/exponentials.h"

#include <float.h>
#include <math.h>

enum { MOST_ITERATIONS = 24, MOST_SLOW_STEPS = 3 };

size_t dmd_parameter_of(const dmd_system* system, size_t mode, size_t number) {
  return dmd_system_states(system, mode) * system->width + number * (1 + system->modes[mode].paired);
}

// The vectors are the single channels, and then the shapes' columns.
typedef struct derivative {
  size_t parameter;
  size_t terms, courses[2], vectors[2];
  double signs[2];
} derivative;

typedef struct derivatives {
  derivative* at;
  size_t count;
} derivatives;

// Of one of a mode's numbers. Its shape's columns are Re w and -Im w, and it adds Re(w z).
static void add_derivatives(const dmd_system* system, size_t index, size_t number, derivatives* list) {
  const size_t parts = 1 + system->modes[index].paired;
  const size_t state = dmd_system_states(system, index);
  const size_t parameter = dmd_parameter_of(system, index, number);
  const size_t kind = number == 0               ? DMD_COURSE_BY_RATE
                      : number < system->gains  ? DMD_COURSE_COEFFICIENT
                      : number < system->starts ? DMD_COURSE_BY_GAIN + number - system->gains
                                                : DMD_COURSE_BY_START;
  const size_t course = kind * dmd_system_states(system, system->count) + state;
  const size_t shape = system->gains - system->shape + state;
  for (size_t part = 0; part < parts; part++) {
    list->at[list->count++] =
        kind == DMD_COURSE_COEFFICIENT
            ? (derivative){parameter + part, 1, {course + part}, {number - system->shape}, {part ? -1 : 1}}
            : (derivative){parameter + part,
                           parts,
                           {course + part, course + !part},
                           {shape, shape + 1},
                           {part ? -1 : 1, 1}};
  }
}

// Of all but the starts. A shape's largest entry stays, since the gains and starts carry the mode's size.
static derivatives shared_derivatives(dmd_scope* scope, const dmd_system* system) {
  derivatives list = {DMD_NEW(scope, derivative, dmd_system_states(system, system->count) * system->width),
                      0};
  for (size_t i = 0; i < system->count; i++) {
    const dmd_system_mode* mode = &system->modes[i];
    size_t largest = system->shape;
    for (size_t number = system->shape; number < system->gains; number++) {
      largest = cabs(mode->numbers[number]) > cabs(mode->numbers[largest]) ? number : largest;
    }
    for (size_t number = mode->constant; number < (mode->forced ? system->starts : system->gains); number++) {
      if (number != largest || mode->constant) {
        add_derivatives(system, i, number, &list);
      }
    }
  }
  return list;
}

// Columns come tap after tap for each course or vector.
typedef struct products {
  size_t taps;
  dmd_matrix of_vectors;
  dmd_matrix of_courses;
  dmd_matrix with_misfit; // courses x vectors
} products;

static double product_of(const products* all, const derivative* a, const derivative* b) {
  const size_t taps = all->taps;
  double sum = 0;
  for (size_t s = 0; s < a->terms; s++) {
    for (size_t t = 0; t < b->terms; t++) {
      const double* in_time = &DMD_AT(all->of_courses, a->courses[s] * taps, b->courses[t] * taps);
      const double* in_space = &DMD_AT(all->of_vectors, a->vectors[s] * taps, b->vectors[t] * taps);
      double own = 0;
      for (size_t l = 0; l < taps; l++) {
        for (size_t k = 0; k < taps; k++) {
          own += in_time[k + l * all->of_courses.stride] * in_space[k + l * all->of_vectors.stride];
        }
      }
      sum += a->signs[s] * b->signs[t] * own;
    }
  }
  return sum;
}

// The rows of the derivatives from `first` on, with those before them.
static void fill_rows(const products* all, derivatives list, size_t first, dmd_normal_equations* equations) {
  for (const derivative* b = list.at + first; b < list.at + list.count; b++) {
    for (const derivative* a = list.at; a <= b; a++) {
      DMD_AT(equations->curvature, a->parameter, b->parameter) =
          DMD_AT(equations->curvature, b->parameter, a->parameter) = product_of(all, a, b);
    }
    for (size_t t = 0; t < b->terms; t++) {
      for (size_t k = 0; k < all->taps; k++) {
        equations->descent.data[b->parameter] +=
            b->signs[t] *
            DMD_AT(all->with_misfit, b->courses[t] * all->taps + k, b->vectors[t] * all->taps + k);
      }
    }
  }
}

static dmd_matrix columns_of_tap(dmd_matrix all, size_t tap, size_t taps) {
  return (dmd_matrix){&DMD_AT(all, 0, tap), all.rows, all.columns / taps, all.stride * taps};
}

static dmd_matrix whitened_vectors(dmd_scope* scope, const dmd_system* system, const dmd_colour* colour) {
  const dmd_matrix shapes = dmd_shape_columns(scope, system);
  const dmd_matrix all =
      dmd_zeros(scope, colour->taps->columns, (shapes.rows + shapes.columns) * colour->tap_count);
  for (size_t tap = 0; tap < colour->tap_count; tap++) {
    const dmd_matrix own = columns_of_tap(all, tap, colour->tap_count);
    dmd_assign(dmd_columns(own, 0, shapes.rows), dmd_transpose(scope, colour->taps[tap]));
    dmd_gemm(1, colour->taps[tap], 'T', shapes, 'N', 0, dmd_columns(own, shapes.rows, shapes.columns));
  }
  return all;
}

dmd_normal_equations dmd_linearize(dmd_scope* scope, const dmd_forced_record* record,
                                   const dmd_system* system, const dmd_colour* colour) {
  const size_t size = dmd_system_states(system, system->count) * system->width;
  const size_t taps = colour->tap_count;
  dmd_normal_equations equations = {dmd_zeros(scope, size, size), dmd_zeros(scope, size, 1)};
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_matrix white = dmd_whitened(scope, colour, dmd_system_misfit(scope, record, system));
  const dmd_matrix vectors = whitened_vectors(scope, system, colour);
  const dmd_matrix plain =
      dmd_courses(scope, record, system, DMD_COURSE_BY_GAIN + record->schedule->values.rows);
  const dmd_matrix courses = taps > 1 ? dmd_zeros(scope, plain.rows, plain.columns * taps) : plain;
  for (size_t tap = 0; tap < taps && taps > 1; tap++) {
    dmd_tap_rows(colour, tap, plain, columns_of_tap(courses, tap, taps));
  }
  const products total = {taps, dmd_gram(scope, vectors, 'T'),
                          dmd_zeros(scope, courses.columns, courses.columns),
                          dmd_zeros(scope, courses.columns, vectors.columns)};
  const derivatives shared = shared_derivatives(scope, system);
  const dmd_mark listed = dmd_scratch_mark(scope);
  for (size_t run = 0; run < record->clock->run_count; run++) {
    const dmd_matrix rows = dmd_run_rows(record->clock, courses, run);
    const dmd_matrix pulls = dmd_product(scope, rows, 'T', dmd_run_rows(record->clock, white, run), 'N');
    const products own = {taps, total.of_vectors, dmd_gram(scope, rows, 'T'),
                          dmd_product(scope, pulls, 'N', vectors, 'N')};
    derivatives list = shared;
    for (size_t i = 0; i < system->count; i++) {
      if (!system->modes[i].constant) {
        add_derivatives(system, i, system->starts + run, &list);
      }
    }
    fill_rows(&own, list, shared.count, &equations);
    dmd_add(total.of_courses, 1, own.of_courses);
    dmd_add(total.with_misfit, 1, own.with_misfit);
    dmd_scratch_rewind(scope, listed);
  }
  fill_rows(&total, shared, 0, &equations);
  dmd_scratch_rewind(scope, mark);
  return equations;
}

double dmd_system_cost(dmd_scope* scope, const dmd_forced_record* record, const dmd_system* system,
                       const dmd_colour* colour) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  const double cost = pow(dmd_norm(dmd_whitened(scope, colour, dmd_system_misfit(scope, record, system))), 2);
  dmd_scratch_rewind(scope, mark);
  return cost;
}

// The eigenvalue is multiplied by 1 + shift, so that a real one can pass through 0.
static double complex shifted_rate(const dmd_clock* clock, const dmd_system_mode* mode,
                                   double complex shift) {
  const double complex rate = mode->numbers[0] + clog(1 + shift);
  const double steepest = -log(DBL_EPSILON);
  const double turn = mode->paired && !clock->on_grid ? cimag(rate) : remainder(cimag(rate), 2 * M_PI);
  return CMPLX(fmin(fmax(creal(rate), -steepest), steepest), mode->paired ? turn : M_PI * (fabs(turn) > 1));
}

static dmd_system shifted(dmd_scope* scope, const dmd_clock* clock, const dmd_system* system,
                          const double* shifts) {
  const dmd_system moved = dmd_copy_system(scope, system, 0);
  for (dmd_system_mode* mode = moved.modes; mode < moved.modes + moved.count; mode++) {
    for (size_t number = 0; number < moved.width; number++, shifts += 1 + mode->paired) {
      const double complex shift = CMPLX(shifts[0], mode->paired ? shifts[1] : 0);
      mode->numbers[number] = number == 0 ? shifted_rate(clock, mode, shift) : mode->numbers[number] + shift;
    }
    // A pair stands for its conjugate too.
    for (size_t number = moved.width; number-- > 0 && cimag(mode->numbers[0]) < 0;) {
      mode->numbers[number] = conj(mode->numbers[number]);
    }
  }
  return moved;
}

double dmd_descend(dmd_scope* scope, const dmd_forced_record* record, dmd_system* system,
                   const dmd_colour* colour, double enough) {
  const double values = (double)(record->values.rows * record->values.columns);
  double cost = dmd_system_cost(scope, record, system, colour);
  // More would hold back the large gains of modes that nearly cancel.
  double damping = 4 * DBL_EPSILON;
  int slow_steps = 0;
  const dmd_mark mark = dmd_scratch_mark(scope);
  dmd_normal_equations equations = {0};
  for (int iteration = 0;
       iteration < MOST_ITERATIONS && slow_steps < MOST_SLOW_STEPS && cost > enough && system->count > 0;
       iteration++) {
    dmd_progress(scope, DMD_SEARCHING);
    if (equations.descent.data == NULL) {
      dmd_anchor_system(scope, record, system);
      equations = dmd_linearize(scope, record, system, colour);
    }
    const dmd_mark linearized = dmd_scratch_mark(scope);
    const dmd_matrix shifts = dmd_solve_damped(scope, equations.curvature, damping, equations.descent);
    const double promise = dmd_product(scope, shifts, 'T', equations.descent, 'N').data[0];
    // The step is within a tenth of a deviation.
    if (!(promise > 0.01 * cost / values)) {
      break;
    }
    const dmd_system trial = shifted(scope, record->clock, system, shifts.data);
    const double lower = dmd_system_cost(scope, record, &trial, colour);
    if (lower < cost) {
      damping *= cost - lower > promise / 4 ? 0.1 : 2;
      // A mode that fits only noise creeps on for long, and gains nothing that counts.
      slow_steps = cost - lower < cost / values ? slow_steps + 1 : 0;
      cost = lower;
      for (size_t i = 0; i < system->count; i++) {
        dmd_cassign(dmd_cmatrix_view(system->modes[i].numbers, system->width, 1),
                    dmd_cmatrix_view(trial.modes[i].numbers, system->width, 1));
      }
      equations = (dmd_normal_equations){0};
      dmd_scratch_rewind(scope, mark);
    } else if (cost < 1e-6 * values) {
      break; // far below the floor
    } else {
      damping = fmax(10 * damping, sqrt(damping) / 3);
      dmd_scratch_rewind(scope, linearized);
    }
  }
  dmd_scratch_rewind(scope, mark);
  return cost;
}

// With H the curvature and E the part of it that is only the errors of the lags, it is (H - E)^-1 H (H -
// E)^-1. Those errors matter, since a derivative is largest just where the lags should cancel it.
dmd_matrix dmd_covariance_of(dmd_scope* scope, const dmd_forced_record* record, const dmd_system* system,
                             const dmd_colour* colour, const size_t* parameters, size_t count) {
  const double damping = 100 * DBL_EPSILON;
  const dmd_matrix curvature = dmd_linearize(scope, record, system, colour).curvature;
  const dmd_matrix picks = dmd_zeros(scope, curvature.rows, count);
  for (size_t k = 0; k < count; k++) {
    DMD_AT(picks, parameters[k], k) = 1;
  }
  dmd_matrix sides = picks;
  dmd_matrix solved = dmd_solve_damped(scope, curvature, damping, sides);
  if (colour->lags > 0) {
    dmd_colour doubts = *colour;
    doubts.taps = colour->doubts;
    const dmd_matrix errors = dmd_linearize(scope, record, system, &doubts).curvature;
    // Two terms of the series, which unlike the inverse stays positive.
    for (int term = 0; term < 2; term++) {
      sides = dmd_product(scope, errors, 'N', solved, 'N');
      dmd_add(sides, 1, picks);
      solved = dmd_solve_damped(scope, curvature, damping, sides);
    }
  }
  const dmd_matrix covariance = dmd_product(scope, sides, 'T', solved, 'N');
  dmd_scale(covariance, colour->inflation);
  return covariance;
}
