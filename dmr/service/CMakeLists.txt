oncoscale_library(service
  api/data_routes.cpp api/job_routes.cpp api/pages.cpp api/router.cpp api/session_routes.cpp api/submit_routes.cpp
  mail.cpp net/http.cpp net/socket.cpp net/stream.cpp parameters.cpp
  schedule/child.cpp schedule/pool.cpp schedule/queue.cpp schedule/scheduler.cpp server.cpp
  store/accounts.cpp store/data_folder.cpp store/jobs.cpp store/region_table.cpp store/sqlite.cpp
  work/analyse.cpp work/daemon.cpp work/import.cpp work/view.cpp work/work.cpp
  PUBLIC oncoscale::dmr
  PRIVATE Boost::headers CURL::libcurl OpenSSL::SSL PkgConfig::Sodium PkgConfig::SQLite)

file(GLOB pages CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/web web/*)
foreach(page IN LISTS pages)
  string(MAKE_C_IDENTIFIER web_${page} symbol)
  oncoscale_embed(oncoscale_service ${symbol} web/${page})
  string(APPEND declarations "std::string_view ${symbol}();\n")
  string(APPEND entries "\n    std::pair{std::string_view(\"/${page}\"), &${symbol}},")
endforeach()
configure_file(api/web_files.hpp.in web_files.hpp @ONLY)
target_include_directories(oncoscale_service PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
