hone_folder(ir USES support PRIVATE Threads::Threads)
set_source_files_properties(evaluation/array_evaluator.cpp PROPERTIES COMPILE_OPTIONS -ftree-vectorize)
# For the table of instruction sets alone, which devices read too.
target_include_directories(hone_ir PRIVATE ${PROJECT_BINARY_DIR}/include/runtime)
