oncoscale_library(service
  api/data_routes.cpp api/job_routes.cpp api/router.cpp api/session_routes.cpp api/submit_routes.cpp
  mail.cpp
  schedule/child_process.cpp schedule/daemon_link.cpp schedule/dispatcher.cpp schedule/pool.cpp schedule/queue.cpp
  schedule/scheduler.cpp server.cpp
  store/accounts.cpp store/data_folder.cpp store/jobs.cpp store/region_table.cpp store/sqlite.cpp
  work/analyse.cpp work/daemon.cpp work/import.cpp work/view.cpp work/work.cpp
  PUBLIC oncoscale::dmr oncoscale::web
  PRIVATE Boost::headers CURL::libcurl PkgConfig::Sodium PkgConfig::SQLite)
oncoscale_embed_folder(oncoscale_service service_pages pages ${PROJECT_SOURCE_DIR}/web/dom.js ${PROJECT_SOURCE_DIR}/web/logo.svg)
