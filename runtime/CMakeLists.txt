hone_folder(runtime SOURCES cpu.c pool.c task_list.c PRIVATE Threads::Threads)
