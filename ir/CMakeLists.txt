hone_folder(ir USES support PRIVATE Threads::Threads)
set_source_files_properties(evaluation/array_evaluator.cpp PROPERTIES COMPILE_OPTIONS -ftree-vectorize)
