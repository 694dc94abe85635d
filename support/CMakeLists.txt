hone_folder(support PRIVATE ${xxhash_LIBRARIES} Threads::Threads)
target_link_libraries(hone_support PUBLIC $<IF:$<STREQUAL:${HONE_PROGRAMS},agent>,fmt::fmt-header-only,fmt::fmt>)
