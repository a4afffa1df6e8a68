#include "linear/even_order.h"
#include "linear/noise.h"
#include "linear/pairs.h"

dmd_order dmd_choose_order(dmd_scope* scope, const dmd_series* series, const dmd_settings* settings) {
  const size_t rank = (size_t)settings->rank;
  const double tolerance = rank > 0 ? dmd_rounding_level(series) : dmd_negligible_level(series);
  const dmd_order order = dmd_even_order(scope, series, rank, (size_t)settings->delays, tolerance);
  if (order.rank < rank) {
    dmd_warn(scope, "Rank was cut from %zu to %zu: with %zu steps and Delays = %zu, the data holds no more.",
             rank, order.rank, series->coordinates.columns, order.delays);
  }
  return order;
}
