// The functions and variables that some roots can reach, by calls or through any address.
#pragma once

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/IR/Instruction.h>
#include <llvm/IR/Module.h>

namespace virtines
{

class Reach
{
  public:
    explicit Reach(llvm::ArrayRef<llvm::Function *> roots);

    // Nearest to a root first.
    auto all() const
    {
        return llvm::make_first_range(steps);
    }

    bool contains(llvm::GlobalValue *value) const
    {
        return steps.contains(value);
    }

    // A shortest way from a root to `value`, one indented line for each step.
    std::string chainTo(llvm::GlobalValue *value) const;

  private:
    struct Step {
        llvm::GlobalValue *from;
        const llvm::Instruction *at; // null in a variable's initializer
    };

    llvm::MapVector<llvm::GlobalValue *, Step> steps;
    llvm::SmallPtrSet<const llvm::Constant *, 32> seen;

    void follow(llvm::Value *value, Step step);
};

} // namespace virtines
