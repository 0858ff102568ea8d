#include "marshal.h"

using namespace llvm;

namespace virtines
{

// Room for an argument or result that travels in memory, aligned as the function expects.
static Value *alignedFor(IRBuilder<> &builder, const Argument &argument, Type *type)
{
    AllocaInst *memory = builder.CreateAlloca(type);

    memory->setAlignment(std::max(memory->getAlign(), argument.getParamAlign().valueOrOne()));
    return memory;
}

static void loadValue(IRBuilder<> &builder, Function &function, const Parameter &parameter,
                      Value *slot, SmallVectorImpl<Value *> &arguments)
{
    const DataLayout &layout = function.getParent()->getDataLayout();

    for (unsigned half = 0; half < parameter.argCount; half++) {
        Argument *argument = function.getArg(parameter.firstArg + half);

        if (Type *type = argument->getParamByValType()) {
            Value *copy = alignedFor(builder, *argument, type);

            builder.CreateMemCpy(copy, Align(1), slot, Align(1), layout.getTypeAllocSize(type));
            arguments.push_back(copy);
        } else {
            Value *address = builder.CreateConstGEP1_32(builder.getInt64Ty(), slot, half);

            arguments.push_back(
                argument->getType()->isIntegerTy(1)
                    ? builder.CreateIsNotNull(builder.CreateLoad(builder.getInt8Ty(), address))
                    : builder.CreateAlignedLoad(argument->getType(), address, Align(1)));
        }
    }
}

static void storeResult(IRBuilder<> &builder, const Signature &signature, CallInst *call)
{
    if (signature.returning == Returning::Nothing)
        return;

    Value *slot = loadSlot(builder, signature.slotCount() - 1);
    if (signature.returning == Returning::String)
        callExternal(builder, "virtine_return_string", builder.getVoidTy(), {slot, call});
    else if (signature.returning == Returning::InMemory)
        builder.CreateMemCpy(slot, Align(1), call->getArgOperand(0), Align(1),
                             signature.resultSize);
    else if (call->getType()->isIntegerTy(1))
        builder.CreateStore(builder.CreateZExt(call, builder.getInt8Ty()), slot);
    else
        builder.CreateAlignedStore(call, slot, Align(1));
}

Function *emitThunk(Function &function, const Signature &signature)
{
    LLVMContext &context = function.getContext();
    IRBuilder<> builder(context);
    Function *thunk = Function::Create(
        FunctionType::get(builder.getVoidTy(), {builder.getPtrTy()}, false),
        GlobalValue::InternalLinkage, function.getName() + ".thunk", function.getParent());
    SmallVector<Value *> arguments;
    unsigned slot = 0;

    // These decide which registers carry vectors.
    for (const char *name : {"target-cpu", "target-features", "min-legal-vector-width"}) {
        if (function.hasFnAttribute(name))
            thunk->addFnAttr(function.getFnAttribute(name));
    }
    builder.SetInsertPoint(BasicBlock::Create(context, "", thunk));

    if (signature.returning == Returning::InMemory) {
        Argument *result = function.getArg(0);
        arguments.push_back(alignedFor(builder, *result, result->getParamStructRetType()));
    }
    for (const Parameter &parameter : signature.parameters) {
        if (parameter.passing == Passing::Route)
            arguments.push_back(ConstantPointerNull::get(builder.getPtrTy()));
        else if (parameter.passing == Passing::Value || parameter.passing == Passing::Descriptor)
            loadValue(builder, function, parameter, loadSlot(builder, slot++), arguments);
        else
            arguments.push_back(loadSlot(builder, slot++));
    }

    CallInst *call = builder.CreateCall(&function, arguments);
    call->setAttributes(function.getAttributes().removeFnAttributes(context));
    // The function keeps its symbol, by which the runtime names a fault.
    call->setIsNoInline();
    storeResult(builder, signature, call);
    callExternal(builder, "virtine_flush", builder.getVoidTy(), {});
    builder.CreateRetVoid();
    return thunk;
}

} // namespace virtines
