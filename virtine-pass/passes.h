// The plugin's two passes, and the notes that the first leaves in the IR for the second.
#pragma once

#include <llvm/IR/Module.h>

namespace virtines
{

// Runs on each file before any optimization. With `guestOnly` the module gains thunks. Otherwise
// its virtine functions become stubs, and it carries a guest's copy of itself as bitcode.
void compileModule(llvm::Module &module, bool guestOnly, bool keepDebugInfo);

// Runs on all of a program's guest bitcode, merged. Writes manifest.json and stubs.bc to `folder`.
void linkProgram(llvm::Module &module, bool guestOnly, bool keepDebugInfo, llvm::StringRef folder);

// On a thunk: {name, descriptor's symbol, slot count, bitcode of a module with the stub or ""}.
constexpr const char *entryNote = "virtine.entry";
// On a virtine_setup function.
constexpr const char *setupNote = "virtine.setup";
// On a variable that the host can change: {name, host's symbol, array of pointer ranges}.
constexpr const char *globalNote = "virtine.global";
// On a module: the {name} of each function that it declares to be a virtine.
constexpr const char *declaredNote = "virtine.declared";

constexpr const char *guestTriple = "x86_64-unknown-none-elf";

} // namespace virtines
