include(../gpu/Sources.cmake)
target_sources(dspk_runtime PRIVATE CudaDriver.cpp)
