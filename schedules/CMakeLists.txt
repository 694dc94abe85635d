hone_folder(schedules
  SOURCES access.cpp border.cpp describe.cpp dots.cpp flatten.cpp grid.cpp knobs.cpp loops.cpp lower.cpp merge_axes.cpp
          plan.cpp prefetch.cpp
          rewrites.cpp schedule.cpp space.cpp structures.cpp summarize.cpp tiling_search.cpp winograd.cpp
  USES ir)
