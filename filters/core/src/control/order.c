// Modes are proposed from what the fit leaves, fitted with the others, and dropped again unless they gain
// more than chance would.
#include "control/order.h"

#include "control/proposals.h"
#include "identify/exponentials.h"
#include "identify/significance.h"

enum { MOST_ROUNDS = 8, MOST_GROWTHS = 8, MOST_LATER_STATES = 4, LEAST_SAMPLES = 64, STRIDE_FACTOR = 4 };

// What a part of a mode must gain. A rate is the best of many that were looked at.
static double price_of_gains(const dmd_system* system, const dmd_system_mode* mode) {
  return dmd_chance_gain((double)((1 + mode->paired) * (system->starts - system->gains)), 1);
}

static double price_of_mode(const dmd_forced_record* record, const dmd_system* system,
                            const dmd_system_mode* mode) {
  const size_t channels = system->gains - system->shape;
  if (mode->constant) {
    return dmd_chance_gain((double)channels, 1);
  }
  const size_t numbers = system->width - 1 - (mode->forced ? 0 : system->starts - system->gains);
  return dmd_chance_gain((double)((1 + mode->paired) * numbers), (double)record->clock->steps);
}

static double score_of(const dmd_forced_record* record, const dmd_forced_fit* fit) {
  double score = fit->colour.deviance;
  for (size_t i = 0; i < fit->system.count; i++) {
    score += price_of_mode(record, &fit->system, &fit->system.modes[i]);
  }
  return score;
}

static void recolour(dmd_scope* scope, const dmd_forced_record* record, dmd_forced_fit* fit) {
  fit->colour = dmd_fit_colour(scope, record, dmd_system_misfit(scope, record, &fit->system),
                               dmd_system_states(&fit->system, fit->system.count));
}

// Fits the modes and the colour in turn.
static void settle(dmd_scope* scope, const dmd_forced_record* record, dmd_forced_fit* fit) {
  double gain = INFINITY;
  for (int round = 0; round < MOST_ROUNDS && gain > 2; round++) {
    gain = fit->colour.deviance;
    dmd_descend(scope, record, &fit->system, &fit->colour, 0);
    recolour(scope, record, fit);
    gain -= fit->colour.deviance;
  }
}

// Setting a range of one mode's numbers to 0.
typedef struct cut {
  size_t mode, first, end;
  bool whole; // the mode is then gone
  double price;
  double worth; // by Wald's test, over the price
} cut;

static void weigh_cuts(dmd_scope* scope, const dmd_forced_record* record, const dmd_forced_fit* fit,
                       cut* cuts, size_t count) {
  const dmd_system* system = &fit->system;
  const dmd_mark mark = dmd_scratch_mark(scope);
  size_t* parameters = DMD_NEW(scope, size_t, 2 * count * system->width);
  double* values = DMD_NEW(scope, double, 2 * count * system->width);
  size_t* firsts = DMD_NEW(scope, size_t, count + 1);
  for (size_t c = 0, listed = 0; c < count; firsts[++c] = listed) {
    const dmd_system_mode* mode = &system->modes[cuts[c].mode];
    for (size_t number = cuts[c].first; number < cuts[c].end; number++) {
      for (size_t part = 0; part <= mode->paired; part++, listed++) {
        parameters[listed] = dmd_parameter_of(system, cuts[c].mode, number) + part;
        values[listed] = part ? cimag(mode->numbers[number]) : creal(mode->numbers[number]);
      }
    }
  }
  const dmd_matrix covariance =
      dmd_covariance_of(scope, record, system, &fit->colour, parameters, firsts[count]);
  for (size_t c = 0; c < count; c++) {
    const size_t size = firsts[c + 1] - firsts[c];
    const dmd_matrix own = dmd_matrix_view(values + firsts[c], size, 1);
    const dmd_matrix solved =
        dmd_solve_damped(scope, dmd_block(covariance, firsts[c], size, firsts[c], size), 1e-12, own);
    cuts[c].worth = dmd_product(scope, own, 'T', solved, 'N').data[0] / cuts[c].price;
  }
  dmd_scratch_rewind(scope, mark);
}

// While the system grows only whole modes are cut, and never the offset.
static size_t list_cuts(const dmd_forced_record* record, const dmd_system* system, bool final, cut* cuts) {
  size_t count = 0;
  for (size_t i = 0; i < system->count; i++) {
    const dmd_system_mode* mode = &system->modes[i];
    const double price = price_of_mode(record, system, mode);
    if (!mode->constant) {
      cuts[count++] = (cut){i, mode->forced ? system->gains : system->starts, system->width, true, price, 0};
    } else if (final) {
      cuts[count++] = (cut){i, system->shape, system->gains, true, price, 0};
    }
    if (final && mode->forced) {
      cuts[count++] = (cut){i, system->gains, system->starts, false, price_of_gains(system, mode), 0};
    }
  }
  return count;
}

