#pragma once

#include <cstddef>

#ifndef __x86_64__
#include <ucontext.h>
#endif

namespace weft::sim {

#ifdef __x86_64__
/// A saved stack pointer. swapcontext() would spend a system call on every switch.
using Context = void*;

[[gnu::naked, gnu::noinline, gnu::no_sanitize_address]] static void switch_stacks(Context*,
                                                                                  Context*) {
  asm("push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15;"
      "mov %rsp, (%rdi); mov (%rsi), %rsp;"
      "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret");
}

inline void switch_context(Context& from, Context& to) {
  // Through a pointer, so that the compiler assumes nothing about the registers.
  static void (*volatile const switcher)(Context*, Context*) = switch_stacks;
  switcher(&from, &to);
}

/// `entry` must not return.
[[gnu::no_sanitize_address]] inline void make_context(Context& context, char* stack,
                                                      std::size_t bytes, void (*entry)()) {
  void** top = reinterpret_cast<void**>(stack + bytes);
  top[-1] = nullptr;
  top[-2] = reinterpret_cast<void*>(entry);
  context = top - 8;
}
#else
using Context = ucontext_t;

inline void switch_context(Context& from, Context& to) { swapcontext(&from, &to); }

inline void make_context(Context& context, char* stack, std::size_t bytes, void (*entry)()) {
  getcontext(&context);
  context.uc_stack = {.ss_sp = stack, .ss_size = bytes};
  makecontext(&context, entry, 0);
}
#endif

}  // namespace weft::sim
