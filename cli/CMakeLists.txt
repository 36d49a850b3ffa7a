add_executable(oncoscale detect.cpp export.cpp info.cpp job.cpp main.cpp options.cpp synthesize.cpp tile.cpp)
target_link_libraries(oncoscale PRIVATE oncoscale::detection Boost::program_options)
set_target_properties(oncoscale PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS oncoscale)
