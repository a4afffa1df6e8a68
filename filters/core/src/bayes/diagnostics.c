#include "bayes/diagnostics.h"

#include <cblas.h>
#include <math.h>
#include <stdlib.h>

typedef struct ranked {
  double value;
  size_t place;
} ranked;

static int by_value(const void* first, const void* second) {
  const double a = ((const ranked*)first)->value;
  const double b = ((const ranked*)second)->value;
  return (a > b) - (a < b);
}

// The normal quantile of Blom's position for a rank counted from 0. Halley's iteration, from a nearby guess.
static double normal_score(double rank, size_t count, double guess) {
  const double probability = (rank + 0.625) / ((double)count + 0.25);
  for (double step = 1; fabs(step) > 1e-3; guess -= step) {
    const double newton =
        (erfc(-guess * M_SQRT1_2) / 2 - probability) * sqrt(2 * M_PI) * exp(guess * guess / 2);
    step = fabs(newton) < 0.2 ? newton / (1 + guess * newton / 2) : copysign(0.2, newton);
  }
  return guess;
}

// Ties share their mean rank.
static void write_scores(const ranked* sorted, size_t count, double* scores) {
  double score = 0;
  for (size_t first = 0, end = 1; first < count; first = end++) {
    while (end < count && sorted[end].value == sorted[first].value) {
      end++;
    }
    score = normal_score((double)(first + end - 1) / 2, count, score);
    for (size_t i = first; i < end; i++) {
      scores[sorted[i].place] = score;
    }
  }
}

// The distances from the median, in rising order.
static const ranked* fold(dmd_scope* scope, const ranked* sorted, size_t count) {
  const double median = (sorted[(count - 1) / 2].value + sorted[count / 2].value) / 2;
  ranked* folded = DMD_NEW(scope, ranked, count);
  for (size_t low = 0, high = count; low < high;) {
    ranked* slot = &folded[high - low - 1];
    *slot = median - sorted[low].value > sorted[high - 1].value - median ? sorted[low++] : sorted[--high];
    slot->value = fabs(slot->value - median);
  }
  return folded;
}

typedef struct variances {
  double within, pooled;
} variances;

// Also takes each chain's mean out of it.
static variances centre_chains(dmd_matrix chains) {
  const double length = (double)chains.rows;
  const double count = (double)chains.columns;
  double mean_sum = 0;
  double mean_squares = 0;
  for (size_t c = 0; c < chains.columns; c++) {
    double mean = 0;
    for (size_t i = 0; i < chains.rows; i++) {
      mean += DMD_AT(chains, i, c) / length;
    }
    for (size_t i = 0; i < chains.rows; i++) {
      DMD_AT(chains, i, c) -= mean;
    }
    mean_sum += mean;
    mean_squares += mean * mean;
  }
  const double squares = pow(dmd_norm(chains), 2);
  const double between = (mean_squares - mean_sum * mean_sum / count) / (count - 1);
  return (variances){squares / (count * (length - 1)), squares / (count * length) + between};
}

static double r_hat(variances of) {
  return sqrt(of.pooled / fmax(of.within, 1e-12));
}

static double autocorrelation(dmd_matrix centred, variances of, size_t lag) {
  double sum = 0;
  for (size_t c = 0; c < centred.columns; c++) {
    sum += cblas_ddot((int)(centred.rows - lag), &DMD_AT(centred, 0, c), 1, &DMD_AT(centred, lag, c), 1);
  }
  return lag == 0 ? 1 : 1 - (of.within - sum / (double)(centred.rows * centred.columns)) / of.pooled;
}

// Geyer's initial monotone sequence.
static double effective_size(dmd_matrix centred, variances of) {
  const double count = (double)(centred.rows * centred.columns);
  double time = -1;
  double pair = INFINITY;
  for (size_t lag = 0; lag + 1 < centred.rows; lag += 2) {
    pair = fmin(pair, autocorrelation(centred, of, lag) + autocorrelation(centred, of, lag + 1));
    if (pair <= 0) {
      break;
    }
    time += 2 * pair;
  }
  return count / fmax(time, 1 / log10(count));
}

dmd_diagnosis dmd_diagnose(dmd_scope* scope, dmd_matrix draws) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_matrix halves = dmd_zeros(scope, draws.rows / 2, 2 * draws.columns);
  const size_t count = halves.rows * halves.columns;
  ranked* sorted = DMD_NEW(scope, ranked, count);
  for (size_t i = 0; i < count; i++) {
    const size_t half = i / halves.rows;
    sorted[i] = (ranked){DMD_AT(draws, half % 2 * (draws.rows - halves.rows) + i % halves.rows, half / 2), i};
  }
  qsort(sorted, count, sizeof *sorted, by_value);
  dmd_diagnosis diagnosis = {1, (double)count};
  if (sorted[0].value != sorted[count - 1].value) {
    write_scores(sorted, count, halves.data);
    const variances bulk = centre_chains(halves);
    diagnosis.ess = effective_size(halves, bulk);
    write_scores(fold(scope, sorted, count), count, halves.data);
    diagnosis.r_hat = fmax(r_hat(bulk), r_hat(centre_chains(halves)));
  }
  dmd_scratch_rewind(scope, mark);
  return diagnosis;
}

dmd_diagnosis dmd_diagnose_complex(dmd_scope* scope, const double complex* draws, size_t count,
                                   size_t chain_count) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_matrix part = dmd_zeros(scope, count / chain_count, chain_count);
  dmd_diagnosis worst = {0, INFINITY};
  for (size_t imaginary = 0; imaginary < 2; imaginary++) {
    cblas_dcopy((int)count, (const double*)draws + imaginary, 2, part.data, 1);
    const dmd_diagnosis diagnosis = dmd_diagnose(scope, part);
    worst = (dmd_diagnosis){fmax(worst.r_hat, diagnosis.r_hat), fmin(worst.ess, diagnosis.ess)};
  }
  dmd_scratch_rewind(scope, mark);
  return worst;
}
