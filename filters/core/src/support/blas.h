// The thread count of OpenBLAS. Every library that we ship has a copy of OpenBLAS hidden inside it, so none
// of this touches the host's. The copy stays on one thread, because the core has threads of its own, and two
// pools of spinning threads are several times slower than one.
#ifndef DMD_SUPPORT_BLAS_H
#define DMD_SUPPORT_BLAS_H

// As many as OpenBLAS would use: the cores of this process, or OPENBLAS_NUM_THREADS or OMP_NUM_THREADS.
// The first call sets OpenBLAS to one thread.
int dmd_default_threads(void);

void dmd_set_blas_threads(int threads);

#endif
