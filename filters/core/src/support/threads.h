// The library's threads.
#ifndef DMD_SUPPORT_THREADS_H
#define DMD_SUPPORT_THREADS_H

#include "support/scope.h"

#include <pthread.h>
#include <stdatomic.h>

enum { DMD_MAX_THREADS = 64 };

// A task has a scope of its own: it may allocate and fail, but cannot warn or talk to other ranks.
// dmd_progress in a task reports only from the calling thread, and stops every task on an abort.
typedef void dmd_task(dmd_scope* scope, size_t index, void* arguments);

// Runs the tasks 0 to count - 1 on the scope's threads, and fails if one of them does.
void dmd_parallel_for(dmd_scope* scope, size_t count, dmd_task* task, void* arguments);

// Tasks that go on in the background after the call that started them. All zeros is an idle job.
typedef struct dmd_job {
  dmd_task* task;
  void* arguments;
  size_t count;
  atomic_size_t next;
  atomic_int status;
  char message[DMD_MESSAGE_SIZE];
  pthread_t workers[DMD_MAX_THREADS];
  size_t worker_count;
} dmd_job;

// Starts an idle job on all the scope's threads but the calling one.
void dmd_job_start(dmd_scope* scope, dmd_job* job, size_t count, dmd_task* task, void* arguments);

// Helps with the tasks that are left, and waits for them. The job is idle afterwards, even if this fails.
void dmd_job_finish(dmd_scope* scope, dmd_job* job);

// Drops the tasks that are left.
void dmd_job_cancel(dmd_job* job);

// Lets OpenBLAS use the scope's threads for large serial algebra, until turned off or the scope ends.
void dmd_blas_use_threads(dmd_scope* scope, bool enabled);

#endif
