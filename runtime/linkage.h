/* A compiled library builds the runtime into its driver with HONE_LINKAGE set to `static`, so that several
   libraries link into one program. */
#ifndef HONE_LINKAGE
#define HONE_LINKAGE
#endif
