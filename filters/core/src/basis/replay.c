// Telling a restart from another run, by the steps that it shares with the checkpoint.
#include "basis/basis.h"
#include "support/ranks.h"

#include <math.h>

// A restart seldom repeats a run to the last bit. It may differ by this share of the fluctuation, and by what
// a restart file of six digits loses.
static const double FLUCTUATION_ALLOWED = 0.02;
static const double ROUNDING_ALLOWED = 1e-6;
// Of a time step.
static const double TIME_ALLOWED = 0.01;

static double time_tolerance(const dmd_basis* basis, size_t stamp) {
  const size_t later = dmd_max(stamp, 1);
  return later < basis->stamp_count
             ? TIME_ALLOWED * fabs(basis->stamps[later].time - basis->stamps[later - 1].time)
             : 0;
}

bool dmd_basis_is_replaying(const dmd_basis* basis, double time) {
  return basis->restart.replaying &&
         time <= basis->last.time + time_tolerance(basis, dmd_max(basis->stamp_count, 1) - 1);
}

// The first stamp of the last run that is not before `time`.
static size_t stamp_from(const dmd_basis* basis, double time) {
  size_t low = 0;
  for (size_t high = basis->stamp_count; low < high;) {
    const size_t middle = (low + high) / 2;
    const dmd_stamp* stamp = &basis->stamps[middle];
    if (stamp->run != basis->last.run || stamp->time + time_tolerance(basis, middle) < time) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

_Noreturn static void refuse(dmd_scope* scope, dmd_basis* basis, const char* evidence) {
  basis->restart.refusal =
      dmd_format(scope, &basis->memory,
                 "The checkpoint '%s' is from another run: %s. Delete it, or use another CheckpointFile.",
                 basis->restart.path, evidence);
  dmd_fail(scope, DMD_BAD_FILE, "%s", basis->restart.refusal);
}

static double distance(const dmd_fingerprint* a, const dmd_fingerprint* b) {
  double sum = 0;
  for (size_t k = 0; k < DMD_FINGERPRINT_SUMS; k++) {
    sum += fabs(a->sums[k] - b->sums[k]);
  }
  return sum;
}

static bool differs(dmd_scope* scope, const dmd_basis* basis, size_t array, size_t stamp,
                    const dmd_values* pieces) {
  enum { COMPARED = 16 };
  const size_t arrays = basis->layout.array_count;
  const dmd_fingerprint* stored = &basis->fingerprints[stamp * arrays + array];
  const dmd_fingerprint offered =
      dmd_fingerprint_of(&basis->layout, array, basis->sketches[array].store.root_weights, pieces);
  double fluctuation = 0;
  for (size_t k = 0; k < COMPARED; k++) {
    const size_t other = (size_t)(fmod(0.6180339887 * (double)k, 1) * (double)basis->stamp_count);
    const dmd_fingerprint* print = &basis->fingerprints[other * arrays + array];
    fluctuation += isnan(print->size) ? 0 : distance(stored, print) / COMPARED;
  }
  double excess =
      distance(stored, &offered) - FLUCTUATION_ALLOWED * fluctuation - ROUNDING_ALLOWED * stored->size;
  dmd_ranks_sum(scope, &excess, 1);
  return excess > 0;
}

static void require_overlap(dmd_scope* scope, dmd_basis* basis, size_t next_stamp) {
  const dmd_restart* restart = &basis->restart;
  const size_t awaited = stamp_from(basis, restart->last_replayed);
  if (restart->replayed > 0 && restart->confirmed == 0 && awaited < next_stamp) {
    refuse(scope, basis,
           dmd_format(scope, &scope->scratch, "it has a step at time %.12g, and this run has none",
                      basis->stamps[awaited].time));
  }
}

void dmd_basis_require_confirmed(dmd_scope* scope, dmd_basis* basis, bool final) {
  const dmd_restart* restart = &basis->restart;
  if (!restart->replaying || restart->replayed == 0) {
    return;
  }
  if (final) {
    require_overlap(scope, basis, basis->stamp_count);
    return;
  }
  // Runs that differ often start alike.
  const bool at_end = stamp_from(basis, restart->last_replayed) + 1 >= basis->stamp_count;
  DMD_REQUIRE(
      scope, restart->confirmed >= (at_end ? 1 : 2), DMD_TOO_FEW_STEPS,
      "Too few time steps have been compared with the checkpoint '%s' to tell that it is from this run.",
      restart->path);
}

typedef struct replaying {
  dmd_basis* basis;
  const dmd_values* pieces;
  double time;
} replaying;

static void replay(dmd_scope* scope, void* arguments) {
  const replaying* request = arguments;
  dmd_basis* basis = request->basis;
  dmd_basis_require_intact(scope, basis);
  DMD_REQUIRE(scope, dmd_basis_is_replaying(basis, request->time), DMD_BAD_INPUT,
              "The time %g is not within a restored checkpoint. Append that step.", request->time);
  const size_t stamp = stamp_from(basis, request->time);
  require_overlap(scope, basis, stamp);
  if (stamp < basis->stamp_count &&
      basis->stamps[stamp].time - time_tolerance(basis, stamp) <= request->time) {
    for (size_t a = 0; a < basis->layout.array_count && basis->fingerprints != NULL; a++) {
      if (differs(scope, basis, a, stamp, request->pieces)) {
        refuse(scope, basis,
               dmd_format(scope, &scope->scratch, "array '%s' has other values at time %.12g",
                          basis->sketches[a].name, request->time));
      }
    }
    basis->restart.confirmed++;
  }
  basis->restart.replayed++;
  basis->restart.last_replayed = request->time;
}

dmd_status dmd_basis_replay(dmd_context* context, dmd_basis* basis, const dmd_values* pieces, double time) {
  return dmd_run_collective(context, replay, &(replaying){basis, pieces, time});
}
