#include "support/scope.h"

#include "support/blas.h"

#include <stdarg.h>
#include <stdio.h>

// Apart from its caller, because the locals of a function that calls setjmp do not survive the jump.
static void run_body(dmd_scope* scope, dmd_body* body, void* arguments) {
  if (setjmp(scope->exit) == 0) {
    body(scope, arguments);
  }
}

static dmd_status run(dmd_context* context, dmd_body* body, void* arguments, bool collective) {
  const int threads = dmd_default_threads();
  dmd_scope scope = {.context = context, .threads = context->threads > 0 ? context->threads : threads};
  run_body(&scope, body, arguments);
  dmd_arena_release(&scope.scratch);
  if (scope.blas_threaded) {
    dmd_set_blas_threads(1);
  }
  return collective && !scope.failure_agreed ? dmd_context_agree(context, scope.status) : scope.status;
}

dmd_status dmd_run(dmd_context* context, dmd_body* body, void* arguments) {
  return run(context, body, arguments, false);
}

dmd_status dmd_run_collective(dmd_context* context, dmd_body* body, void* arguments) {
  return run(context, body, arguments, true);
}

void dmd_fail(dmd_scope* scope, dmd_status status, const char* format, ...) {
  // Formatted aside, so that the context's last message can be one of the arguments.
  char message[DMD_MESSAGE_SIZE];
  va_list values;
  va_start(values, format);
  (void)vsnprintf(message, sizeof message, format, values);
  va_end(values);
  (void)snprintf(scope->context->message, DMD_MESSAGE_SIZE, "%s", message);
  scope->status = status;
  longjmp(scope->exit, 1);
}

void dmd_pass_local(dmd_scope* scope, const dmd_context* context, dmd_status status) {
  DMD_REQUIRE(scope, status == DMD_OK, status, "%s", context->message);
}

void dmd_pass_collective(dmd_scope* scope, const dmd_context* context, dmd_status status) {
  scope->failure_agreed = status != DMD_OK && context->ranks.size > 1;
  dmd_pass_local(scope, context, status);
}

void dmd_warn(dmd_scope* scope, const char* format, ...) {
  const dmd_context* context = scope->context;
  if (context->warn == NULL || context->ranks.rank != 0) {
    return;
  }
  char message[DMD_MESSAGE_SIZE];
  va_list values;
  va_start(values, format);
  (void)vsnprintf(message, sizeof message, format, values);
  va_end(values);
  context->warn(context->user, message);
}

void dmd_progress(dmd_scope* scope, double fraction) {
  const dmd_context* context = scope->context;
  DMD_REQUIRE(scope, context->progress == NULL || context->progress(context->user, fraction), DMD_ABORTED,
              "Aborted.");
}
