# The tests start ranks with another Python, which has PyTorch: see conftest.py.
weft_pytest(torch PYTHON ${Python_EXECUTABLE} ARGS --ignore=ranks)
set_tests_properties(torch PROPERTIES PROCESSORS 2)
