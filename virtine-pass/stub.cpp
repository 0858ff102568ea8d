#include "marshal.h"

#include <virtine/stub.h>

#include "types.h"

using namespace llvm;

namespace virtines
{
namespace
{

static_assert(offsetof(virtine_arg, data) == 8 && offsetof(virtine_arg, size) == 16 &&
              sizeof(virtine_arg) == 24 && offsetof(virtine_route, pool) == 0 &&
              offsetof(virtine_function, entry) == 0);

class StubBuilder : IRBuilder<>
{
  public:
    StubBuilder(Function &stub, const Signature &signature)
        : IRBuilder<>(BasicBlock::Create(stub.getContext(), "", &stub)), stub(stub),
          signature(signature), module(*stub.getParent()),
          argType(StructType::get(getInt32Ty(), getPtrTy(), getInt64Ty())),
          // The runtime uses one more element for the globals.
          args(CreateAlloca(ArrayType::get(argType, signature.slotCount() + 1)))
    {
    }

    void build(const FunctionMarks &marks, StringRef descriptorName)
    {
        for (const Parameter &parameter : signature.parameters)
            addParameter(parameter);
        Value *result = addResult();

        // Weak, because virtine-cc links once without the image to learn what the program holds.
        auto *descriptor = new GlobalVariable(
            module, getInt32Ty(), true, GlobalValue::ExternalWeakLinkage, nullptr, descriptorName);
        descriptor->setVisibility(GlobalValue::HiddenVisibility);

        if (const Parameter *route = signature.route()) {
            callThrough(stub.getArg(route->firstArg), descriptor);
        } else {
            SmallVector<Value *> call{descriptor, &stub, config(marks), args, getInt32(count)};

            if (signature.returning == Returning::String) {
                call.push_back(emitLength(*this, signature.stringLimit, signature.parameters));
                CreateRet(callExternal(*this, "virtine_stub_call_string", getPtrTy(), call));
                return;
            }
            callExternal(*this, "virtine_stub_call", getVoidTy(), call);
        }
        returnFrom(result);
    }

  private:
    Function &stub;
    const Signature &signature;
    Module &module;
    StructType *argType;
    Value *args;
    unsigned count = 0;

    void add(virtine_arg_kind kind, Value *data, Value *size)
    {
        Value *arg = CreateConstGEP1_32(argType, args, count++);

        CreateStore(getInt32(kind), CreateStructGEP(argType, arg, 0));
        CreateStore(data, CreateStructGEP(argType, arg, 1));
        CreateStore(size, CreateStructGEP(argType, arg, 2));
    }

    // Zeroed, so that padding carries nothing from the host's stack.
    Value *temporary(uint64_t size)
    {
        AllocaInst *memory = CreateAlloca(ArrayType::get(getInt8Ty(), alignTo(size, 16)));

        memory->setAlignment(Align(16));
        CreateMemSet(memory, getInt8(0), alignTo(size, 16), Align(16));
        return memory;
    }

    void addValue(virtine_arg_kind kind, const Parameter &parameter)
    {
        Argument *first = stub.getArg(parameter.firstArg);
        uint64_t size = sizeOf(parameter.type);

        if (first->hasByValAttr()) {
            add(kind, first, getInt64(size));
            return;
        }
        // A definition without a prototype receives promoted, wider, arguments.
        size = std::max<uint64_t>(size, module.getDataLayout().getTypeStoreSize(first->getType()));
        Value *copy = temporary(size);
        for (unsigned half = 0; half < parameter.argCount; half++) {
            Value *value = first + half;

            if (value->getType()->isIntegerTy(1))
                value = CreateZExt(value, getInt8Ty());
            CreateAlignedStore(value, CreateConstGEP1_32(getInt64Ty(), copy, half), Align(8));
        }
        add(kind, copy, getInt64(size));
    }

    void addParameter(const Parameter &parameter)
    {
        Value *pointer = stub.getArg(parameter.firstArg);
        auto addBuffer = [&](virtine_arg_kind kind) {
            add(kind, pointer,
                CreateSelect(CreateIsNull(pointer), getInt64(0),
                             emitLength(*this, parameter.length, signature.parameters)));
        };

        switch (parameter.passing) {
        case Passing::Value:
            return addValue(VIRTINE_ARG_IN, parameter);
        case Passing::Descriptor:
            return addValue(VIRTINE_ARG_FD, parameter);
        case Passing::String: {
            Value *text = CreateSelect(CreateIsNull(pointer), CreateGlobalString(""), pointer);
            Value *length = callExternal(*this, "strlen", getInt64Ty(), {text});
            return add(VIRTINE_ARG_IN, pointer, CreateAdd(length, getInt64(1)));
        }
        case Passing::In:
            return addBuffer(VIRTINE_ARG_IN);
        case Passing::Out:
            return addBuffer(VIRTINE_ARG_OUT);
        case Passing::InOut:
            return addBuffer(VIRTINE_ARG_INOUT);
        case Passing::Secret:
            return addBuffer(VIRTINE_ARG_SECRET);
        case Passing::Stream:
            return add(VIRTINE_ARG_STREAM, pointer, getInt64(0));
        case Passing::Route:
            return;
        }
    }

    // The result stays zero if the call fails.
    Value *addResult()
    {
        Value *result = nullptr;

        if (signature.returning == Returning::Value) {
            result = temporary(signature.resultSize);
        } else if (signature.returning == Returning::InMemory) {
            result = stub.getArg(0);
            CreateMemSet(result, getInt8(0), signature.resultSize, Align(1));
        }
        if (result != nullptr)
            add(VIRTINE_ARG_OUT, result, getInt64(signature.resultSize));
        return result;
    }

    Value *config(const FunctionMarks &marks)
    {
        if (marks.permissive)
            return module.getOrInsertGlobal("virtine_permissive_config", getInt8Ty());
        return marks.config != nullptr ? marks.config : ConstantPointerNull::get(getPtrTy());
    }

    void callThrough(Value *route, Value *descriptor)
    {
        Value *pool = CreateLoad(getPtrTy(), route);
        Value *entry = CreateLoad(getInt32Ty(), descriptor);
        Value *error = CreateConstGEP1_32(getInt8Ty(), route, offsetof(virtine_route, error));

        callExternal(*this, "virtine_call", getInt1Ty(),
                     {pool, entry, args, getInt32(count), error});
    }

    void returnFrom(Value *result)
    {
        Type *type = stub.getReturnType();

        if (type->isVoidTy())
            CreateRetVoid();
        else if (type->isIntegerTy(1)) // a guest may write any byte; a bool must be 0 or 1
            CreateRet(CreateIsNotNull(CreateLoad(getInt8Ty(), result)));
        else
            CreateRet(CreateAlignedLoad(type, result, Align(16)));
    }
};

} // namespace

void emitStub(Function &stub, const Signature &signature, const FunctionMarks &marks,
              StringRef descriptor)
{
    // What the function promised of itself is not true of its stub.
    for (auto promise : {Attribute::Memory, Attribute::WillReturn, Attribute::NoReturn})
        stub.removeFnAttr(promise);
    stub.removeRetAttr(Attribute::NonNull);
    StubBuilder(stub, signature).build(marks, descriptor);
}

} // namespace virtines
