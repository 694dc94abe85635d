hone_folder(ir
  SOURCES affine.cpp array_evaluator.cpp blob.cpp boards.cpp bounds.cpp builder.cpp dtype.cpp error.cpp evaluator.cpp exactness.cpp expr.cpp expr_parser.cpp graph.cpp graph_evaluator.cpp hash.cpp
          lexer.cpp litter.cpp offloads.cpp precision.cpp printer.cpp scalar.cpp simplify.cpp target.cpp target_names.cpp task.cpp task_parser.cpp validate.cpp work.cpp
          work_folder.cpp
  PRIVATE ${xxhash_LIBRARIES} Threads::Threads)
set_source_files_properties(array_evaluator.cpp PROPERTIES COMPILE_OPTIONS -ftree-vectorize)
target_link_libraries(hone_ir PUBLIC $<IF:$<STREQUAL:${HONE_PROGRAMS},agent>,fmt::fmt-header-only,fmt::fmt>)
