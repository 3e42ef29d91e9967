weft_python_module(_collectives USES weft_core)
