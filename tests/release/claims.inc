// What the lines of c_api.inc and cpp_api.inc mean. Each compiles only while its claim holds.
// Records depend on these, so add a macro rather than changing one.
#include <cstddef>
#include <type_traits>

#define CLAIM_JOIN_AGAIN(a, b) a##b
#define CLAIM_JOIN(a, b) CLAIM_JOIN_AGAIN(a, b)
#define CLAIM_NAME CLAIM_JOIN(claim_, __COUNTER__)

// Stands for an argument of type T.
template <typename T>
T an() {
  __builtin_trap();
}

// The expression compiles. With CLAIMS_ARE_LINKED, what it uses must be in the library too.
#ifdef CLAIMS_ARE_LINKED
#define USE(...) \
  [[gnu::used]] static void CLAIM_NAME() { (void)(__VA_ARGS__); }
#define CLAIM_ADDRESS(...) [[gnu::used]] static auto CLAIM_NAME = __VA_ARGS__;
#else
#define USE(...) using CLAIM_NAME = decltype(__VA_ARGS__);
#define CLAIM_ADDRESS USE
#endif

// Functions with exactly these types.
#define FUNCTION(name, ...) CLAIM_ADDRESS(static_cast<std::add_pointer_t<__VA_ARGS__>>(&name))
#define METHOD(Class, name, ...) \
  CLAIM_ADDRESS(static_cast<std::type_identity_t<__VA_ARGS__> Class::*>(&Class::name))
#define VIRTUAL(Class, name, ...) \
  METHOD(Class, name, auto __VA_ARGS__) struct CLAIM_NAME : Class { OVERRIDE(name, __VA_ARGS__) };

// A subclass needs to override only these.
#define SUBCLASS(Class, ...) CLAIM_SUBCLASS(CLAIM_NAME, Class, __VA_ARGS__)
#define OVERRIDE(name, ...) auto name __VA_ARGS__ override;
#define CLAIM_SUBCLASS(Name, Class, ...) \
  struct Name : Class {                  \
    __VA_ARGS__                          \
  };                                     \
  static_assert(std::is_default_constructible_v<Name>);

#define TYPE(name) using CLAIM_NAME = name;
#define ALIAS(name, ...) static_assert(std::is_same_v<name, __VA_ARGS__>);
#define BASE(Class, Base) static_assert(std::is_convertible_v<Class*, Base*>);
#define CONVERTS_TO(Class, ...) static_assert(std::is_convertible_v<__VA_ARGS__, Class>);
#define COPYABLE(Class) \
  static_assert(std::is_copy_constructible_v<Class> && std::is_copy_assignable_v<Class>);
#define MOVABLE(Class) \
  static_assert(std::is_move_constructible_v<Class> && std::is_move_assignable_v<Class>);

#define VALUE(name, value) static_assert(static_cast<long long>(name) == (value));
#define AT_LEAST(name, value) static_assert((name) >= (value));

#define CLAIM_FIELD(Struct, name, ...) \
  static_assert(std::is_same_v<decltype(Struct::name), __VA_ARGS__>);
#define FIELD_AT(Struct, name, offset, ...) \
  CLAIM_FIELD(Struct, name, __VA_ARGS__) static_assert(offsetof(Struct, name) == (offset));

// C++ keeps no binary layout, only the order: there is nothing but padding between the two.
#define FIELD_AFTER(Struct, name, previous, ...)                                               \
  CLAIM_FIELD(Struct, name, __VA_ARGS__)                                                       \
  static_assert(offsetof(Struct, name) - offsetof(Struct, previous) - sizeof(Struct::previous) < \
                alignof(__VA_ARGS__));
