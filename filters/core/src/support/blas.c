#include "support/blas.h"

#include <cblas.h>
#include <pthread.h>

static pthread_once_t threads_read = PTHREAD_ONCE_INIT;
static int default_threads;

static void read_threads(void) {
  default_threads = openblas_get_num_threads();
  openblas_set_num_threads(1);
}

int dmd_default_threads(void) {
  pthread_once(&threads_read, read_threads);
  return default_threads;
}

void dmd_set_blas_threads(int threads) {
  // OpenBLAS starts threads here if it has too few, and takes no lock for that.
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&lock);
  openblas_set_num_threads(threads);
  pthread_mutex_unlock(&lock);
}
