#include "codegen/link.h"

#include <algorithm>

#include "codegen/toolchain.h"

namespace hone {

Blob with_helpers(Blob object, const Isa& isa, const std::vector<std::string>& defined) {
  if (isa.arch != Arch::Armv7) return object;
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
  if (isa.is_android) objects.push_back(link_shared({compile_c("", isa)}, "libc.so", {"nothing"}));
  // Before 2.34, glibc too kept dlopen in a library of its own.
  if (uses_dlopen)
    objects.push_back(
        link_shared({compile_c("", isa)}, isa.is_android ? "libdl.so" : "libdl.so.2", {"nothing"}));
  return link_shared(objects, soname, exported);
}

}  // namespace hone
