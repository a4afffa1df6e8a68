#include "bayes/state_space/peaks.h"

#include "bayes/state_space/chart.h"
#include "bayes/state_space/curvature.h"

#include <math.h>
#include <string.h>

typedef struct effort {
  size_t steps;
  double negligible_gain; // in the log posterior: 0.02 is a move of a fifth of a deviation
  double depth;           // the search to either side ends at a peak this far below the best
} effort;

static const effort QUICK = {8, 0.2, 1};
static const effort THOROUGH = {20, 0.02, 6};

// Moves the peak to the best of the candidates, if that lowers its cost. Returns by how much.
static double try_candidates(dmd_scope* scope, const dmd_mode_block* block, dmd_kalman* filter,
                             const dmd_peak candidates[DMD_LANES], dmd_peak* peak) {
  dmd_progress(scope, block->progress);
  for (size_t lane = 0; lane < DMD_LANES; lane++) {
    dmd_block_load(block, &candidates[lane], filter, lane);
  }
  dmd_kalman_restart(filter);
  dmd_kalman_advance(filter, block->track.observed.columns, NULL);
  const double before = peak->cost;
  for (size_t lane = 0; lane < DMD_LANES; lane++) {
    const double cost = dmd_block_cost(block, candidates[lane].parameters, filter, lane);
    if (cost < peak->cost) {
      *peak = candidates[lane];
      peak->cost = cost;
      peak->scale = dmd_block_squares(block, filter, lane) / block->freedom;
    }
  }
  return before - peak->cost;
}

static double search_line(dmd_scope* scope, const dmd_mode_block* block, dmd_kalman* filter, dmd_matrix step,
                          dmd_peak* peak) {
  static const double lengths[][DMD_LANES] = {{2, 1, 0.5, 0.2}, {0.07, 0.02, 4e-3, 4e-4}};
  const dmd_chart chart = dmd_curved_chart(scope, block, peak);
  double gain = 0;
  for (size_t round = 0; round < 2 && gain == 0; round++) {
    dmd_peak candidates[DMD_LANES];
    for (size_t lane = 0; lane < DMD_LANES; lane++) {
      candidates[lane] = *peak;
      dmd_chart_move(&chart, step.data, lengths[round][lane], &candidates[lane]);
    }
    gain = try_candidates(scope, block, filter, candidates, peak);
  }
  return gain;
}

// Climbs from the likeliest of what two other peaks and this one's last place suggest.
static void climb(dmd_scope* scope, const dmd_mode_block* block, dmd_kalman* filter,
                  const dmd_peak* neighbour, const dmd_peak* origin, const effort* limits, dmd_peak* peak) {
  const size_t ratio = dmd_block_layout(block).ratio;
  const dmd_peak* best = &block->peaks[block->best];
  dmd_peak candidates[DMD_LANES] = {*peak, *neighbour, *origin, *neighbour};
  for (size_t lane = 0; lane < DMD_LANES; lane++) {
    candidates[lane].log_ratio = peak->log_ratio;
    candidates[lane].log_prior = peak->log_prior;
  }
  candidates[1].parameters[ratio] = candidates[2].parameters[ratio] = 0;
  memset(candidates[3].parameters, 0, (ratio + 1) * sizeof(double));
  peak->cost = INFINITY;
  try_candidates(scope, block, filter, candidates, peak);
  peak->log_evidence = -INFINITY;
  double gain = isfinite(peak->cost) ? INFINITY : 0;
  for (size_t steps = 0; steps < limits->steps && gain > limits->negligible_gain; steps++) {
    const dmd_mark mark = dmd_scratch_mark(scope);
    const dmd_curvature curvature = dmd_measure_curvature(scope, block, peak, NULL);
    gain = pow(dmd_norm(curvature.slope), 2) / 2;
    if (gain > limits->negligible_gain) {
      gain = search_line(scope, block, filter, dmd_scoring_step(scope, &curvature), peak);
    }
    peak->log_evidence = peak->log_prior - peak->cost;
    for (size_t i = 0; i < curvature.factor.rows; i++) {
      peak->log_evidence -= log(DMD_AT(curvature.factor, i, i));
    }
    dmd_scratch_rewind(scope, mark);
    // Scoring gains less at each step, so a peak that is this far behind will not catch up.
    if (peak != best && peak->log_evidence - peak->log_prior + 5 * gain <
                            best->log_evidence - best->log_prior - limits->depth) {
      break;
    }
  }
}

// The mixed split that suits the best peak's other parameters best.
static size_t likeliest_split(dmd_scope* scope, const dmd_mode_block* block, dmd_kalman* filter) {
  dmd_peak likeliest = {.cost = INFINITY};
  for (size_t first = 1; first + 1 < block->peak_count; first += DMD_LANES) {
    dmd_peak candidates[DMD_LANES];
    for (size_t lane = 0; lane < DMD_LANES; lane++) {
      candidates[lane] = block->peaks[block->best];
      candidates[lane].log_ratio = block->peaks[dmd_min(first + lane, block->peak_count - 2)].log_ratio;
      candidates[lane].parameters[dmd_block_layout(block).ratio] = 0;
    }
    try_candidates(scope, block, filter, candidates, &likeliest);
  }
  size_t index = 1;
  while (index + 2 < block->peak_count && block->peaks[index].log_ratio < likeliest.log_ratio) {
    index++;
  }
  return index;
}

void dmd_find_peaks(dmd_scope* scope, dmd_mode_block* block, bool thorough) {
  const effort* limits = thorough ? &THOROUGH : &QUICK;
  const dmd_mark mark = dmd_scratch_mark(scope);
  dmd_kalman* filter = dmd_kalman_create(scope, &block->track);
  dmd_peak* peaks = block->peaks;
  const dmd_peak origin = peaks[block->best];
  // A block that was never fitted has no scale.
  const size_t first = block->best = origin.scale > 0 ? block->best : likeliest_split(scope, block, filter);
  for (size_t i = 0; i < block->peak_count; i++) {
    peaks[i].log_evidence = -INFINITY;
  }
  climb(scope, block, filter, &origin, &origin, limits, &peaks[first]);
  for (int direction = -1; direction <= 1; direction += 2) {
    for (size_t i = first + direction; i < block->peak_count; i += direction) {
      climb(scope, block, filter, &peaks[i - direction], &origin, limits, &peaks[i]);
      if (peaks[i].log_evidence > peaks[block->best].log_evidence) {
        block->best = i;
      }
      // The prior favours the two ends, and should not hide what lies between them.
      if (peaks[i].log_evidence - peaks[i].log_prior <
          peaks[block->best].log_evidence - peaks[block->best].log_prior - limits->depth) {
        break;
      }
    }
  }
  // Free-running modes make the narrowest peak, which a search that gave up on the way may still have missed.
  if (peaks[block->best].log_ratio < 0 && peaks[0].log_evidence == -INFINITY) {
    climb(scope, block, filter, &peaks[block->best], &origin, limits, &peaks[0]);
    block->best = peaks[0].log_evidence > peaks[block->best].log_evidence ? 0 : block->best;
  }
  DMD_REQUIRE(scope, isfinite(peaks[block->best].log_evidence), DMD_NUMERICAL_FAILURE, DMD_OVERFLOW_MESSAGE);
  dmd_scratch_rewind(scope, mark);
}
