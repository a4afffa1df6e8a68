// libdmd: dynamic mode decomposition of series of large snapshots.
//
//   snapshots -> dmd_basis -> dmd_fit_linear, dmd_fit_bayesian or dmd_fit_kernel -> dmd_model
//   dmd_model -> tables, mode fields and reconstructions
#ifndef DMD_H
#define DMD_H

#include "dmd/analysis.h"
#include "dmd/basis.h"
#include "dmd/bayesian.h"
#include "dmd/context.h"
#include "dmd/forcing.h"
#include "dmd/kernel.h"
#include "dmd/linear.h"
#include "dmd/model.h"
#include "dmd/pod.h"
#include "dmd/reconstruction.h"
#include "dmd/spectral.h"
#include "dmd/text_table.h"
#include "dmd/windowed.h"

#endif
