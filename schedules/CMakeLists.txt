hone_folder(schedules USES ir)
