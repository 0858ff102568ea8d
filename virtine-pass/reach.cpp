#include "reach.h"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/InstrTypes.h>

using namespace llvm;

namespace virtines
{

Reach::Reach(ArrayRef<Function *> roots)
{
    for (Function *root : roots)
        follow(root, {});
    // `steps` is also the queue, and grows meanwhile.
    for (size_t next = 0; next < steps.size(); next++) {
        GlobalValue *from = (steps.begin() + static_cast<ptrdiff_t>(next))->first;

        for (Value *operand : from->operands())
            follow(operand, {from, nullptr});
        if (auto *function = dyn_cast<Function>(from)) {
            for (Instruction &instruction : instructions(function)) {
                for (Value *operand : instruction.operands())
                    follow(operand, {from, &instruction});
            }
        }
    }
}

void Reach::follow(Value *value, Step step)
{
    auto *constant = dyn_cast_or_null<Constant>(value);

    if (constant == nullptr || isa<ConstantData>(constant))
        return;
    if (auto *global = dyn_cast<GlobalValue>(constant)) {
        steps.insert({global, step});
    } else if (seen.insert(constant).second) {
        for (Value *operand : constant->operands())
            follow(operand, step);
    }
}

// Merging files adds a suffix to static names that clash.
static StringRef sourceName(const GlobalValue *value)
{
    const auto *function = dyn_cast<Function>(value);

    if (function != nullptr && function->getSubprogram() != nullptr)
        return function->getSubprogram()->getName();
    return value->getName();
}

std::string Reach::chainTo(GlobalValue *value) const
{
    std::string chain;

    for (Step step = steps.lookup(value); step.from != nullptr; step = steps.lookup(value)) {
        // The roots are generated code.
        if (steps.lookup(step.from).from == nullptr)
            break;
        const auto *call = dyn_cast_or_null<CallBase>(step.at);
        const DILocation *line = step.at == nullptr ? nullptr : step.at->getDebugLoc().get();
        std::string text;
        raw_string_ostream out(text);

        out << "\n    " << sourceName(step.from)
            << (call != nullptr && call->getCalledOperand() == value ? " calls " : " refers to ")
            << sourceName(value);
        if (line != nullptr)
            out << " at " << line->getFilename() << ":" << line->getLine();
        chain.insert(0, text);
        value = step.from;
    }
    return chain;
}

} // namespace virtines
