hone_folder(frontend
  SOURCES input.cpp text_file.cpp tvm_dump.cpp tvm_shapes.cpp tvm_stages.cpp tvm_tasks.cpp
  USES ir
  PRIVATE ICU::uc PkgConfig::re2)
