// The two ends of a call: the host's stub packs the arguments, and the guest's thunk unpacks them.
#pragma once

#include "signature.h"

namespace virtines
{

// Gives the bodiless `stub` a body that calls the virtine. `descriptor` names the
// `struct virtine_function` that the link will define; see <virtine/stub.h>.
void emitStub(llvm::Function &stub, const Signature &signature, const FunctionMarks &marks,
              llvm::StringRef descriptor);

// Adds a virtine_thunk, as <virtine/abi.h> defines it, that calls `function`.
llvm::Function *emitThunk(llvm::Function &function, const Signature &signature);

// Calls an external function whose type follows from the arguments.
inline llvm::CallInst *callExternal(llvm::IRBuilder<> &builder, llvm::StringRef name,
                                    llvm::Type *result, llvm::ArrayRef<llvm::Value *> arguments)
{
    llvm::SmallVector<llvm::Type *> types;

    for (llvm::Value *argument : arguments)
        types.push_back(argument->getType());
    return builder.CreateCall(builder.GetInsertBlock()->getModule()->getOrInsertFunction(
                                  name, llvm::FunctionType::get(result, types, false)),
                              arguments);
}

// Loads one element of the `args` of the thunk that `builder` is in.
inline llvm::Value *loadSlot(llvm::IRBuilder<> &builder, unsigned slot)
{
    llvm::Value *args = builder.GetInsertBlock()->getParent()->getArg(0);

    return builder.CreateLoad(builder.getPtrTy(),
                              builder.CreateConstGEP1_32(builder.getPtrTy(), args, slot));
}

} // namespace virtines
