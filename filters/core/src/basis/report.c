#include "basis/report.h"

#include "basis/outliers.h"
#include "support/ranks.h"

#include <math.h>

static size_t count_verdicts(dmd_recent_steps window, dmd_verdict verdict) {
  size_t count = 0;
  for (size_t j = 0; j < window.count; j++) {
    count += window.stamps[j].verdict == verdict;
  }
  return count;
}

// The array that a verdict came from, as far as that is still known.
static const char* culprit(const dmd_basis* basis, dmd_verdict verdict) {
  for (size_t a = 0; a < basis->layout.array_count; a++) {
    const dmd_sketch* sketch = &basis->sketches[a];
    for (size_t j = 0; sketch->solve.verdicts != NULL && j < sketch->solve.judged; j++) {
      if (sketch->solve.verdicts[j] == verdict) {
        return sketch->name;
      }
    }
  }
  return basis->sketches[basis->empty_array].name;
}

void dmd_require_steps(dmd_scope* scope, const dmd_basis* basis, size_t used, size_t more_empty) {
  const size_t empty = basis->appended - basis->step_count + more_empty;
  DMD_REQUIRE(
      scope, used >= 3 || empty == 0, DMD_TOO_FEW_STEPS,
      "Array '%s' has no data (only NaN, fill or masked values) at %zu of %zu time steps, and at least "
      "3 steps with data are needed.",
      culprit(basis, DMD_STEP_EMPTY), empty, basis->appended);
  DMD_REQUIRE(
      scope, used >= 3, DMD_TOO_FEW_STEPS,
      "Too few time steps: there %s %zu, and at least 3 are needed. Check the input, TimeWindow and Stride.",
      used == 1 ? "is" : "are", used);
}

static const char* times_with(dmd_scope* scope, dmd_recent_steps window, dmd_verdict verdict) {
  enum { MOST_LISTED = 5 };
  const char* list = "";
  for (size_t j = 0, listed = 0; j < window.count && listed <= MOST_LISTED; j++) {
    if (window.stamps[j].verdict == verdict) {
      list = listed == MOST_LISTED ? dmd_format(scope, &scope->scratch, "%s, ...", list)
                                   : dmd_format(scope, &scope->scratch, "%s%s%.10g", list,
                                                listed > 0 ? ", " : "", window.stamps[j].time);
      listed++;
    }
  }
  return list;
}

// Where a wild value is, in numbers that can be summed over the ranks.
typedef struct place {
  double count, value, time, rank, piece, tuple, component;
} place;

static place place_of(const dmd_basis* basis, size_t array, const dmd_wild_values* wild, int rank) {
  const size_t components = basis->sketches[array].components;
  place found = {.value = wild->value, .time = wild->time, .rank = rank};
  for (size_t p = 0, index = 0; p < basis->layout.piece_count;
       index += basis->layout.pieces[p++].array == array) {
    if (basis->layout.pieces[p].array == array && basis->piece_starts[p] <= wild->row) {
      const size_t tuple = (wild->row - basis->piece_starts[p]) / components;
      found.piece = (double)index;
      found.tuple = (double)tuple;
      found.component = (double)(wild->row % components);
    }
  }
  return found;
}

static const char* name_place(dmd_scope* scope, const dmd_basis* basis, size_t array, const place* worst) {
  dmd_arena* scratch = &scope->scratch;
  if (basis->layout.channels != NULL && basis->layout.piece_count > 0 && worst->rank == 0) {
    return dmd_format(scope, scratch, "in column '%s'", basis->layout.channels[(size_t)worst->tuple]);
  }
  return dmd_format(
      scope, scratch, "at index %.0f%s%s%s", worst->tuple,
      basis->sketches[array].components > 1 ? dmd_format(scope, scratch, ", component %.0f", worst->component)
                                            : "",
      worst->piece > 0 ? dmd_format(scope, scratch, ", block %.0f", worst->piece) : "",
      scope->context->ranks.size > 1 ? dmd_format(scope, scratch, ", rank %.0f", worst->rank) : "");
}

// Returns whether there are any.
static bool report_wild_values(dmd_scope* scope, const dmd_basis* basis, size_t array) {
  const dmd_sketch* sketch = &basis->sketches[array];
  const int rank = scope->context->ranks.rank;
  dmd_wild_values wild = sketch->past.wild;
  dmd_add_wild_values(&wild, &sketch->solve.wild);
  double excess = wild.count > 0 ? wild.excess : -1;
  dmd_ranks_maximum(scope, &excess, 1);
  if (excess < 0) {
    return false;
  }
  double holder = wild.count > 0 && wild.excess == excess ? rank : -1;
  dmd_ranks_maximum(scope, &holder, 1);
  place worst = holder == rank ? place_of(basis, array, &wild, rank) : (place){0};
  worst.count = (double)wild.count;
  dmd_ranks_sum(scope, &worst.count, sizeof worst / sizeof(double));
  const bool one = worst.count == 1;
  dmd_warn(scope,
           "Array '%s' has %.0f %s far outside the fit, %s. %s %.6g, %s at time %.10g%s. Set Outliers to "
           "Keep if %s real.",
           sketch->name, worst.count, one ? "value" : "values",
           one ? "an outlier that is treated as a gap" : "outliers that are treated as gaps",
           one ? "It is" : "The worst is", worst.value, name_place(scope, basis, array, &worst), worst.time,
           one || sketch->weighted_rows == 1 ? "" : "; valid_fraction shows where the others are",
           one ? "it is" : "they are");
  return true;
}

void dmd_report_unused(dmd_scope* scope, const dmd_basis* basis, dmd_recent_steps window) {
  bool wild_values = false;
  for (size_t a = 0; a < basis->layout.array_count; a++) {
    wild_values = report_wild_values(scope, basis, a) || wild_values;
  }
  // A step whose few values are all wild has been reported.
  const size_t empty =
      basis->appended - basis->step_count + (wild_values ? 0 : count_verdicts(window, DMD_STEP_EMPTY));
  if (empty > 0) {
    dmd_warn(scope, "Array '%s' has no data at %zu of %zu time steps, which are left out.",
             culprit(basis, DMD_STEP_EMPTY), empty, basis->appended);
  }
  const size_t sparse = count_verdicts(window, DMD_STEP_SPARSE);
  if (sparse > 0) {
    dmd_warn(scope, "Array '%s' has so few values at %zu of %zu time steps (time %s) that they are left out.",
             culprit(basis, DMD_STEP_SPARSE), sparse, window.count,
             times_with(scope, window, DMD_STEP_SPARSE));
  }
  const size_t wild = count_verdicts(window, DMD_STEP_WILD);
  if (wild > 0) {
    dmd_warn(scope,
             "Array '%s' is far outside the fit at %zu of %zu time steps (time %s), outliers that are left "
             "out. Set "
             "Outliers to Keep if they are real.",
             culprit(basis, DMD_STEP_WILD), wild, window.count, times_with(scope, window, DMD_STEP_WILD));
  }
}
