#include "types.h"

using namespace llvm;
using namespace llvm::dwarf;

namespace virtines
{

bool isC(const DICompileUnit *unit)
{
    return dwarf::isC(static_cast<SourceLanguage>(unit->getSourceLanguage()));
}

static bool isAlias(const DIType *type)
{
    return type != nullptr && is_contained({DW_TAG_typedef, DW_TAG_const_type, DW_TAG_volatile_type,
                                            DW_TAG_restrict_type, DW_TAG_atomic_type},
                                           type->getTag());
}

static bool anyAlias(const DIType *type, function_ref<bool(const DIType *)> test)
{
    for (; isAlias(type); type = cast<DIDerivedType>(type)->getBaseType()) {
        if (test(type))
            return true;
    }
    return type != nullptr && test(type);
}

const DIType *underlying(const DIType *type)
{
    while (isAlias(type))
        type = cast<DIDerivedType>(type)->getBaseType();
    return type;
}

const DIType *pointee(const DIType *pointer)
{
    return cast<DIDerivedType>(underlying(pointer))->getBaseType();
}

uint64_t sizeOf(const DIType *type)
{
    type = underlying(type);
    return type == nullptr ? 0 : type->getSizeInBits() / 8;
}

bool isPointer(const DIType *type)
{
    type = underlying(type);
    return type != nullptr && type->getTag() == DW_TAG_pointer_type;
}

static const DIBasicType *basicType(const DIType *type)
{
    type = underlying(type);
    if (type != nullptr && type->getTag() == DW_TAG_enumeration_type)
        type = underlying(cast<DICompositeType>(type)->getBaseType());
    return dyn_cast_or_null<DIBasicType>(type);
}

bool isInteger(const DIType *type)
{
    const DIBasicType *basic = basicType(type);

    return basic != nullptr && basic->getSignedness() && sizeOf(basic) <= sizeof(uint64_t);
}

bool isSigned(const DIType *type)
{
    return isInteger(type) && basicType(type)->getSignedness() == DIBasicType::Signedness::Signed;
}

bool isConst(const DIType *type)
{
    return anyAlias(type, [](const DIType *alias) { return alias->getTag() == DW_TAG_const_type; });
}

bool isNamed(const DIType *type, StringRef name)
{
    return anyAlias(type, [&](const DIType *alias) { return alias->getName() == name; });
}

static auto members(const DICompositeType *record)
{
    return map_range(make_filter_range(record->getElements(), IsaPred<DIDerivedType>),
                     [](const DINode *member) { return cast<DIDerivedType>(member); });
}

std::optional<std::string> findPointer(const DIType *type)
{
    const auto *composite = dyn_cast_or_null<DICompositeType>(underlying(type));

    if (composite == nullptr)
        return isPointer(type) ? std::optional<std::string>("") : std::nullopt;
    if (composite->getTag() == DW_TAG_array_type) {
        std::optional<std::string> inner = findPointer(composite->getBaseType());
        return inner ? "[]" + *inner : inner;
    }
    for (const DIDerivedType *member : members(composite)) {
        if (std::optional<std::string> inner = findPointer(member->getBaseType()))
            return member->getName().empty() ? inner : "." + member->getName().str() + *inner;
    }
    return std::nullopt;
}

// `limit` is the end of the whole object, which a flexible array member reaches.
static void addRanges(std::vector<ByteRange> &ranges, const DIType *type, uint64_t at,
                      uint64_t limit)
{
    if (!findPointer(type))
        return;
    const auto *composite = dyn_cast<DICompositeType>(underlying(type));
    uint64_t end = sizeOf(type) == 0 ? limit : at + sizeOf(type);

    if (composite != nullptr && composite->getTag() != DW_TAG_array_type) {
        for (const DIDerivedType *member : members(composite))
            addRanges(ranges, member->getBaseType(), at + member->getOffsetInBits() / 8, limit);
    } else if (composite != nullptr && sizeOf(composite->getBaseType()) > sizeof(void *)) {
        for (uint64_t step = sizeOf(composite->getBaseType()); at < end; at += step)
            addRanges(ranges, composite->getBaseType(), at, at + step);
    } else if (at < end) {
        ranges.push_back({at, end});
    }
}

std::vector<ByteRange> pointerRanges(const DIType *type, uint64_t size)
{
    std::vector<ByteRange> ranges;
    std::vector<ByteRange> merged;

    addRanges(ranges, type, 0, size);
    sort(ranges, [](ByteRange a, ByteRange b) { return a.begin < b.begin; });
    for (ByteRange range : ranges) {
        if (merged.empty() || merged.back().end < range.begin)
            merged.push_back(range);
        merged.back().end = std::max(merged.back().end, range.end);
    }
    return merged;
}

} // namespace virtines
