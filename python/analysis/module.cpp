#include <nanobind/nanobind.h>

NB_MODULE(_analysis, module) { module.attr("__version__") = WEFT_VERSION; }
