set(tflite_schema ${CMAKE_CURRENT_BINARY_DIR}/schema_generated.h)
add_custom_command(OUTPUT ${tflite_schema} DEPENDS tflite/schema.fbs
  COMMAND ${FLATC} --cpp --scoped-enums ${CMAKE_CURRENT_SOURCE_DIR}/tflite/schema.fbs)

hone_folder(frontend
  SOURCES graph_builder.cpp input.cpp model_file.cpp text_file.cpp
          onnx/doubles.cpp onnx/elementwise.cpp onnx/functions.cpp onnx/generators.cpp onnx/import.cpp onnx/movement.cpp onnx/node.cpp
          onnx/normalizations.cpp onnx/qdq.cpp onnx/quantized.cpp onnx/reductions.cpp onnx/resampling.cpp onnx/tensors.cpp onnx/windows.cpp
          ops/einsum.cpp ops/elementwise.cpp ops/fixed_point.cpp ops/quantization.cpp ops/generators.cpp ops/movement.cpp ops/reductions.cpp
          ops/resampling.cpp ops/windows.cpp
          passes/copies.cpp passes/extract.cpp passes/fold_scales.cpp passes/fusion.cpp passes/layout.cpp
          passes/placement.cpp passes/segments.cpp
          tflite/call.cpp tflite/elementwise.cpp tflite/import.cpp tflite/integer_functions.cpp tflite/integer_math.cpp tflite/integer_reductions.cpp tflite/movement.cpp tflite/reductions.cpp
          tflite/file.cpp tflite/outline.cpp tflite/approximations.cpp tflite/quantized.cpp tflite/windows.cpp ${tflite_schema}
          tvm/dump.cpp tvm/shapes.cpp tvm/stages.cpp tvm/tasks.cpp
  USES ir
  PRIVATE ICU::uc PkgConfig::re2 ${ONNX_PROTO_LIBRARY} PkgConfig::protobuf)
target_include_directories(hone_frontend SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(hone_frontend PRIVATE ONNX_ML ONNX_NAMESPACE=onnx)
