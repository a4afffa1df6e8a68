// Taking a filter's inputs into a basis: whole series, tables, or a simulation's steps as they come.
#ifndef DMD_ANALYSIS_READER_H
#define DMD_ANALYSIS_READER_H

#include "analysis/session.h"
#include "analysis/shape.h"
#include "analysis/steps.h"
#include "input/coverage.h"
#include "input/time_units.h"

// How far reading whole inputs has got.
typedef struct dmd_reading {
  dmd_steps* runs;
  size_t run_count;
  size_t step_count; // of all runs, after Stride
  size_t run;
  size_t step;
  bool choosing;         // the default array, from the first two steps
  dmd_inventory earlier; // of the first of those
  const char* absent;    // the array for want of which this run's leading steps were left out
  dmd_data* tables;
} dmd_reading;

// What has been seen of a simulation.
typedef struct dmd_accumulation {
  size_t seen; // steps with a later time than all before
  double last_seen;
  bool modified;  // whether the input has changed since it was last looked at
  size_t stalled; // steps since then whose time did not rise
  size_t to_skip; // for Stride
  bool taken;     // whether this update added a step
} dmd_accumulation;

// All zeros has read nothing.
typedef struct dmd_reader {
  dmd_arena arena;
  bool accumulates;
  bool logarithmic;
  dmd_basis* basis; // NULL until the first step
  dmd_array_set selection;
  dmd_array_set needed; // of the host
  dmd_shape shape;
  dmd_coverage* coverage;

  // For tables whose rows are times, which each rank holds whole.
  const char* const* channels;
  size_t channel_count;
  const char* time_column;
  dmd_forcing rows; // the times and runs of all, for a Control to follow

  // From ControlColumns or Control, on the times of the basis. No inputs = none.
  dmd_forcing forcing;
  dmd_arena control_arena;

  // The input's own, or "", and how its times became those of the basis.
  const char* time_units;
  const char* calendar;
  dmd_time_scale scale;

  dmd_reading reading;
  dmd_accumulation accumulation;
} dmd_reader;

void dmd_reader_clear(dmd_reader* reader);

size_t dmd_reader_step_count(const dmd_reader* reader);

// For calls on the basis.
dmd_context* dmd_reader_context(const dmd_reader* reader, dmd_session* session);

// Each pair makes its requests through the session, and none once it is done. Taking is collective.
void dmd_begin_reading(dmd_scope* scope, dmd_reader* reader, dmd_session* session);
void dmd_take_reading(dmd_scope* scope, dmd_reader* reader, dmd_session* session, const dmd_request* asked,
                      const dmd_data* data);

void dmd_begin_tables(dmd_scope* scope, dmd_reader* reader, dmd_session* session);
void dmd_take_table(dmd_scope* scope, dmd_reader* reader, dmd_session* session, const dmd_request* asked,
                    const dmd_data* data);

void dmd_begin_accumulating(dmd_scope* scope, dmd_reader* reader, dmd_session* session);
void dmd_take_accumulating(dmd_scope* scope, dmd_reader* reader, dmd_session* session,
                           const dmd_request* asked, const dmd_data* data);

// What those share. All but the first are collective.

// `units` and `calendar` may be NULL.
void dmd_reader_set_time(dmd_scope* scope, dmd_reader* reader, const dmd_session* session, const char* units,
                         const char* calendar);
void dmd_reader_create_basis(dmd_scope* scope, dmd_reader* reader, dmd_session* session,
                             const dmd_layout* layout, size_t expected_steps);

// Makes the basis for the mesh of a first step. The selection is described.
void dmd_reader_start(dmd_scope* scope, dmd_reader* reader, dmd_session* session, const dmd_data* first,
                      const char* name, size_t expected_steps);

// The time is the input's. A step that a restored checkpoint covers is only compared with that.
void dmd_reader_append(dmd_scope* scope, dmd_reader* reader, dmd_session* session, const dmd_data* step,
                       const char* name, double time, size_t run);

#endif