static dmd_system apply_cut(dmd_scope* scope, const dmd_system* system, cut chosen) {
  dmd_system less = dmd_copy_system(scope, system, 0);
  less.modes[chosen.mode].forced = false;
  for (size_t number = chosen.first; number < chosen.end; number++) {
    less.modes[chosen.mode].numbers[number] = 0;
  }
  if (chosen.whole) {
    less.modes[chosen.mode] = less.modes[--less.count];
  }
  return less;
}

// Wald's test holds only near the fit, so it orders the cuts, and a new fit decides. Returns whether one was
// made.
static bool cut_weakest(dmd_scope* scope, const dmd_forced_record* record, dmd_forced_fit* fit, bool final) {
  enum { MOST_TRIES = 3 };
  const double beyond_doubt = 3;
  cut* cuts = DMD_NEW(scope, cut, 2 * fit->system.count);
  size_t count = list_cuts(record, &fit->system, final, cuts);
  if (count > 0) {
    weigh_cuts(scope, record, fit, cuts, count);
  }
  const double cost = dmd_system_cost(scope, record, &fit->system, &fit->colour);
  for (int tries = 0; tries < MOST_TRIES && count > 0; tries++) {
    cut* weakest = cuts;
    for (cut* other = cuts; other < cuts + count; other++) {
      weakest = other->worth < weakest->worth ? other : weakest;
    }
    if (weakest->worth > beyond_doubt) {
      break;
    }
    dmd_forced_fit less = {apply_cut(scope, &fit->system, *weakest), fit->colour};
    const double price = weakest->price * fit->colour.inflation;
    const bool is_cheap =
        dmd_descend(scope, record, &less.system, &less.colour, cost + price) <= cost + price;
    // The colour may take over what was cut.
    if (is_cheap || fit->colour.lags > 0) {
      settle(scope, record, &less);
    }
    if (is_cheap || (fit->colour.lags > 0 && less.colour.deviance < fit->colour.deviance + price)) {
      *fit = less;
      return true;
    }
    *weakest = cuts[--count];
  }
  return false;
}

static void prune(dmd_scope* scope, const dmd_forced_record* record, dmd_forced_fit* fit, bool final) {
  while (cut_weakest(scope, record, fit, final)) {
  }
}

// Returns whether the fit got better.
static bool grow(dmd_scope* scope, const dmd_forced_record* record, size_t stride, dmd_forced_fit* fit) {
  const dmd_system* system = &fit->system;
  // Each state takes its numbers from the values, and a third of those must be left over to judge it by.
  const size_t parameters =
      dmd_min(DMD_MOST_FORCED_PARAMETERS, record->values.rows * record->values.columns * 2 / 3);
  const size_t most = 1 + dmd_min(DMD_MOST_FORCED_STATES, parameters / system->width);
  const dmd_mark mark = dmd_scratch_mark(scope);
  const size_t states = dmd_system_states(system, system->count);
  // After the first proposals, what is left is seldom a few clear modes, and a few at a time are quicker to
  // judge.
  const size_t room = dmd_min(most - dmd_min(most, states), system->count > 1 ? MOST_LATER_STATES : most);
  dmd_forced_fit more = {dmd_propose_modes(scope, record, system, stride, room), fit->colour};
  if (more.system.count > system->count) {
    // The colour so far is that of these very modes, and would hide them.
    more.colour = dmd_no_colour(scope, record, dmd_system_misfit(scope, record, system));
    settle(scope, record, &more);
    // Cuts only lower the likelihood, so they are not worth making unless it has risen by one mode's price.
    const dmd_system_mode cheapest = {0};
    if (more.colour.deviance < fit->colour.deviance - price_of_mode(record, system, &cheapest)) {
      prune(scope, record, &more, false);
    }
  }
  if (!(score_of(record, &more) < score_of(record, fit) - 2)) {
    dmd_scratch_rewind(scope, mark);
    return false;
  }
  *fit = more;
  return true;
}

dmd_forced_fit dmd_find_system(dmd_scope* scope, const dmd_forced_record* record) {
  dmd_forced_fit fit = {.system = dmd_offset_system(scope, record)};
  recolour(scope, record, &fit);
  int growths = 0;
  for (size_t stride = 1; stride == 1 || record->clock->usual_length / stride >= LEAST_SAMPLES;
       stride *= STRIDE_FACTOR) {
    while (growths < MOST_GROWTHS && grow(scope, record, stride, &fit)) {
      growths++;
    }
  }
  prune(scope, record, &fit, true);
  return fit;
}
