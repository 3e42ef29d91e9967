#include "tests/support/gpu/symbol_name.h"

#include <dlfcn.h>
#include <elf.h>

#include <cstdint>
#include <fstream>
#include <unordered_map>
#include <vector>

namespace weft::sim {
namespace {

template <class T>
std::vector<T> read_table(std::ifstream& file, std::size_t offset, std::size_t bytes) {
  std::vector<T> table(bytes / sizeof(T));
  file.seekg(static_cast<std::streamoff>(offset));
  file.read(reinterpret_cast<char*>(table.data()), static_cast<std::streamsize>(bytes));
  return table;
}

struct Symbols {
  bool is_relocated = false;
  std::vector<Elf64_Sym> entries;
  std::vector<char> names;
};

Symbols read_symbols() {
  std::ifstream file("/proc/self/exe", std::ios::binary);
  const Elf64_Ehdr header = read_table<Elf64_Ehdr>(file, 0, sizeof(Elf64_Ehdr))[0];
  const auto sections =
      read_table<Elf64_Shdr>(file, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  for (const Elf64_Shdr& section : sections) {
    if (section.sh_type != SHT_SYMTAB) continue;
    const Elf64_Shdr& names = sections[section.sh_link];
    return {header.e_type == ET_DYN,
            read_table<Elf64_Sym>(file, section.sh_offset, section.sh_size),
            read_table<char>(file, names.sh_offset, names.sh_size)};
  }
  return {};
}

}  // namespace

std::string symbol_name(const void* function) {
  static const Symbols symbols = read_symbols();
  thread_local std::unordered_map<const void*, const char*> known;
  const auto [name, is_new] = known.try_emplace(function, "kernel");
  Dl_info program{};
  if (!is_new || dladdr(function, &program) == 0) return name->second;
  auto address = reinterpret_cast<std::uintptr_t>(function);
  if (symbols.is_relocated) address -= reinterpret_cast<std::uintptr_t>(program.dli_fbase);
  for (const Elf64_Sym& entry : symbols.entries) {
    if (entry.st_value == address && ELF64_ST_TYPE(entry.st_info) == STT_FUNC) {
      name->second = &symbols.names[entry.st_name];
    }
  }
  return name->second;
}

}  // namespace weft::sim
