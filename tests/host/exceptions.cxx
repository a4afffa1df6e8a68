// No exception crosses the core's C, and none leaves another rank waiting.
#include "DMDError.h"
#include "DMDHost.h"

#include <vtkCallbackCommand.h>
#include <vtkNew.h>
#include <vtkTrivialProducer.h>

#include <csetjmp>
#include <cstdarg>

extern "C" {
#include <cmocka.h>
}

namespace {

void observers_that_throw_stay_outside_the_core(void**) {
  vtkNew<vtkTrivialProducer> filter;
  vtkNew<vtkCallbackCommand> thrower;
  int calls = 0;
  thrower->SetClientData(&calls);
  thrower->SetCallback([](vtkObject*, unsigned long, void* count, void*) {
    ++*static_cast<int*>(count);
    throw std::logic_error("observer");
  });
  filter->AddObserver(vtkCommand::ProgressEvent, thrower);
  filter->AddObserver(vtkCommand::WarningEvent, thrower);
  dmd::Host host(filter);
  const dmd_context& context = host.context();
  context.warn(context.user, "A warning.");
  assert_false(context.progress(context.user, 0.5));
  assert_int_equal(calls, 2);
}

// The message that the other of two ranks gets when this one throws.
template <typename Exception> std::string messageSent(const Exception& exception) {
  std::string sent;
  dmd_context context{};
  context.ranks = {0,
                   2,
                   &sent,
                   nullptr,
                   [](void*, double*, size_t) {},
                   [](void* target, void* bytes, size_t, int) {
                     *static_cast<std::string*>(target) = static_cast<const char*>(bytes);
                   }};
  try {
    dmd::agree(context, [&] { throw Exception(exception); });
  } catch (const dmd::Error& error) {
    return sent == error.what() ? sent : "";
  }
  return "";
}

void every_kind_of_exception_reaches_the_other_ranks(void**) {
  assert_true(messageSent(std::out_of_range("A reader failed.")) == "A reader failed.");
  assert_true(messageSent(std::bad_alloc()).find("Out of memory") == 0);
  assert_true(messageSent(7).find("unknown kind") != std::string::npos);
}

} // namespace

int main() {
  const CMUnitTest tests[] = {cmocka_unit_test(observers_that_throw_stay_outside_the_core),
                              cmocka_unit_test(every_kind_of_exception_reaches_the_other_ranks)};
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
