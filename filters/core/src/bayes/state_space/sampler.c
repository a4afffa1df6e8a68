// Proposed draws are weighted and resampled. Where few of them carry the weight, Markov chains take over.
#include "bayes/state_space/sampler.h"

#include "bayes/diagnostics.h"
#include "bayes/state_space/proposal.h"

#include <math.h>

enum { BATCH = 64 * DMD_LANES };

// The budget of likelihoods for one block, as multiples of the draws and in multiplications.
enum { MOST_WEIGHTED = 6, MOST_CHAINED = 64 };
static const double MOST_WORK = 1e10;

// The share of the draws that should be effective.
static const double WANTED_SHARE = 0.5;

// Systematic resampling. Returns the effective size of the picks, which is at most that of the weights.
static double resample(const dmd_proposed* points, size_t count, double phase, size_t* picks,
                       size_t pick_count) {
  double highest = -INFINITY;
  for (size_t i = 0; i < count; i++) {
    highest = fmax(highest, points[i].log_weight);
  }
  double total = 0;
  double squares = 0;
  for (size_t i = 0; i < count; i++) {
    const double weight = exp(points[i].log_weight - highest);
    total += weight;
    squares += weight * weight;
  }
  size_t picked = 0;
  double reached = 0;
  double repeats = 0;
  for (size_t i = 0; i < count; i++) {
    reached += exp(points[i].log_weight - highest) / total * (double)pick_count;
    const size_t before = picked;
    while (picked < pick_count && ((double)picked + phase < reached || i + 1 == count)) {
      picks[picked++] = i;
    }
    repeats += pow((double)(picked - before), 2);
  }
  return fmin(total * total / squares, pow((double)pick_count, 2) / repeats);
}

static void shuffle(dmd_random* random, size_t* items, size_t count) {
  for (size_t i = count; i > 1; i--) {
    const size_t j = dmd_min((size_t)(dmd_random_uniform(random) * (double)i), i - 1);
    const size_t item = items[j];
    items[j] = items[i - 1];
    items[i - 1] = item;
  }
}

typedef struct chains {
  dmd_proposed* current;
  dmd_proposed* candidates;
  double log_stride;
  size_t moves;
} chains;

static void move_chains(const dmd_proposal* self, chains* state, size_t count, bool tuning) {
  for (size_t move = 0; move < count; move++) {

    const bool fresh = state->moves++ % 4 == 0;
    for (size_t lane = 0; lane < DMD_LANES; lane++) {
      if (fresh) {
        dmd_propose(self, &state->candidates[lane]);
      } else {
        dmd_propose_near(self, &state->current[lane], exp(state->log_stride), &state->candidates[lane]);
      }
    }
    dmd_proposal_weigh(self, state->candidates);
    for (size_t lane = 0; lane < DMD_LANES; lane++) {
      const bool accepted = log(dmd_random_uniform(self->random)) <
                            state->candidates[lane].log_weight - state->current[lane].log_weight;
      if (accepted) {
        dmd_proposal_copy(self, &state->current[lane], &state->candidates[lane]);
      }
      if (tuning && !fresh) {
        state->log_stride = fmin(state->log_stride + 0.05 * (accepted - 0.3), 0);
      }
    }
  }
}

// Returns whether every eigenvalue passes.
static bool diagnose(dmd_scope* scope, dmd_block_draws* draws) {
  const size_t count = draws->eigenvalues.rows;
  bool passed = true;
  for (size_t i = 0; i < draws->eigenvalues.columns; i++) {
    const dmd_diagnosis diagnosis =
        dmd_diagnose_complex(scope, &DMD_AT(draws->eigenvalues, 0, i), count, dmd_chain_count(count));
    draws->ess[i] = diagnosis.ess;
    passed &= cimag(draws->references[i]) < 0 ||
              (diagnosis.ess >= fmin(DMD_TARGET_ESS, WANTED_SHARE * (double)count) &&
               (diagnosis.r_hat < DMD_TARGET_R_HAT || (double)count < 2 * DMD_TARGET_ESS));
  }
  return passed;
}

