// Questions about C types. The IR has lost them, so the answers come from debug information.
#pragma once

#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/IR/DebugInfoMetadata.h>

namespace virtines
{

bool isC(const llvm::DICompileUnit *unit);

// Looks through typedefs and qualifiers. Here and below, null is `void`.
const llvm::DIType *underlying(const llvm::DIType *type);
const llvm::DIType *pointee(const llvm::DIType *pointer);
uint64_t sizeOf(const llvm::DIType *type);

bool isPointer(const llvm::DIType *type);
bool isInteger(const llvm::DIType *type);
bool isSigned(const llvm::DIType *type);
bool isConst(const llvm::DIType *type);
// Whether the type, or one that it is a typedef of, has this name or tag.
bool isNamed(const llvm::DIType *type, llvm::StringRef name);

// The way to the first pointer in an object, as in ".head.next"; empty if it is itself one.
std::optional<std::string> findPointer(const llvm::DIType *type);

struct ByteRange {
    uint64_t begin;
    uint64_t end;
};

// The bytes of an object of `size` bytes that may hold pointers: sorted, and none adjacent.
std::vector<ByteRange> pointerRanges(const llvm::DIType *type, uint64_t size);

} // namespace virtines
