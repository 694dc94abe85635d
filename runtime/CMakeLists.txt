hone_folder(runtime SOURCES cpu.c hosted.c model.c pool.c task_list.c PRIVATE Threads::Threads)

# Nothing here links this; it is built so that the compiler and the linters see it.
add_library(hone_freestanding OBJECT freestanding.c)
target_compile_definitions(hone_freestanding PRIVATE HONE_ARENA_BYTES=64)
