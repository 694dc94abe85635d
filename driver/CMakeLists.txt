# Those who use the driver see requests and results, and nothing of how they are served.
hone_folder(driver USES requests frontend HIDES backends)
target_compile_options(hone_driver PRIVATE -O1)
