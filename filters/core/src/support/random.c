#include "support/random.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

// The ziggurat of Marsaglia and Tsang (2000): layers of equal area that cover exp(-x^2 / 2). Layer i reaches
// out to edges[i] and lies between heights[i] and heights[i + 1]. The lowest includes the tail.
enum { LAYERS = 256 };
static const double tail_start = 3.6541528853610088;
static double edges[LAYERS + 1];
static double heights[LAYERS + 1];
static pthread_once_t ziggurat_built = PTHREAD_ONCE_INIT;

static double bell(double x) {
  return exp(-x * x / 2);
}

static void build_ziggurat(void) {
  const double area = tail_start * bell(tail_start) + sqrt(M_PI / 2) * erfc(tail_start * M_SQRT1_2);
  edges[0] = area / bell(tail_start);
  edges[1] = tail_start;
  for (int i = 1; i < LAYERS - 1; i++) {
    edges[i + 1] = sqrt(-2 * log(area / edges[i] + bell(edges[i])));
  }
  for (int i = 1; i <= LAYERS; i++) {
    heights[i] = bell(edges[i]);
  }
}

dmd_random dmd_random_stream(uint64_t seed, uint64_t label, uint64_t sublabel) {
  pthread_once(&ziggurat_built, build_ziggurat);
  return (dmd_random){.key = {seed, label}, .counter = {0, sublabel}};
}

// Philox 4x64-10 of Salmon, Moraes, Dror and Shaw (2011), on several blocks whose multiplications can
// overlap.
static void refill(dmd_random* random) {
  enum { BLOCKS = sizeof random->ready / (4 * sizeof(uint64_t)), ROUNDS = 10 };
  uint64_t blocks[BLOCKS][4];
  for (size_t i = 0; i < BLOCKS; i++) {
    uint64_t x[4] = {random->counter[0]++, random->counter[1]};
#pragma GCC unroll 10
    for (uint64_t round = 0; round < ROUNDS; round++) {
      const __uint128_t first = (__uint128_t)0xD2E7470EE14C6C93U * x[0];
      const __uint128_t second = (__uint128_t)0xCA5A826395121157U * x[2];
      x[0] = (uint64_t)(second >> 64U) ^ x[1] ^ (random->key[0] + round * 0x9E3779B97F4A7C15U);
      x[1] = (uint64_t)second;
      x[2] = (uint64_t)(first >> 64U) ^ x[3] ^ (random->key[1] + round * 0xBB67AE8584CAA73BU);
      x[3] = (uint64_t)first;
    }
    memcpy(blocks[i], x, sizeof x);
  }
  memcpy(random->ready, blocks, sizeof random->ready);
  random->ready_count = sizeof random->ready / sizeof *random->ready;
}

static inline uint32_t next_bits(dmd_random* random) {
  if (random->ready_count == 0) {
    refill(random);
  }
  return random->ready[--random->ready_count];
}

// Fine enough to accept or reject by.
static inline double coarse_uniform(dmd_random* random) {
  return (next_bits(random) + 0.5) * 0x1p-32;
}

double dmd_random_uniform(dmd_random* random) {
  const double leading = next_bits(random) >> 12;
  return (leading + coarse_uniform(random)) * 0x1p-20;
}

static double normal_tail(dmd_random* random) {
  for (;;) {
    const double beyond = -log(dmd_random_uniform(random)) / tail_start;
    if (-2 * log(dmd_random_uniform(random)) > beyond * beyond) {
      return tail_start + beyond;
    }
  }
}

// Takes one of 2^32 values, outside the tails.
static inline double normal(dmd_random* random) {
  for (;;) {
    const uint32_t bits = next_bits(random);
    const unsigned layer = bits % LAYERS;
    const double x = (((bits >> 8) + 0.5) * 0x1p-23 - 1) * edges[layer];
    if (fabs(x) < edges[layer + 1]) {
      return x;
    }
    if (layer == 0) {
      return copysign(normal_tail(random), x);
    }
    if (heights[layer] + coarse_uniform(random) * (heights[layer + 1] - heights[layer]) < bell(x)) {
      return x;
    }
  }
}

double dmd_random_normal(dmd_random* random) {
  return normal(random);
}

void dmd_random_normals(dmd_random* random, double deviation, double* values, size_t count) {
  for (size_t i = 0; i < count; i++) {
    values[i] = deviation * normal(random);
  }
}

// Marsaglia and Tsang (2000), "A simple method for generating gamma variables".
void dmd_random_gammas(dmd_random* random, double shape, double* values, size_t count) {
  const double centre = shape - 1.0 / 3;
  const double spread = 1 / sqrt(9 * centre);
  for (size_t filled = 0; filled < count;) {
    const double x = normal(random);
    const double root = 1 + spread * x;
    const double cube = root * root * root;
    const double u = coarse_uniform(random);
    values[filled] = centre * cube;
    filled += root > 0 &&
              (u < 1 - 0.0331 * (x * x) * (x * x) || log(u) < x * x / 2 + centre * (1 - cube + log(cube)));
  }
}

double dmd_random_gamma(dmd_random* random, double shape) {
  double value = 0;
  dmd_random_gammas(random, shape < 1 ? shape + 1 : shape, &value, 1);
  return shape < 1 ? value * pow(dmd_random_uniform(random), 1 / shape) : value;
}

// With t = ln(x / mode), the generalised inverse Gaussian has the log-concave density exp(-fall(t)).
static double fall(double t, double steep, double shallow) {
  const double grown = expm1(t);
  return steep * (grown - t) + shallow * (t - grown / (1 + grown));
}

// One side of a hat over that density: flat up to the shoulder, then along a tangent.
typedef struct hat_side {
  double steep, shallow, shoulder, slope;
} hat_side;

static hat_side side_of_hat(double steep, double shallow) {
  // Near where either term of the fall reaches 1.
  const double t = fmin(log1p(sqrt(2 / steep) + 1 / steep), sqrt(2 / shallow) + 1 / shallow);
  const double grown = expm1(t);
  const double slope = steep * grown + shallow * grown / (1 + grown);
  return (hat_side){steep, shallow, t - fall(t, steep, shallow) / slope, slope};
}

double dmd_random_gig(dmd_random* random, double a, double b, double order) {
  const double product = fmax(a * b, 1e-200);
  const double larger = (fabs(order) + sqrt(order * order + product)) / 2;
  const double upward = order >= 0 ? larger : product / (4 * larger);
  const double downward = product / (4 * upward);
  const hat_side above = side_of_hat(upward, downward);
  const hat_side below = order == 0 ? above : side_of_hat(downward, upward);
  const double area_above = above.shoulder + 1 / above.slope;
  const double area_below = below.shoulder + 1 / below.slope;
  for (;;) {
    const double place = dmd_random_uniform(random) * (area_above + area_below) - area_below;
    const hat_side* side = place < 0 ? &below : &above;
    const double hat_fall = fabs(place) > side->shoulder ? -log(dmd_random_uniform(random)) : 0;
    const double t = fmin(fabs(place), side->shoulder) + hat_fall / side->slope;
    const double gap = fall(t, side->steep, side->shallow) - hat_fall;
    const double u = coarse_uniform(random);
    // Written so that parameters which are not numbers end the loop.
    if (!(u > 1 - gap && log(u) > -gap)) {
      return 2 * upward / a * exp(copysign(t, place));
    }
  }
}
