#include "codegen/link.h"

#include <algorithm>

#include "codegen/toolchain.h"

namespace hone {

Blob with_helpers(Blob object, const Isa& isa, const std::vector<std::string>& defined) {
  if (!isa.arch->calls_helpers) return object;
  std::map<std::string, std::string> names;
  for (const std::string name :
       {"uldivmod", "ldivmod", "uidivmod", "idivmod", "uidiv", "idiv", "l2d", "l2f", "d2lz", "f2lz"})
    names["__aeabi_" + name] = "hone_aeabi_" + name;
  for (const std::string name : {"nearbyint", "nearbyintf", "floorf", "ceilf"}) names[name] = "hone_" + name;
  // Few kernels need any, and a name in the object's bytes is enough of a sign.
  if (const std::string bytes = object.bytes(); std::ranges::none_of(
          names, [&](const auto& name) { return bytes.find(name.first) != std::string::npos; }))
    return object;
  std::map<std::string, std::string> unchanged;
  for (const std::string& name : defined) unchanged[name] = names[name] = name;
  return rename_symbols(
      combine_objects({rename_symbols(object, names), compile_c("#include \"armv7.c\"", isa)}), unchanged);
}

Blob link_for(const Isa& isa, std::vector<Blob> objects, const std::string& soname,
              const std::vector<std::string>& exported, bool uses_dlopen) {
  // To link against an empty library of a name makes that name a needed one.
  for (const std::string_view needed : {isa.arch->needed_libc, uses_dlopen ? isa.arch->needed_libdl : ""}) {
    if (!needed.empty())
      objects.push_back(link_shared({compile_c("", isa)}, std::string(needed), {"nothing"}));
  }
  return link_shared(objects, soname, exported);
}

}  // namespace hone
