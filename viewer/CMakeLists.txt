oncoscale_library(viewer
  cohort.cpp drawn_regions.cpp heat_map.cpp nuclei.cpp pixels.cpp routes.cpp server.cpp
  PUBLIC oncoscale::measurement oncoscale::web
  PRIVATE oncoscale::cbir oncoscale::classification PkgConfig::Sodium)

# Leaflet pans and zooms. Debian packages it, and conda-forge has it inside r-leaflet, which scripts/environment fetches.
find_path(LEAFLET_FOLDER leaflet.js NO_DEFAULT_PATH
  PATHS ${PROJECT_SOURCE_DIR}/build/leaflet/lib/R/library/leaflet/htmlwidgets/lib/leaflet /usr/share/javascript/leaflet)
if(LEAFLET_FOLDER)
  set(leaflet ${LEAFLET_FOLDER}/leaflet.js ${LEAFLET_FOLDER}/leaflet.css)
else()
  message(WARNING "oncoscale view will not work. Set LEAFLET_FOLDER to a folder with leaflet.js and leaflet.css.")
endif()
oncoscale_embed_folder(oncoscale_viewer viewer_pages pages ${PROJECT_SOURCE_DIR}/web/dom.js ${PROJECT_SOURCE_DIR}/web/logo.svg
  ${leaflet})
