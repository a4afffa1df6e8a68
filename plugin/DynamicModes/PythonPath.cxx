// Loading the plugin makes the `dynamicmodes` package importable. ParaView's own PYTHON_MODULES will not do:
// from 6.0 it runs each module as a plugin of its own, and the imports between them fail.
#include <vtkPythonInterpreter.h>
#include <vtksys/SystemTools.hxx>

#include <dlfcn.h>

namespace {

__attribute__((constructor)) void offerPackage() {
  using vtksys::SystemTools;
  Dl_info library{};
  if (dladdr(reinterpret_cast<void*>(offerPackage), &library) != 0) {
    const std::string folder = SystemTools::GetFilenamePath(SystemTools::GetRealPath(library.dli_fname));
    vtkPythonInterpreter::PrependPythonPath(SystemTools::CollapseFullPath(DMD_PYTHON_DIR, folder).c_str());
  }
}

} // namespace
