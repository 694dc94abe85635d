hone_folder(frontend
  SOURCES graph_builder.cpp input.cpp ops/elementwise.cpp ops/movement.cpp ops/reductions.cpp ops/resampling.cpp
          ops/windows.cpp text_file.cpp tvm/dump.cpp tvm/shapes.cpp tvm/stages.cpp tvm/tasks.cpp
  USES ir
  PRIVATE ICU::uc PkgConfig::re2)
