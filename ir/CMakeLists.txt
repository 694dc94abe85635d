hone_folder(ir
  SOURCES affine.cpp bounds.cpp builder.cpp dtype.cpp error.cpp evaluator.cpp expr.cpp expr_parser.cpp hash.cpp
          lexer.cpp printer.cpp simplify.cpp target.cpp task.cpp task_parser.cpp validate.cpp work.cpp
  PRIVATE PkgConfig::xxhash)
target_link_libraries(hone_ir PUBLIC fmt::fmt)
