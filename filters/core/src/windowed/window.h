// The modes of one window of a record.
#ifndef DMD_WINDOWED_WINDOW_H
#define DMD_WINDOWED_WINDOW_H

#include "model/model.h"

typedef struct dmd_window_mode {
  double complex logarithm; // of the eigenvalue, at the window's middle
  double complex deviation; // of its real and its imaginary part
  bool paired;
  double energy;
  double amplitude; // at the middle
  size_t track;     // from 1
} dmd_window_mode;

typedef struct dmd_window {
  size_t first, count; // of the record's steps, all in one run
  size_t run;

  dmd_arena arena; // for the rest
  size_t mode_count;
  dmd_window_mode* modes; // by falling energy
  dmd_cmatrix shapes;     // in the record's coordinates
  size_t leading;         // as dmd_model_leading_mode
  dmd_table* eigenvalues; // NULL if the window could not be fitted
} dmd_window;

// Fits windows whose steps are set, side by side. One that holds no change, or too few steps in a row, is
// left without modes. Release them even after a failure.
void dmd_fit_windows(dmd_scope* scope, const dmd_series* series, const dmd_settings* settings,
                     dmd_window* windows, size_t count);
void dmd_release_windows(dmd_window* windows, size_t count);

#endif
