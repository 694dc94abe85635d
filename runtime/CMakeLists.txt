hone_folder(runtime SOURCES cpu.c hosted.c model.c pool.c task_list.c PRIVATE Threads::Threads)

# Nothing here links these; they are built so that the compiler and the linters see them.
add_library(hone_freestanding OBJECT armv7.c freestanding.c)
target_compile_definitions(hone_freestanding PRIVATE HONE_ARENA_BYTES=64)
