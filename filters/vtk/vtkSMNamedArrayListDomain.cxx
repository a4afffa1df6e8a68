#include "vtkSMNamedArrayListDomain.h"

#include <vtkObjectFactory.h>

vtkStandardNewMacro(vtkSMNamedArrayListDomain);
