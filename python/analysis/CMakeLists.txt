weft_python_module(_analysis USES weft_source weft_export)
target_compile_definitions(_analysis PRIVATE WEFT_VERSION="${PROJECT_VERSION}")
