// What a guest can and cannot run. Each failure is a link error that shows the call chain.
#pragma once

#include "reach.h"

namespace virtines
{

// Refuses system calls and thread-local variables.
void checkGuestCode(const Reach &reach);

// Refuses a function that callers take for a virtine but whose definition is not marked.
void checkDeclaredVirtines(llvm::Module &module, llvm::ArrayRef<llvm::Function *> thunks);

// For code that was compiled against glibc's headers. The first forgets the inline functions that
// look inside glibc's objects. The second binds each undefined symbol to one in the guest with
// the same ABI, and refuses those that have none.
void dropGlibcInlines(llvm::Module &module);
void bindToGuestLibc(const Reach &reach);

} // namespace virtines
