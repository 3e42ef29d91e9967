# For scripts/fuzz, which sets TARGET, SOURCES and CXX.
OUT := build/fuzz
SANITIZE := -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
CXXFLAGS := -std=c++20 -O1 -gline-tables-only -I. -Icore/include -D_GLIBCXX_ASSERTIONS $(SANITIZE)
OBJECTS := $(SOURCES:%.cpp=$(OUT)/objects/%.o)

$(OUT)/$(TARGET)/fuzzer: tests/fuzz/libfuzzer/main.cpp $(OBJECTS)
	$(CXX) $(CXXFLAGS) -DWEFT_FUZZ_TARGET=$(TARGET)_target \
	  -DWEFT_FUZZ_CORPUS='"$(CURDIR)/$(OUT)/$(TARGET)/corpus"' $^ -o $@ \
	  $(shell pkg-config --libs fmt libzstd libisal) -lsimdjson

$(OUT)/objects/%.o: %.cpp
	mkdir -p $(@D)
	$(CXX) $(CXXFLAGS) -MMD -MP -c $< -o $@

-include $(OBJECTS:.o=.d)
