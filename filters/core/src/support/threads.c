#include "support/threads.h"

#include "support/blas.h"

#include <string.h>

void dmd_blas_use_threads(dmd_scope* scope, bool enabled) {
  scope->blas_threaded = enabled;
  dmd_set_blas_threads(enabled ? scope->threads : 1);
}

typedef struct worker {
  dmd_job* job;
  const dmd_context* host; // NULL away from the calling thread
} worker;

static bool task_progress(void* user, double fraction) {
  const worker* self = user;
  if (self->host != NULL && self->host->progress != NULL &&
      !self->host->progress(self->host->user, fraction)) {
    return false;
  }
  return self->job->status == DMD_OK;
}

static void take_tasks(dmd_scope* scope, void* arguments) {
  dmd_job* job = arguments;
  for (size_t index = job->next++; index < job->count && job->status == DMD_OK; index = job->next++) {
    job->task(scope, index, job->arguments);
    dmd_arena_release(&scope->scratch);
  }
}

static void work(dmd_job* job, const dmd_context* host) {
  worker self = {job, host};
  dmd_context context = {.threads = 1, .user = &self, .progress = task_progress};
  const dmd_status status = dmd_run(&context, take_tasks, job);
  int no_failure = DMD_OK;
  if (status != DMD_OK && atomic_compare_exchange_strong(&job->status, &no_failure, (int)status)) {
    memcpy(job->message, context.message, DMD_MESSAGE_SIZE);
  }
}

static void* start_worker(void* job) {
  work(job, NULL);
  return NULL;
}

static void start(dmd_job* job, size_t workers, size_t count, dmd_task* task, void* arguments) {
  job->task = task;
  job->arguments = arguments;
  job->count = count;
  job->next = 0;
  job->status = DMD_OK;
  // A thread that cannot start leaves its share to dmd_job_finish.
  while (job->worker_count < workers && job->worker_count < DMD_MAX_THREADS &&
         pthread_create(&job->workers[job->worker_count], NULL, start_worker, job) == 0) {
    job->worker_count++;
  }
}

void dmd_job_start(dmd_scope* scope, dmd_job* job, size_t count, dmd_task* task, void* arguments) {
  const size_t others = (size_t)scope->threads - 1;
  start(job, count < others ? count : others, count, task, arguments);
}

static void join(dmd_job* job) {
  while (job->worker_count > 0) {
    pthread_join(job->workers[--job->worker_count], NULL);
  }
  job->count = 0;
}

void dmd_job_finish(dmd_scope* scope, dmd_job* job) {
  if (job->count == 0) {
    return;
  }
  work(job, scope->context);
  join(job);
  DMD_REQUIRE(scope, job->status == DMD_OK, (dmd_status)job->status, "%s", job->message);
}

void dmd_job_cancel(dmd_job* job) {
  job->status = DMD_ABORTED;
  join(job);
}

void dmd_parallel_for(dmd_scope* scope, size_t count, dmd_task* task, void* arguments) {
  dmd_job job = {0};
  const size_t threads = count < (size_t)scope->threads ? count : (size_t)scope->threads;
  start(&job, threads > 0 ? threads - 1 : 0, count, task, arguments);
  dmd_job_finish(scope, &job);
}
