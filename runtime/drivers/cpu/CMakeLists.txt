target_sources(dspk_runtime PRIVATE
  CpuDriver.cpp Host.cpp SharedObject.cpp ThreadPool.cpp)
