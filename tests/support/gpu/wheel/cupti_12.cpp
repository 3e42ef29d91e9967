// CUPTI as a PyTorch wheel for CUDA 12.8 has it: in a folder where the loader does not look. All
// but its version comes from the stand-in that it links.

extern "C" __attribute__((visibility("default"))) int cuptiGetVersion(  // NOLINT(*-naming)
    unsigned* version) {
  *version = 26;
  return 0;
}
