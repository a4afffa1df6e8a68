// For a method that needs every snapshot, however weak its structure, and few of their combinations. It reads
// the store itself, and spares the basis the inner products of all pairs of snapshots.
#ifndef DMD_BASIS_FOCUS_H
#define DMD_BASIS_FOCUS_H

#include "basis/coordinates.h"

// Collective. Like dmd_basis_series, but that it need hold no more than the snapshots' mean and their sums
// with the columns of `functions` (m x any, perhaps none). The rest counts as dropped.
const dmd_series* dmd_basis_series_along(dmd_scope* scope, dmd_basis* basis, const dmd_settings* settings,
                                         dmd_matrix functions);

// Collective. The last such series again, for other functions.
const dmd_series* dmd_basis_refocus(dmd_scope* scope, dmd_basis* basis, dmd_matrix functions);

// Whether the series has left out some of what the basis holds.
bool dmd_series_is_focused(const dmd_basis* basis);

// Some of this rank's values (rows) at all steps (columns), each less a constant. They may be overwritten.
typedef void dmd_row_visitor(dmd_scope* scope, size_t part, dmd_matrix rows, void* arguments);

// Visits all values, weighted as in the series. Parts run side by side, and do not depend on the threads.
void dmd_basis_visit_rows(dmd_scope* scope, const dmd_basis* basis, const dmd_series* series,
                          size_t part_count, dmd_row_visitor* visit, void* arguments);

// Collective. Makes the factor of a verbatim sketch that of its sums with the functions.
void dmd_focus_sketch(dmd_scope* scope, dmd_sketch* sketch, const dmd_selection* selection,
                      dmd_matrix functions);

#endif