// Each round doubles the thinning: it keeps every other draw, and runs as long again.
static void run_chains(const dmd_proposal* self, chains* state, size_t budget, dmd_block_draws* draws) {
  const size_t count = draws->eigenvalues.rows;
  const size_t length = (count + DMD_LANES - 1) / DMD_LANES;
  dmd_proposed* kept = dmd_proposal_points(self, length * DMD_LANES);
  move_chains(self, state, dmd_min(length, 500), true);
  draws->chained = true;
  size_t have = 0;
  for (size_t thinning = dmd_min(4, dmd_max(budget / count, 1));; thinning *= 2) {
    for (size_t j = 0; j < length; j++) {
      if (j >= have) {
        move_chains(self, state, thinning, false);
      }
      for (size_t lane = 0; lane < DMD_LANES; lane++) {
        dmd_proposal_copy(self, &kept[lane * length + j],
                          j < have ? &kept[lane * length + 2 * j + 1] : &state->current[lane]);
      }
    }
    for (size_t row = 0; row < count; row++) {
      dmd_proposal_store_draw(self, &kept[row], row, draws);
    }
    if (diagnose(self->scope, draws) || 2 * thinning * count > budget) {
      return;
    }
    have = length / 2;
  }
}

size_t dmd_chain_count(size_t draws) {
  return draws % DMD_LANES == 0 && draws >= 4 * DMD_LANES ? DMD_LANES : 1;
}

void dmd_sample_block(dmd_scope* scope, const dmd_mode_block* block, const dmd_sources* sources,
                      dmd_random* random, dmd_block_draws* draws) {
  const dmd_parameter_layout layout = dmd_block_layout(block);
  const size_t count = draws->eigenvalues.rows;
  dmd_proposal self = {scope, block, random, dmd_kalman_create(scope, &block->track),
                       .dimension = layout.offset - layout.ratio};
  self.tail = 10 + (double)self.dimension;
  dmd_proposal_place(&self, sources);

  const double cube = pow((double)block->track.states, 3);
  const double work =
      (double)block->track.observed.columns * (30 + 3 * cube) + (block->crowded ? 500 * cube : 0);
  const size_t budget = (size_t)fmin(fmax(MOST_WORK / work, (double)count), MOST_CHAINED * (double)count);
  const size_t most = dmd_min(budget, MOST_WEIGHTED * count) / BATCH * BATCH + BATCH;
  // A costly block stops at the target, and a cheap one goes on so that its ellipses depend less on the seed.
  const double enough = fmin(1.1 * DMD_TARGET_ESS, WANTED_SHARE * (double)count);
  const double wanted = budget < MOST_WEIGHTED * count ? enough : WANTED_SHARE * (double)count;
  // Chains that cannot be thinned do no better than weights, unless those fail outright.
  const bool can_chain = budget >= 4 * count;
  dmd_proposed* points = dmd_proposal_points(&self, most);
  size_t* picks = DMD_NEW(scope, size_t, count);
  const double phase = dmd_random_uniform(random);
  double ess = 0;
  size_t made = 0;
  do {
    const size_t goal = dmd_min(made + dmd_max(made / 4 / BATCH, 1) * BATCH, most);
    for (; made < goal; made += DMD_LANES) {
      for (size_t lane = 0; lane < DMD_LANES; lane++) {
        dmd_propose(&self, &points[made + lane]);
      }
      dmd_proposal_weigh(&self, &points[made]);
    }
    ess = resample(points, made, phase, picks, count);
  } while (ess < wanted && made < most &&
           (made < count / 2 || ess / (double)made * (double)most > enough / (can_chain ? 2 : 10)));
  shuffle(random, picks, count);

  if (ess >= enough || (!can_chain && ess > enough / 10)) {
    for (size_t row = 0; row < count; row++) {
      dmd_proposal_store_draw(&self, &points[picks[row]], row, draws);
    }
    for (size_t i = 0; i < block->track.states; i++) {
      draws->ess[i] = ess;
    }
    return;
  }
  chains state = {dmd_proposal_points(&self, DMD_LANES), dmd_proposal_points(&self, DMD_LANES), log(0.5), 0};
  for (size_t lane = 0; lane < DMD_LANES; lane++) {
    dmd_proposal_copy(&self, &state.current[lane], &points[picks[lane]]);
  }
  run_chains(&self, &state, budget, draws);
}
