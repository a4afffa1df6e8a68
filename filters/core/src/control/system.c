#include "control/system.h"

dmd_system dmd_offset_system(dmd_scope* scope, const dmd_forced_record* record) {
  const dmd_matrix values = record->values;
  dmd_system system = {.shape = 1, .gains = 1 + values.columns, .modes = DMD_NEW(scope, dmd_system_mode, 1)};
  system.starts = system.gains + record->schedule->values.rows;
  system.width = system.starts + record->clock->run_count;
  const dmd_cmatrix mean = dmd_czeros(scope, values.columns, 1);
  for (size_t c = 0; c < values.columns; c++) {
    for (size_t j = 0; j < values.rows; j++) {
      mean.data[c] += DMD_AT(values, j, c) / (double)values.rows;
    }
  }
  dmd_add_system_mode(scope, &system, 0, false, mean);
  system.modes->constant = true;
  system.modes->forced = false;
  for (size_t e = system.starts; e < system.width; e++) {
    system.modes->numbers[e] = 1;
  }
  return system;
}

dmd_system dmd_copy_system(dmd_scope* scope, const dmd_system* system, size_t more) {
  dmd_system copy = *system;
  copy.modes = DMD_NEW(scope, dmd_system_mode, system->count + more);
  for (size_t i = 0; i < copy.count; i++) {
    copy.modes[i] = system->modes[i];
    copy.modes[i].numbers =
        dmd_arena_copy(scope, &scope->scratch, system->modes[i].numbers, copy.width, sizeof(double complex));
  }
  return copy;
}

void dmd_add_system_mode(dmd_scope* scope, dmd_system* system, double complex rate, bool paired,
                         dmd_cmatrix shape) {
  double complex* numbers = DMD_NEW(scope, double complex, system->width);
  numbers[0] = rate;
  for (size_t c = 0; c < shape.rows; c++) {
    numbers[system->shape + c] = paired ? shape.data[c] : creal(shape.data[c]);
  }
  system->modes[system->count++] = (dmd_system_mode){paired, .forced = true, .numbers = numbers};
}

size_t dmd_system_states(const dmd_system* system, size_t count) {
  size_t states = count;
  for (size_t i = 0; i < count; i++) {
    states += system->modes[i].paired;
  }
  return states;
}

// At the knots. `coefficients` is the first course, which the second needs.
static double complex* march_course(dmd_scope* scope, const dmd_march* march, const dmd_system* system,
                                    const dmd_system_mode* mode, size_t course,
                                    const double complex* coefficients) {
  const dmd_schedule* schedule = march->schedule;
  const dmd_cmatrix gains = dmd_cmatrix_view(mode->numbers + system->gains, 1, schedule->values.rows);
  double complex* values = DMD_NEW(scope, double complex, schedule->times.columns);
  for (size_t run = 0; run < schedule->run_count; run++) {
    for (size_t knot = schedule->run_starts[run]; knot < schedule->run_starts[run + 1]; knot++) {
      const size_t source = march->sources[knot];
      const dmd_hold* hold = &march->holds[knot];
      const double* inputs = dmd_acting_inputs(march, knot);
      if (course == DMD_COURSE_COEFFICIENT) {
        values[knot] =
            knot == source ? mode->numbers[system->starts + run] : hold->share * dmd_push(gains, inputs);
      } else if (course == DMD_COURSE_BY_RATE) {
        const double lapse = schedule->times.data[knot] - schedule->times.data[source];
        values[knot] =
            lapse * hold->carry * coefficients[source] + hold->share_slope * dmd_push(gains, inputs);
      } else {
        values[knot] = course == DMD_COURSE_BY_START ? knot == source
                                                     : hold->share * inputs[course - DMD_COURSE_BY_GAIN];
      }
    }
  }
  dmd_carry_along(march, values);
  return values;
}

dmd_matrix dmd_courses(dmd_scope* scope, const dmd_forced_record* record, const dmd_system* system,
                       size_t count) {
  const size_t states = dmd_system_states(system, system->count);
  const size_t* knots = record->schedule->step_knots;
  const dmd_matrix columns = dmd_zeros(scope, record->clock->steps, count * states);
  const dmd_mark mark = dmd_scratch_mark(scope);
  for (size_t i = 0; i < system->count; i++) {
    const dmd_system_mode* mode = &system->modes[i];
    const dmd_march march = dmd_plan_march(scope, record->schedule, mode->numbers[0], mode->back);
    const double complex* coefficients = NULL;
    for (size_t course = 0; course < count; course++) {
      const double complex* values = march_course(scope, &march, system, mode, course, coefficients);
      coefficients = course == DMD_COURSE_COEFFICIENT ? values : coefficients;
      const size_t column = course * states + dmd_system_states(system, i);
      for (size_t j = 0; j < columns.rows; j++) {
        DMD_AT(columns, j, column + mode->paired) = cimag(values[knots[j]]);
        DMD_AT(columns, j, column) = creal(values[knots[j]]);
      }
    }
    dmd_scratch_rewind(scope, mark);
  }
  return columns;
}

dmd_matrix dmd_shape_columns(dmd_scope* scope, const dmd_system* system) {
  const dmd_matrix columns =
      dmd_zeros(scope, system->gains - system->shape, dmd_system_states(system, system->count));
  for (size_t i = 0; i < system->count; i++) {
    const size_t state = dmd_system_states(system, i);
    for (size_t c = 0; c < columns.rows; c++) {
      const double complex value = system->modes[i].numbers[system->shape + c];
      DMD_AT(columns, c, state + system->modes[i].paired) = -cimag(value);
      DMD_AT(columns, c, state) = creal(value);
    }
  }
  return columns;
}

dmd_matrix dmd_system_misfit(dmd_scope* scope, const dmd_forced_record* record, const dmd_system* system) {
  const dmd_matrix misfit = dmd_copy(scope, record->values);
  const dmd_mark mark = dmd_scratch_mark(scope);
  dmd_gemm(-1, dmd_courses(scope, record, system, 1), 'N', dmd_shape_columns(scope, system), 'T', 1, misfit);
  dmd_scratch_rewind(scope, mark);
  return misfit;
}

void dmd_anchor_system(dmd_scope* scope, const dmd_forced_record* record, dmd_system* system) {
  const dmd_schedule* schedule = record->schedule;
  for (dmd_system_mode* mode = system->modes; mode < system->modes + system->count; mode++) {
    if (mode->back == dmd_marches_back(schedule, mode->numbers[0])) {
      continue;
    }
    const dmd_march march = dmd_plan_march(scope, schedule, mode->numbers[0], mode->back);
    const double complex* values = march_course(scope, &march, system, mode, DMD_COURSE_COEFFICIENT, NULL);
    mode->back = !mode->back;
    for (size_t run = 0; run < schedule->run_count; run++) {
      const double complex start = values[mode->back ? schedule->last_steps[run] : schedule->run_starts[run]];
      mode->numbers[system->starts + run] = mode->paired ? start : creal(start);
    }
  }
}
