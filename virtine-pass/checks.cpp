#include "checks.h"

#include <llvm/ADT/StringMap.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/InstrTypes.h>
#include <llvm/Support/Regex.h>

#include "passes.h"

using namespace llvm;

namespace virtines
{

static void refuse(const Reach &reach, GlobalValue *value, const Twine &why)
{
    value->getContext().emitError("'" + value->getName() + "' cannot be used in a virtine: " + why +
                                  reach.chainTo(value));
}

static bool makesSystemCall(const Function &function)
{
    static const Regex pattern("(^|[^[:alnum:]_])(syscall|sysenter|int[[:space:]]+\\$+0x80)"
                               "($|[^[:alnum:]_])");

    return any_of(instructions(function), [](const Instruction &instruction) {
        const auto *call = dyn_cast<CallBase>(&instruction);

        return call != nullptr && call->isInlineAsm() &&
               pattern.match(cast<InlineAsm>(call->getCalledOperand())->getAsmString());
    });
}

void checkGuestCode(const Reach &reach)
{
    for (GlobalValue *value : reach.all()) {
        if (value->isThreadLocal())
            refuse(reach, value, "it is thread-local");
        else if (isa<GlobalIFunc>(value))
            refuse(reach, value, "it is an indirect function, which needs a dynamic loader");
        else if (isa<Function>(value) && makesSystemCall(*cast<Function>(value)))
            refuse(reach, value, "it makes a system call, and a virtine has no kernel");
    }
}

void checkDeclaredVirtines(Module &module, ArrayRef<Function *> thunks)
{
    auto firstText = [](const MDNode *note) { return cast<MDString>(note->getOperand(0)); };
    SmallPtrSet<const MDString *, 8> settled;

    for (Function *thunk : thunks)
        settled.insert(firstText(thunk->getMetadata(entryNote)));
    for (const MDNode *note : module.getOrInsertNamedMetadata(declaredNote)->operands()) {
        const Function *function = module.getFunction(firstText(note)->getString());

        if (function != nullptr && !function->isDeclaration() &&
            settled.insert(firstText(note)).second)
            module.getContext().emitError(
                "'" + function->getName() +
                "' is declared virtine but defined without the keyword, so it would not be "
                "isolated; include its declaration where it is defined");
    }
}

// The guest's symbol for one of glibc's, or nothing.
static StringRef guestSymbol(StringRef name)
{
    static const StringMap<StringRef> symbols = {
#define SAME(name) {#name, #name},
#define MATH(name) SAME(name) SAME(name##f)
#define UNLOCKED(name) SAME(name) RENAMED(name##_unlocked, name)
#define RENAMED(name, guest) {#name, #guest},
#define ADAPTED(name) {#name, "virtine_glibc_" #name},
#include "libc.def"
    };

    return name.starts_with("__ubsan_handle_") ? "virtine_undefined_behaviour"
                                               : symbols.lookup(name);
}

void dropGlibcInlines(Module &module)
{
    for (Function &function : module) {
        if (function.hasAvailableExternallyLinkage() && !guestSymbol(function.getName()).empty())
            function.deleteBody();
    }
}

void bindToGuestLibc(const Reach &reach)
{
    for (GlobalValue *value : reach.all()) {
        if (!value->isDeclaration() || value->getName().starts_with("llvm."))
            continue;

        StringRef symbol = guestSymbol(value->getName());
        if (symbol.empty()) {
            refuse(reach, value,
                   "it is neither in the guest's C library nor in an object or static library "
                   "that virtine-cc compiled from C");
        } else if (symbol != value->getName()) {
            // To the code generator, a name that starts with \1 is the rest of it. Several
            // declarations may bind to one symbol, and the program may use the name itself.
            GlobalValue *earlier = value->getParent()->getNamedValue(("\1" + symbol).str());

            if (earlier != nullptr)
                value->replaceAllUsesWith(earlier);
            else
                value->setName("\1" + symbol);
        }
    }
}

} // namespace virtines
